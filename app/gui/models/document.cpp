#include "app/gui/models/document.h"

#include <QString>
#include <algorithm>

#include "core/diagnostic.h"
#include "core/file.h"
#include "core/source_file.h"

namespace tilescope::gui {
namespace {

bool is_utf8(const std::string& bytes) { return QByteArrayView(bytes).isValidUtf8(); }

/// Only if a save would give the same bytes back.
std::optional<std::string> decode_as_declared(const std::string& path, const std::string& bytes) {
  const std::string encoding = declared_encoding(path, bytes);
  if (encoding.empty()) return std::nullopt;
  std::optional<std::string> text = recode(bytes, encoding, "UTF-8");
  return text && recode(*text, "UTF-8", encoding) == bytes ? text : std::nullopt;
}

}  // namespace

Document Document::load(const std::string& path) {
  check_source_size(path);
  std::string bytes = read_file(path);
  if (bytes.find('\0') != std::string::npos) {
    throw InputError("file", path + " is not text; open a kernel source, a launch file or a saved report");
  }
  Encoding encoding = Encoding::Utf8;
  if (bytes.starts_with(kByteOrderMark) && is_utf8(bytes.substr(kByteOrderMark.size()))) {
    encoding = Encoding::Utf8WithMark;
    bytes.erase(0, kByteOrderMark.size());
  } else if (std::optional<std::string> text = decode_as_declared(path, bytes)) {
    encoding = Encoding::Declared;
    bytes = std::move(*text);
  } else if (!is_utf8(bytes)) {
    encoding = Encoding::Latin1;
    bytes = QString::fromLatin1(bytes.data(), static_cast<qsizetype>(bytes.size())).toStdString();
  }
  Document document = frozen(path, std::move(bytes));
  document.encoding_ = encoding;
  document.read_only_ = false;
  return document;
}

Document Document::frozen(std::string path, std::string text) {
  Document document;
  document.path_ = std::move(path);
  document.set_text(std::move(text));
  document.saved_text_ = document.first_text_ = document.text_;
  document.read_only_ = true;
  return document;
}

Document Document::recovered(const std::string& path, std::string saved_text, std::string text) {
  Document document = frozen(path, std::move(saved_text));
  try {
    const Document now = load(path);
    document.encoding_ = now.encoding_;
    if (now.text() == text) document.saved_text_ = now.text_;
  } catch (const InputError&) {
    document.gone_ = true;  // A save will make the file again.
  }
  document.read_only_ = false;
  document.set_text(std::move(text));
  return document;
}

void Document::accept_disk() {
  Document now = load(path_);
  now.text_ = std::move(text_);
  *this = std::move(now);
}

bool Document::uses_crlf() const {
  if (first_text().find('\r') == std::string::npos) return false;
  return 2 * std::ranges::count(first_text(), '\r') > std::ranges::count(first_text(), '\n');
}

bool Document::changed_on_disk() const {
  try {
    return read_file(path_) != encode(saved_text());
  } catch (const InputError&) {
    return false;  // A file that is gone holds nothing that a save could destroy.
  }
}

void Document::save() {
  save_copy(path_);
  saved_text_ = text_;
  gone_ = false;
}

void Document::save_copy(const std::string& path) const { write_file(path, encode(text())); }

std::string Document::encode(const std::string& text) const {
  if (encoding_ == Encoding::Utf8) return text;
  if (encoding_ == Encoding::Utf8WithMark) return std::string(kByteOrderMark) + text;
  if (encoding_ == Encoding::Declared) {
    const std::string encoding = declared_encoding(path_, text);
    if (encoding.empty()) return text;
    if (std::optional<std::string> encoded = recode(text, "UTF-8", encoding)) return std::move(*encoded);
    throw InputError("file", "cannot save " + path_ + ": its text does not fit " + encoding +
                                 ", which its coding line names; remove that line to save it as UTF-8");
  }
  std::string bytes;
  for (const QChar character : QString::fromStdString(text)) {
    if (character.unicode() > 0xFF) {
      const std::string line = std::to_string(std::ranges::count(bytes, '\n') + 1);
      throw InputError("file", "cannot save " + path_ + ": it is not in UTF-8, and line " + line +
                                   " has a character that Latin-1 lacks; remove that character");
    }
    bytes += character.toLatin1();
  }
  return bytes;
}

}  // namespace tilescope::gui
