// What libFuzzer calls. Changing single bytes seldom gives a text that still parses, so half of the mutations here
// change a whole number, word, line or bracket.

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <string>

#include "tests/fuzz/harness.h"

namespace tilescope::fuzz {
namespace {

using Random = std::minstd_rand;

constexpr std::array kEdges{"0",
                            "-1",
                            "1",
                            "2",
                            "3",
                            "31",
                            "32",
                            "63",
                            "64",
                            "65",
                            "127",
                            "128",
                            "256",
                            "65536",
                            "1048576",
                            "1073741824",
                            "2147483647",
                            "-2147483648",
                            "2147483648",
                            "4294967295",
                            "4294967296",
                            "4611686018427387904",
                            "9223372036854775807",
                            "-9223372036854775808",
                            "18446744073709551615",
                            "170141183460469231731687303715884105727",
                            "0.5",
                            "1e308",
                            "-1e308",
                            "1e-320"};

// Each gives the first piece of its kind from `at` on, or an empty one.

std::string_view run_of(std::string_view text, size_t at, int (*belongs)(int)) {
  const auto is_inside = [&](unsigned char c) { return belongs(c) != 0; };
  const auto* begin = std::find_if(text.begin() + at, text.end(), is_inside);
  const auto* end = std::find_if_not(begin, text.end(), is_inside);
  while (begin != end && begin != text.begin() && is_inside(begin[-1])) --begin;
  return {begin, end};
}

std::string_view number(std::string_view text, size_t at) {
  return run_of(text, at, [](int c) { return std::isdigit(c); });
}

std::string_view word(std::string_view text, size_t at) {
  return run_of(text, at, [](int c) -> int { return std::isalnum(c) != 0 || c == '_'; });
}

std::string_view line(std::string_view text, size_t at) {
  return run_of(text, at, [](int c) -> int { return c != '\n'; });
}

std::string_view inside_brackets(std::string_view text, size_t at) {
  const size_t begin = std::min(text.find_first_of("([{", at), text.size() - 1) + 1;
  size_t end = begin;
  for (int depth = 1; end < text.size(); ++end) {
    if (text[end] == '(' || text[end] == '[' || text[end] == '{') ++depth;
    if ((text[end] == ')' || text[end] == ']' || text[end] == '}') && --depth == 0) break;
  }
  return text.substr(begin, end - begin);
}

std::string with_piece_changed(std::string_view text, Random& random) {
  constexpr std::array kFinders{number, number, word, word, line, inside_brackets};
  const auto find = kFinders[random() % kFinders.size()];
  const std::string_view piece = find(text, random() % text.size());
  std::string other(find(text, random() % text.size()));
  if (find == number) other = kEdges[random() % kEdges.size()];
  if (find == line || find == inside_brackets) {
    const auto choice = random() % 3;
    if (choice == 0) other.clear();
    if (choice == 1) other = std::string(piece) + (find == line ? '\n' : ',') + std::string(piece);
  }
  return std::string(text).replace(piece.data() - text.data(), piece.size(), other);
}

}  // namespace
}  // namespace tilescope::fuzz

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  tilescope::fuzz::Random random(seed);
  if (size == 0 || random() % 2 == 0) return LLVMFuzzerMutate(data, size, most);
  auto* text = reinterpret_cast<char*>(data);
  return tilescope::fuzz::with_piece_changed({text, size}, random).copy(text, most);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tilescope::fuzz::try_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
