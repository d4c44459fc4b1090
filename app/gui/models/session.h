#pragma once

#include <filesystem>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "app/gui/models/background.h"
#include "app/gui/models/build.h"
#include "app/gui/models/document.h"
#include "app/gui/models/signal.h"

class QTimer;

namespace tilescope::gui {

/// What the user has picked besides the file. An empty string asks for the default.
struct Choices {
  std::string kernel;
  std::string arch;
  std::string toolchain;                         ///< The main one, which runs, and which panes follow by default.
  std::map<std::string, std::string> overrides;  ///< Expressions by name, as `--set` gives them.

  bool operator==(const Choices&) const = default;
};

/// The open documents, and the one file among them that is being compiled. After each change, here or on disk, every
/// toolchain in use compiles it again.
class Session {
 public:
  explicit Session(std::string worker_program);
  ~Session();

  /// Opens a source, a launch file or a saved report. Throws InputError, and changes nothing, if it cannot be read.
  /// With no toolchain among the choices, it takes the one last chosen for the language.
  /// Other documents stay open, but a saved report has its own versions of them, and so drops all with their edits.
  void open(const std::string& path, Choices choices = {});
  /// Opens a file that `home_of` gave, with the choices that it was left with.
  void return_to(const std::string& home);
  const std::string& file() const { return file_; }
  const KernelSource& source() const { return source_; }
  bool is_saved_report() const { return file_.ends_with(".json"); }
  /// A saved report as it is in the file, once that has been read. Of a diff, the main build is the first side.
  const std::shared_ptr<const Report>& saved_report() const { return saved_report_; }
  /// Under which to remember a choice that suits only this language.
  std::string setting_key(const std::string& name) const;

  /// A reference stays valid until that document is closed.
  const std::list<Document>& documents() const { return documents_; }
  const Document* document(const std::string& path) const;
  /// Of those that can be edited and that a build may read, saved or not.
  Texts texts() const;
  /// The opened file of which a document is the source or the launch file; "" for any other, such as a helper.
  std::string home_of(const std::string& path) const;
  /// Whether it belongs to another opened file, and the open one does not read it.
  bool is_foreign(const std::string& path) const;
  /// Adds a file that the kernel uses, unless it is there already. Throws InputError.
  void add_document(const std::string& path);
  void edit(const std::string& path, std::string text);
  /// Throws InputError.
  void save(const std::string& path);
  /// Drops its edits. With the last document of the open file goes the file, and `file` is then "".
  void close_document(const std::string& path);
  /// Reads it from disk again, and drops its edits. Throws InputError.
  void revert(const std::string& path);
  /// Opens a document with the edits of an earlier window. False if it is open with edits of its own.
  bool recover(Document recovered, const std::string& home);

  /// The documents with unsaved edits whose files another program has changed.
  const std::set<std::string>& conflicts() const { return conflicts_; }
  /// Ends a conflict: the text stays, as an edit of what is on disk. Throws InputError.
  void accept_disk(const std::string& path);

  const Choices& choices() const { return choices_; }
  void choose(Choices choices);
  /// Also remembers it.
  void choose_toolchain(const std::string& id);

  /// Rises with every change to the file, its documents or the choices but for the toolchain. Results of an older
  /// revision are stale.
  uint64_t revision() const { return revision_; }
  /// A job for the main toolchain on the documents as they are now.
  JobRequest request(JobKind kind) const;
  void compile_now();
  /// Each that is under way ends with the error `cancelled`.
  void cancel_compiles();
  /// For when a toolchain's id may have come to mean another.
  void outdate_results();

  const Build& main_build() const { return *main_; }
  /// That of a toolchain, or for "" of the main one. It lasts as long as the session, and compiles while it is in use.
  const Build& build(const std::string& toolchain, bool with_passes = false);
  /// Replaces the build that `user` shows. Null is for none.
  void use(const void* user, const Build* build);
  /// The main one first.
  std::vector<const Build*> builds_in_use() const;

