#include "core/source_file.h"

#include <fmt/core.h>
#include <iconv.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

#include "core/file.h"
#include "core/text.h"

namespace tilescope {
namespace {

bool has_extension(const std::string& path, const char* extension) {
  return strcasecmp(std::filesystem::path(path).extension().c_str(), extension) == 0;
}

int most_mebibytes(const std::string& path) {
  return has_extension(path, ".toml") ? 1 : has_extension(path, ".py") ? 16 : 64;
}

/// The name in a comment such as `# -*- coding: latin-1 -*-`, by the rule of PEP 263.
std::string_view coding_in(std::string_view comment) {
  constexpr std::string_view kWord = "coding";
  for (size_t at = comment.find(kWord); at != comment.npos; at = comment.find(kWord, at + 1)) {
    std::string_view rest = comment.substr(at + kWord.size());
    if (!rest.starts_with(':') && !rest.starts_with('=')) continue;
    rest = trim(rest.substr(1));
    const auto ends_name = [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '_' && c != '.'; };
    const std::string_view name(rest.begin(), std::ranges::find_if(rest, ends_name));
    if (!name.empty()) return name;
  }
  return {};
}

std::string iconv_name(std::string_view python_name) {
  std::string name;
  for (const unsigned char c : python_name) name += c == '_' ? '-' : static_cast<char>(std::tolower(c));
  if (name == "utf8" || name.starts_with("utf-8")) return "";
  if (name == "latin" || (name + "-").starts_with("latin-1-") || name.starts_with("iso-latin-1")) return "latin1";
  // glibc's Shift JIS reads a backslash as a yen sign.
  if (name == "shift-jis" || name == "shiftjis" || name == "sjis") return "cp932";
  return name == "mac-roman" ? "macintosh" : name;
}

}  // namespace

std::string declared_encoding(const std::string& path, std::string_view bytes) {
  if (!has_extension(path, ".py")) return "";
  for (int number = 1; number <= 2; ++number) {
    const size_t end = std::min(bytes.find_first_of("\r\n"), bytes.size());
    const std::string_view line = trim(bytes.substr(0, end));
    if (!line.empty() && !line.starts_with('#')) break;
    if (const std::string_view name = coding_in(line); !name.empty()) return iconv_name(name);
    bytes.remove_prefix(std::min(end + (bytes.substr(end).starts_with("\r\n") ? 2 : 1), bytes.size()));
  }
  return "";
}

std::optional<std::string> recode(std::string_view text, const std::string& from, const std::string& to) {
  iconv_t converter = iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  std::string result;
  char* input = const_cast<char*>(text.data());
  size_t left = text.size();
  bool fits = true;
  for (bool is_flushed = false; fits && !is_flushed;) {
    std::array<char, 4096> buffer;
    char* output = buffer.data();
    size_t room = buffer.size();
    is_flushed = left == 0;
    const size_t status = iconv(converter, is_flushed ? nullptr : &input, &left, &output, &room);
    fits = status != static_cast<size_t>(-1) || errno == E2BIG;
    result.append(buffer.data(), output);
  }
  iconv_close(converter);
  return fits ? std::optional(std::move(result)) : std::nullopt;
}

bool is_utf16(std::string_view bytes) { return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"); }

void check_source_size(const std::string& path, const SourcePosition& named_at) {
  std::error_code error;
  const uintmax_t bytes = std::filesystem::file_size(path, error);
  if (error || bytes <= static_cast<uintmax_t>(most_mebibytes(path)) << 20) return;
  throw InputError("limit",
                   fmt::format("{} is over {} MiB, the most for a file of its kind; move its data, or what the kernel "
                               "does not need, to another file",
                               path, most_mebibytes(path)),
                   named_at);
}

std::string read_source_file(const std::string& path, const SourcePosition& named_at) {
  check_source_size(path, named_at);
  std::string bytes = read_file(path, named_at);
  if (is_utf16(bytes)) throw InputError("syntax", "the file is UTF-16; save it as UTF-8", {path, 1, 1});
  if (bytes.starts_with(kByteOrderMark)) return bytes.substr(kByteOrderMark.size());
  const std::string encoding = declared_encoding(path, bytes);
  if (encoding.empty() || std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; })) return bytes;
  if (std::optional<std::string> text = recode(bytes, encoding, "UTF-8")) return std::move(*text);
  throw InputError("syntax",
                   fmt::format("the file cannot be read as {}, which its coding line names; save it as UTF-8, and "
                               "remove that line",
                               encoding),
                   {path, 1, 1});
}

}  // namespace tilescope
