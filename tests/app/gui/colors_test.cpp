#include <cmath>

#include "tests/app/gui/window_fixture.h"

namespace tilescope::gui {
namespace {

using Triple = std::array<double, 3>;
using Matrix = std::array<Triple, 3>;

// On linear RGB: normal sight, then protanopia and deuteranopia by Machado, Oliveira and Fernandes (2009).
constexpr std::array<Matrix, 3> kSights{{
    {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}},
    {{{0.152286, 1.052583, -0.204868}, {0.114503, 0.786281, 0.099216}, {-0.003882, -0.048116, 1.051998}}},
    {{{0.367322, 0.860646, -0.227968}, {0.280085, 0.672501, 0.047413}, {-0.011820, 0.042940, 0.968881}}},
}};
/// Linear RGB to XYZ, each row divided by its value for white.
constexpr Matrix kToXyz{{{0.4339, 0.3762, 0.1899}, {0.2126, 0.7152, 0.0722}, {0.0178, 0.1095, 0.8727}}};

Triple times(const Matrix& matrix, const Triple& color) {
  Triple product{};
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) product[row] += matrix[row][column] * color[column];
    product[row] = std::clamp(product[row], 0.0, 1.0);
  }
  return product;
}

Triple linear(const QColor& color) {
  const auto part = [](double c) { return c <= 0.04045 ? c / 12.92 : std::pow((c + 0.055) / 1.055, 2.4); };
  return {part(color.redF()), part(color.greenF()), part(color.blueF())};
}

Triple lab(const Matrix& sight, const QColor& color) {
  Triple xyz = times(kToXyz, times(sight, linear(color)));
  for (double& each : xyz) each = each > 0.008856 ? std::cbrt(each) : 7.787 * each + 16.0 / 116;
  return {116 * xyz[1] - 16, 500 * (xyz[0] - xyz[1]), 200 * (xyz[1] - xyz[2])};
}

/// The least CIE76 difference for any of the sights. About 2 can just be seen.
double difference(const QColor& first, const QColor& second) {
  double least = 1000;
  for (const Matrix& sight : kSights) {
    const Triple a = lab(sight, first);
    const Triple b = lab(sight, second);
    least = std::min(least, std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]));
  }
  return least;
}

double contrast(const QColor& first, const QColor& second) {
  const double a = times(kToXyz, linear(first))[1] + 0.05;
  const double b = times(kToXyz, linear(second))[1] + 0.05;
  return std::max(a / b, b / a);
}

class Colors : public WindowTest, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override { set_dark_theme(GetParam()); }
  void TearDown() override { set_dark_theme(false); }
};

TEST_P(Colors, ThoseThatMustBeToldApartStayApartInColourBlindness) {
  const Theme& colors = theme();
  EXPECT_GT(difference(colors.removed_line, colors.added_line), 15);
  EXPECT_GT(difference(colors.removed_mark, colors.added_mark), 40);
  EXPECT_GT(difference(colors.removed_mark, colors.moved_mark), 20);
  EXPECT_GT(difference(colors.added_mark, colors.moved_mark), 20);
  EXPECT_GT(difference(colors.related_line, colors.exact_line), 20);
  EXPECT_GT(difference(colors.series, colors.baseline_series), 40);
  for (int level = grade::kExact; level <= grade::kAtTolerance; ++level) {
    for (int wrong = grade::kAtTolerance + 1; wrong <= grade::kFarthest; ++wrong) {
      EXPECT_GT(difference(colors.error_color(level), colors.error_color(wrong)), 30) << level << " " << wrong;
    }
  }
}

TEST_P(Colors, TextCanBeReadOnWhatLiesBehindIt) {
  const Theme& colors = theme();
  for (int token = 0; token <= static_cast<int>(Token::Predicate); ++token) {
    const QColor ink = colors.token(static_cast<Token>(token));
    EXPECT_GT(contrast(ink, colors.paper), 4.2) << token;
    for (const QColor& behind : {colors.related_line, colors.removed_line, colors.added_line, colors.moved_line}) {
      EXPECT_GT(contrast(ink, behind), 3) << token;
    }
  }
  for (const Tone tone : {Tone::Neutral, Tone::Info, Tone::Good, Tone::Warning, Tone::Bad}) {
    EXPECT_GT(contrast(colors.ink(tone), colors.wash(tone)), 4.5);
  }
}

INSTANTIATE_TEST_SUITE_P(LightAndDark, Colors, testing::Bool());

}  // namespace
}  // namespace tilescope::gui
