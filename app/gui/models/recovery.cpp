#include "app/gui/models/recovery.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QLockFile>
#include <QUuid>

#include "core/file.h"
#include "core/paths.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

constexpr int kJournalFormat = 1;

struct Entry {
  std::string path;
  std::string home;
  std::string saved_text;
  std::string text;
};

QString journal_folder() { return QString::fromStdString(paths::data_folder() + "/unsaved"); }

/// Null while its owner lives.
std::unique_ptr<QLockFile> lock_on(const std::string& journal) {
  auto lock = std::make_unique<QLockFile>(QString::fromStdString(journal + ".lock"));
  lock->setStaleLockTime(0);  // Only the owner's death frees it, and never its age.
  return lock->tryLock() ? std::move(lock) : nullptr;
}

std::vector<Entry> unsaved_in(const Session& session) {
  std::vector<Entry> entries;
  for (const Document& each : session.documents()) {
    if (each.modified()) entries.push_back({each.path(), session.home_of(each.path()), each.saved_text(), each.text()});
  }
  return entries;
}

/// Returns why it could not, or "".
std::string write_journal(const std::string& journal, const std::vector<Entry>& entries) {
  if (entries.empty()) {
    QFile::remove(QString::fromStdString(journal));
    return {};
  }
  QJsonArray documents;
  for (const Entry& entry : entries) {
    documents << QJsonObject{{"path", QString::fromStdString(entry.path)},
                             {"home", QString::fromStdString(entry.home)},
                             {"saved_text", QString::fromStdString(entry.saved_text)},
                             {"text", QString::fromStdString(entry.text)}};
  }
  try {
    write_file(journal, QJsonDocument({{"format", kJournalFormat}, {"documents", documents}}).toJson().toStdString());
    return {};
  } catch (const InputError& error) {
    return error.what();
  }
}

}  // namespace

Recovery::Recovery(Session& session)
    : session_(session),
      journal_((journal_folder() + "/" + QUuid::createUuid().toString(QUuid::Id128) + ".json").toStdString()),
      writer_(std::make_unique<Background>()) {
  QDir().mkpath(journal_folder());
  QFile::setPermissions(journal_folder(), QFile::ReadOwner | QFile::WriteOwner | QFile::ExeOwner);
  adopt_orphans();
  session.documents_changed.connect([this] { keep(); });
  session.opened.connect([this] { keep(); });
}

Recovery::~Recovery() = default;

void Recovery::discard() {
  writer_ = std::make_unique<Background>();  // Which waits for a write that is under way.
  write_journal(journal_, {});
  written_ = false;
}

void Recovery::keep() {
  std::vector<Entry> entries = unsaved_in(session_);
  if (!std::exchange(written_, !entries.empty()) && entries.empty()) return;
  writer_->start([this, journal = journal_, entries = share(std::move(entries))](const auto& /*dropped*/) {
    if (lock_ == nullptr) lock_ = lock_on(journal);  // Which waits for the disk too.
    return [this, failure = write_journal(journal, *entries)] {
      if (std::exchange(failed_, !failure.empty()) || failure.empty()) return;
      session_.noticed("Unsaved edits would not survive a crash: " + failure);
    };
  });
}

void Recovery::adopt_orphans() {
  std::vector<std::string> names;
  for (const QFileInfo& file : QDir(journal_folder()).entryInfoList({"*.json"}, QDir::Files, QDir::Time)) {
    const std::string orphan = file.filePath().toStdString();
    const std::unique_ptr<QLockFile> lock = lock_on(orphan);
    if (lock == nullptr || !adopt(orphan, names)) continue;
    // It goes only once its edits are safe in this window's own.
    if (lock_ == nullptr) lock_ = lock_on(journal_);
    written_ = true;
    if (write_journal(journal_, unsaved_in(session_)).empty()) QFile::remove(file.filePath());
  }
  if (!names.empty()) session_.noticed("Brought back the unsaved edits of " + join(names, ", ") + ".");
}

bool Recovery::adopt(const std::string& journal, std::vector<std::string>& names) {
  QFile file(QString::fromStdString(journal));
  const QJsonDocument kept = file.open(QFile::ReadOnly) ? QJsonDocument::fromJson(file.readAll()) : QJsonDocument();
  if (kept["format"].toInt() != kJournalFormat || session_.is_saved_report()) return false;
  std::vector<Entry> entries;
  for (const auto& each : kept["documents"].toArray()) {
    const auto text = [&](const char* key) { return each.toObject()[key].toString().toStdString(); };
    entries.push_back({text("path"), text("home"), text("saved_text"), text("text")});
    // Another window's edits of the same file are open already. These wait for a later start.
    const Document* open = session_.document(entries.back().path);
    if (open != nullptr && open->modified() && open->text() != entries.back().text) return false;
  }
  for (const Entry& entry : entries) {
    Document recovered = Document::recovered(entry.path, entry.saved_text, entry.text);
    if (recovered.modified() && session_.recover(std::move(recovered), entry.home))
      names.push_back(file_name_of(entry.path));
  }
  return true;
}

}  // namespace tilescope::gui
