#pragma once

#include <memory>
#include <string>

namespace tilescope::gui {

/// A text file being edited. Its text is UTF-8 with the file's own line ends, so a save changes only what was edited.
class Document {
 public:
  /// Throws InputError for a file that cannot be read or is not text.
  static Document load(const std::string& path);
  /// Text that has no file to be saved to, such as the source inside a saved report.
  static Document frozen(std::string path, std::string text);
  /// Edits that were made to a file when it held `saved_text`, whatever has become of the file since.
  static Document recovered(const std::string& path, std::string saved_text, std::string text);

  const std::string& path() const { return path_; }
  const std::string& text() const { return *text_; }
  const std::shared_ptr<const std::string>& shared_text() const { return text_; }
  const std::string& first_text() const { return *first_text_; }
  /// What the file held when it was last read or written.
  const std::string& saved_text() const { return *saved_text_; }
  bool read_only() const { return read_only_; }
  bool modified() const { return gone_ || (text_ != saved_text_ && *text_ != *saved_text_); }
  /// Whether its file has been deleted, so that this is the last copy.
  bool gone() const { return gone_; }
  void set_gone(bool gone) { gone_ = gone; }
  /// Whether most lines end in CRLF, as new ones then should.
  bool uses_crlf() const;
  /// Whether another program has written the file since it was loaded or saved.
  bool changed_on_disk() const;

  void set_text(std::string text) { text_ = std::make_shared<const std::string>(std::move(text)); }
  /// Keeps the text, as an edit of what the file holds now. Throws InputError.
  void accept_disk();

  /// Both write atomically, in the encoding that the file came in. They throw InputError.
  void save();
  void save_copy(const std::string& path) const;

 private:
  /// Declared is by a Python file's coding line. Latin1 stands for whatever else is not UTF-8: it gives every byte back
  /// unchanged.
  enum class Encoding { Utf8, Utf8WithMark, Declared, Latin1 };

  Document() = default;
  std::string encode(const std::string& text) const;

  std::string path_;
  // Until there is an edit, these are one.
  std::shared_ptr<const std::string> text_;
  std::shared_ptr<const std::string> saved_text_;
  std::shared_ptr<const std::string> first_text_;
  Encoding encoding_ = Encoding::Utf8;
  bool read_only_ = false;
  bool gone_ = false;
};

}  // namespace tilescope::gui
