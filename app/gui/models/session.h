#pragma once

#include <filesystem>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "app/gui/models/document.h"
#include "app/gui/models/signal.h"
#include "app/gui/models/worker_client.h"

class QTimer;

namespace tilescope::gui {

/// What the user has picked besides the file. An empty string asks for the default.
struct Choices {
  std::string kernel;
  std::string arch;
  std::string toolchain;
  std::map<std::string, std::string> overrides;  ///< Expressions by name, as `--set` gives them.

  bool operator==(const Choices&) const = default;
};

/// The newest listing of one stage, which outlives a failed compile.
struct StageOutput {
  Listing listing;
  uint64_t revision = 0;
  std::map<std::string, std::string> texts;  ///< The documents as they were then, which its line numbers refer to.
};

/// One opened file with the documents that belong to it, compiled again after each change, here or on disk.
class Session {
 public:
  explicit Session(const std::string& worker_program);
  ~Session();

  /// Opens a source, a launch file or a saved report. Throws InputError, and changes nothing, if it cannot be read.
  void open(const std::string& path, Choices choices = {});
  const std::string& file() const { return file_; }
  bool is_saved_report() const { return file_.ends_with(".json"); }

  /// The references stay valid until the next `open`.
  const std::list<Document>& documents() const { return documents_; }
  const Document* document(const std::string& path) const;
  /// Adds a file that the kernel uses, unless it is there already. Throws InputError.
  void add_document(const std::string& path);
  void edit(const std::string& path, std::string text);
  /// Throws InputError.
  void save(const std::string& path);

  const Choices& choices() const { return choices_; }
  void choose(Choices choices);

  /// Rises with every change to the file, its documents or the choices. Results of an older revision are stale.
  uint64_t revision() const { return revision_; }
  /// A job on the documents as they are now, saved or not.
  JobRequest request(JobKind kind) const;
  void compile_now();

  /// From a change until the report on it.
  bool compiling() const { return compiling_; }
  /// The newest compile's report, less its stages.
  const Report& report() const { return report_; }
  /// The same for the newest compile that got as far as a launch, and the newest that was assembled.
  const Report& launched_report() const { return launched_report_; }
  const Report& assembled_report() const { return assembled_report_; }
  /// Null if no compile has reached that stage.
  const StageOutput* stage(const std::string& name) const;

  const WorkerClient& worker() const { return worker_; }

  Signal<> opened;  ///< Every document and result from before is gone.
  Signal<const Document&> document_added;
  Signal<const Document&> document_reloaded;
  Signal<> documents_changed;  ///< Edited, saved or reloaded.
  Signal<const std::string&> stage_changed;
  Signal<> compile_started;
  Signal<> compile_finished;
  Signal<> compile_shown;  ///< Follows `compile_finished`, for listeners that may stop to ask the user something.
  Signal<const std::string&> noticed;

 private:
  Document* find_document(const std::string& path);
  void changed(int delay_ms);
  void follow_disk();
  bool reload(Document& document);
  void submit();
  void take_stage(Listing listing);
  void take_report(Report& report);
  void drop_results();

  std::string file_;
  std::list<Document> documents_;
  Choices choices_;
  uint64_t revision_ = 0;

  WorkerClient worker_;
  std::unique_ptr<QTimer> debounce_;
  std::unique_ptr<QTimer> disk_poll_;
  std::map<std::string, std::filesystem::file_time_type> write_times_;
  bool compiling_ = false;
  std::vector<std::string> arrived_;  ///< The stages that the open job has delivered.
  Report report_;
  Report launched_report_;
  Report assembled_report_;
  std::map<std::string, StageOutput> stages_;
};

/// The first error of a report, or null.
const Diagnostic* first_error(const Report& report);

}  // namespace tilescope::gui
