#include "app/gui/views/diff_matrix.h"

#include <QBoxLayout>
#include <QLabel>
#include <algorithm>

#include "app/gui/views/table.h"
#include "app/gui/views/theme.h"
#include "core/report_text.h"

namespace tilescope::gui {
namespace {

/// Fills one row from left to right, and names the columns as it goes.
class RowWriter {
 public:
  explicit RowWriter(QTreeWidget& table) : table_(table), item_(new QTreeWidgetItem(&table)) {}

  void add(const QString& heading, const QString& text, Qt::Alignment alignment = Qt::AlignRight,
           std::optional<Tone> tone = {}) {
    table_.setColumnCount(std::max(table_.columnCount(), column_ + 1));
    table_.headerItem()->setText(column_, heading);
    table_.headerItem()->setTextAlignment(column_, alignment | Qt::AlignVCenter);
    item_->setText(column_, text);
    item_->setToolTip(column_, plain_tooltip(text));
    item_->setTextAlignment(column_, alignment | Qt::AlignVCenter);
    if (tone) item_->setForeground(column_, theme().ink(*tone));
    ++column_;
  }

  void add_group(const QString& heading, const CodeGroups& groups, int variant) {
    const auto group =
        std::ranges::find_if(groups, [&](const auto& members) { return std::ranges::count(members, variant) > 0; });
    if (group != groups.end())
      item_->setBackground(column_, theme().group_wash(static_cast<int>(group - groups.begin())));
    add(heading, to_qt(group_name(groups, variant)), Qt::AlignHCenter);
  }

  void add_amount(const QString& heading, const QString& text, int amount, int first_amount) {
    add(heading, text, Qt::AlignRight, amount > first_amount ? std::optional(Tone::Bad) : std::nullopt);
  }

 private:
  QTreeWidget& table_;
  QTreeWidgetItem* item_;
  int column_ = 0;
};

void add_counts(RowWriter& row, const Comparison& comparison, int variant) {
  const auto side = std::ranges::find(comparison.sides, variant, &SideSummary::variant);
  const CodeSummary code = side != comparison.sides.end() ? side->code : CodeSummary();
  const Resources own = code.resources.value_or(Resources());
  const Resources first = comparison.sides.empty() ? own : comparison.sides.front().code.resources.value_or(own);
  const auto known = [&](const QString& text) { return code.resources ? text : QString(); };
  row.add_amount("Registers", known(count_text(own.registers)), own.registers, first.registers);
  row.add_amount("Spills", known(to_qt(bytes_text(own.spill_bytes))), own.spill_bytes, first.spill_bytes);
  row.add_amount("Shared", known(to_qt(bytes_text(own.shared_bytes))), own.shared_bytes, first.shared_bytes);
  row.add("Instructions", code.instructions > 0 ? count_text(code.instructions) : "");
}

void add_run(RowWriter& row, const Report& ran, size_t variant) {
  const RunComparison& run = *ran.comparison->run;
  const SideDifference& side = run.sides[variant];
  const std::optional<RunResult>& own = ran.variants[variant].run;
  const auto bad_if = [](bool bad) { return bad ? std::optional(Tone::Bad) : std::nullopt; };
  row.add("Verdict", own ? to_qt(name_of(own->verdict)) : "not run", Qt::AlignLeft,
          bad_if(!own || own->verdict == Verdict::Fail));
  row.add("Outputs", variant == run.baseline ? "baseline" : to_qt(name_of(side.outputs_verdict())), Qt::AlignLeft,
          bad_if(side.outputs_verdict() == OutputsVerdict::Different));
  QString time = own && own->time_us ? to_qt(duration_text(*own->time_us)) : "";
  if (side.time) time = to_qt(duration_text(side.time->time_us)) + ", " + to_qt(name_of(side.time->verdict));
  row.add("Time", time, Qt::AlignLeft, bad_if(side.time && side.time->verdict == TimeVerdict::Slower));
}

}  // namespace

DiffMatrix::DiffMatrix(Comparer& comparer)
    : comparer_(comparer), groups_(paragraph()), table_(make_table("matrix", {})) {
  setBackgroundRole(QPalette::Base);
  setAutoFillBackground(true);
  groups_->setObjectName("groups");
  table_->setSelectionMode(QTreeWidget::MultiSelection);
  auto* column = new QVBoxLayout(this);
  column->setSpacing(10);
  column->addWidget(groups_);
  column->addWidget(table_, 1);

  connect(table_, &QTreeWidget::itemSelectionChanged, this, [this] { take_selection(); }, Qt::QueuedConnection);
  comparer.report_changed.connect([this] { show_sides(); });
  comparer.run_changed.connect([this] { show_sides(); });
  follow_theme(this, [this] { show_sides(); });
}

void DiffMatrix::show_sides() {
  table_->clear();
  table_->setColumnCount(1);
  const Report* report = comparer_.report().get();
  if (report == nullptr || !report->comparison) return groups_->clear();
  const Comparison& comparison = *report->comparison;
  const size_t kinds = comparison.groups.size();
  groups_->setText(
      QString("%1 sides, %2. In each column, sides with one letter have the same code. Pick two rows for their diff.")
          .arg(report->variants.size())
          .arg(kinds == 1 ? "all that compile with the same code" : QString::number(kinds) + " kinds of code"));
  const Report* ran = comparer_.run_stale() ? nullptr : comparer_.run_report().get();
  const bool has_run = ran != nullptr && ran->comparison && ran->comparison->run &&
                       ran->comparison->run->sides.size() == report->variants.size();
  for (int i = 0; i < std::ssize(report->variants); ++i) {
    const Report& variant = report->variants[i];
    RowWriter row(*table_);
    row.add("Side", to_qt(variant.label), Qt::AlignLeft);
    row.add_group("Code", comparison.groups, i);
    for (const StageGroups& stage : comparison.stage_groups) row.add_group(to_qt(stage.stage), stage.groups, i);
    add_counts(row, comparison, i);
    if (has_run) add_run(row, *ran, i);
    const Diagnostic* error = was_built(variant) ? nullptr : first_error(variant);
    row.add("", error != nullptr ? to_qt(error->message.substr(0, error->message.find_first_of(";\n"))).left(80) : "",
            Qt::AlignLeft, Tone::Bad);
    if (error == nullptr) continue;
    table_->topLevelItem(i)->setToolTip(table_->columnCount() - 1, plain_tooltip(to_qt(error->message)));
    table_->topLevelItem(i)->setFlags(Qt::ItemIsEnabled);
  }
}

void DiffMatrix::take_selection() {
  const QList<QTreeWidgetItem*> picked = table_->selectedItems();
  if (picked.size() < 2) return;
  const int one = table_->indexOfTopLevelItem(picked[0]);
  const int other = table_->indexOfTopLevelItem(picked[1]);
  table_->clearSelection();
  pair_chosen(std::min(one, other), std::max(one, other));
}

}  // namespace tilescope::gui