  // Of the main build.
  bool compiling() const { return main_->compiling(); }
  const Report& report() const { return main_->report(); }
  const Report& launched_report() const { return main_->launched_report(); }
  const Report& assembled_report() const { return main_->assembled_report(); }

  /// The folder whose code the toolchain, or a run of the launch, would execute, unless that is allowed.
  std::optional<std::string> untrusted_folder(const std::string& toolchain, const KernelSource& source) const;
  std::optional<std::string> untrusted_folder(const Launch& launch) const;
  /// Both ask the user, if they must.
  bool may_execute(const std::string& toolchain, const KernelSource& source);
  bool may_execute(const Launch& launch);
  /// Allows the code of the open file until another is opened, and remembers nothing.
  void trust_file();
  /// Given the folder, and a sentence on what would be executed. Unset, the answer is no.
  std::function<bool(const std::string& folder, const std::string& reason)> ask_to_trust;

  Signal<> opened;  ///< Another file, or none. Every result from before is gone.
  Signal<const Document&> document_added;
  Signal<const std::string&> document_closed;
  Signal<const Document&> document_reloaded;
  Signal<> documents_changed;  ///< Edited, saved, reloaded, closed or in conflict.
  Signal<int> revised;         ///< Jobs should follow after that many milliseconds.
  Signal<> language_changed;   ///< Also after `opened`. What is remembered for the language now applies.
  Signal<> toolchain_changed;  ///< `build` may now give other builds.
  Signal<> trust_changed;
  Signal<const Build&, const std::string&> stage_changed;
  Signal<const Build&> build_changed;  ///< Started, progressed or finished.
  Signal<> results_changed;            ///< Some build has finished, or others are in use.
  Signal<> compile_started;            ///< This and the next two are about the main build.
  Signal<> compile_finished;
  Signal<> compile_shown;  ///< Follows `compile_finished`, for listeners that may stop to ask the user something.
  Signal<const std::string&> noticed;

 private:
  friend class Build;

  Document* find_document(const std::string& path);
  Build& find_build(const std::string& toolchain, bool with_passes);
  bool is_used(const Build& build) const;
  void take_file(const std::string& file, Choices choices);
  void drop_documents(const std::function<bool(const Document&)>& goes);
  void add_built_documents(const Report& built);
  void changed(int delay_ms);
  void take_language(Language language);
  void switch_builds();
  void rest_unused_builds();
  void finish(Build& build);
  void read_saved_report();
  void show_saved_report(std::shared_ptr<const Report> saved);
  void follow_disk();
  bool is_newly_written(const std::string& path);
  bool follow_documents();
  bool have_other_sources_changed();
  bool reload(Document& document);
  bool obtain_trust(const std::string& folder, const std::string& reason);
  void resume_untrusted_builds();

  std::string worker_program_;
  std::string file_;
  KernelSource source_;
  std::shared_ptr<const Report> saved_report_;
  std::list<Document> documents_;
  std::map<std::string, std::string> homes_;     ///< By document.
  std::map<std::string, Choices> left_choices_;  ///< By home.
  std::set<std::string> dismissed_;              ///< Closed by the user, so not to be opened again by a compile.
  std::set<std::string> conflicts_;
  Choices choices_;
  uint64_t revision_ = 0;

  std::list<Build> builds_;  ///< The one that was taken into use last comes first.
  Build* main_;
  std::map<const void*, const Build*> users_;

  std::string trusted_file_;
  std::set<std::string> allowed_folders_;  ///< In case an answer could not be stored.
  std::unique_ptr<QTimer> disk_poll_;
  std::map<std::string, std::filesystem::file_time_type> write_times_;
  Background reader_;
};

/// Why `what` did not run.
InputError untrusted(const std::string& what, const std::string& folder, SourcePosition position = {});

}  // namespace tilescope::gui
