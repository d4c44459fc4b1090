#include "app/gui/models/options.h"

#include <QCommandLineParser>
#include <algorithm>

#include "app/gui/models/views.h"
#include "core/place.h"
#include "core/target.h"

namespace tilescope::gui {
namespace {

[[noreturn]] void refuse(const QString& cause) {
  throw InputError("usage", cause.toStdString() + "; see tilescope-gui --help");
}

void read_size(const QString& text, Options& options) {
  options.width = text.section('x', 0, 0).toInt();
  options.height = text.section('x', 1).toInt();
  if (std::min(options.width, options.height) < 200 || std::max(options.width, options.height) > 8192) {
    refuse("--size takes WIDTHxHEIGHT, each from 200 to 8192, not '" + text + "'");
  }
}

void read_selection(const QString& text, Options& options) {
  options.select_line = text.section(':', -1).toInt();
  const QString stage = text.left(std::max<qsizetype>(0, text.lastIndexOf(':')));
  const bool is_listing =
      stage.isEmpty() || (stage != "cubin" && std::ranges::count(kAllStages, stage.toStdString()) > 0);
  if (options.select_line < 1 || !is_listing) {
    refuse("--select takes a source line such as 12, or a listing's line such as sass:40, not '" + text + "'");
  }
  options.select_stage = stage.toStdString();
}

void read_view(const QString& text, Options& options) {
  options.view = text.section(':', 0, 0).toStdString();
  options.view_page = text.section(':', 1).toStdString();
  if (!view_named(options.view) && options.view != "toolchains") {
    QStringList names;
    for (const ViewFacts& each : kViews) names << QString::fromUtf8(each.name);
    refuse("--view takes " + names.join(", ") + " or toolchains, not '" + text + "'");
  }
  const QStringList tabs{"overview", "time", "counters", "resources", "code", "instructions", "history"};
  if (options.view == "profile" && !options.view_page.empty() && !tabs.contains(text.section(':', 1))) {
    refuse("the tabs of a profile are " + tabs.join(", ") + ", not '" + text.section(':', 1) + "'");
  }
}

void read_mode(const QString& text, Options& options) {
  if (!QStringList{"cold", "hot", "graph"}.contains(text))
    refuse("--mode takes cold, hot or graph, not '" + text + "'");
  options.profile_options.mode = text.toStdString();
}

void read_timeout(const QString& text, Options& options) {
  bool is_number = false;
  options.timeout_seconds = text.toDouble(&is_number);
  if (!is_number || !(options.timeout_seconds >= 0 && options.timeout_seconds <= 86400)) {
    refuse("--timeout takes seconds, up to a day, not '" + text + "'");
  }
}

void read_seed(const QString& text, Options& options) {
  bool is_number = false;
  options.run_options.seed = text.toULongLong(&is_number);
  if (!is_number) refuse("--seed takes a whole number that is not negative, not '" + text + "'");
}

void read_override(const QString& text, Options& options) {
  const QString name = text.section('=', 0, 0).trimmed();
  if (name.isEmpty() || !text.contains('=')) refuse("--set takes NAME=EXPR, not '" + text + "'");
  options.choices.overrides[name.toStdString()] = text.section('=', 1).trimmed().toStdString();
}

}  // namespace

Options parse_options(const std::vector<std::string>& arguments) {
  QCommandLineParser parser;
  for (const char* name : {"kernel", "arch", "toolchain", "set", "device", "python", "timeout", "select", "size",
                           "screenshot", "diff", "view", "seed", "mode", "metrics", "baseline", "runner"}) {
    parser.addOption({name, "", "value"});
  }
  for (const char* name : {"run", "profile", "full", "sanitize", "trust", "version"})
    parser.addOption(QCommandLineOption(name));
  parser.addOption(QCommandLineOption(QStringList{"help", "h"}));
  QStringList words;
  for (const std::string& argument : arguments) words << QString::fromStdString(argument);
  if (!parser.parse(words)) refuse(parser.errorText().chopped(1));
  if (parser.positionalArguments().size() > 1) refuse("the window opens one file");

  const auto value = [&](const char* name) { return parser.value(name).toStdString(); };
  Options options{.file = parser.positionalArguments().value(0).toStdString(),
                  .choices = {.kernel = value("kernel"), .toolchain = value("toolchain")},
                  .device = places_text({{value("device"), value("runner")}}),
                  .python = value("python"),
                  .run_options = {.full = parser.isSet("full"), .sanitize = parser.isSet("sanitize")},
                  .run = parser.isSet("run"),
                  .profile = parser.isSet("profile"),
                  .baseline = value("baseline"),
                  .trust = parser.isSet("trust"),
                  .screenshot = value("screenshot"),
                  .help = parser.isSet("help"),
                  .version = parser.isSet("version")};
  if (parser.isSet("arch")) options.choices.arch = parse_target(value("arch")).name();
  for (const QString& setting : parser.values("set")) read_override(setting, options);
  for (const QString& id : parser.values("diff")) options.diff_toolchains.push_back(id.toStdString());
  for (const QString& name : parser.values("metrics").join(',').split(',', Qt::SkipEmptyParts)) {
    options.profile_options.metrics.push_back(name.trimmed().toStdString());
  }
  if (parser.isSet("mode")) read_mode(parser.value("mode"), options);
  if (options.profile) options.view = "profile";
  if (parser.isSet("diff")) options.view = "diff";
  if (parser.isSet("view")) read_view(parser.value("view"), options);
  if (parser.isSet("timeout")) read_timeout(parser.value("timeout"), options);
  if (parser.isSet("seed")) read_seed(parser.value("seed"), options);
  if (parser.isSet("size")) read_size(parser.value("size"), options);
  if (parser.isSet("select")) read_selection(parser.value("select"), options);
  return options;
}

std::string_view usage() {
  return R"(Usage: tilescope-gui [OPTIONS] [FILE]

Opens a kernel (.py, .cu, .ll, .ptx, .cubin), a launch file (.toml) or a saved report (.json); with no FILE,
the start page beside an example.

  --kernel NAME          the kernel to show
  --arch sm_90           the target
  --toolchain ID         the main toolchain
  --diff ID              compares the main toolchain with this one; may be repeated
  --view NAME            starts with listings, diff, diff:STAGE, passes, passes:NAME, errors, errors:OUTPUT,
                         tiles, tiles:NAME (a name on the line of --select), profile, profile:TAB, run,
                         problems, launch, files, layouts, graph, experiment, tune, start or toolchains
  --set NAME=EXPR        overrides a value; may be repeated
  --device cpu|cuda[:N]  where Run and Profile run
  --runner PREFIX        runs and profiles behind this command, such as 'ssh host'
  --python PATH          the Python that runs references
  --timeout SECONDS      how long one GPU launch may take (10); 0 for no limit
  --seed N               the seed of the inputs (0)
  --full                 interprets every program, not a sample
  --sanitize             also runs under compute-sanitizer
  --run                  runs the kernel, or the sides of the diff, once compiled; with --view tune, tunes it
  --profile              profiles the kernel
  --mode cold|hot|graph  how a profile times launches (cold)
  --metrics A,B          more counters for a profile, by NVIDIA's names
  --baseline PATH        a saved profile to hold others against
  --trust                lets this file and its reference be executed without asking, and remembers nothing
  --select [STAGE:]LINE  picks a line of the source, or of a stage such as ptx
  --size WxH             the size of the window
  --screenshot PATH      waits for the compile and any run or profile, saves the window as a picture, and
                         exits with the job's status; needs no display
  --version, --help)";
}

}  // namespace tilescope::gui
