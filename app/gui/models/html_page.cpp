#include "app/gui/models/html_page.h"

#include <QByteArray>
#include <algorithm>

#include "app/gui/models/line_links.h"
#include "app/gui/models/syntax.h"
#include "core/file.h"
#include "core/text.h"

namespace tilescope::gui {
namespace {

constexpr std::string_view kStyle = R"css(
body { margin: 0; padding: 12px 20px; background: var(--paper); color: var(--text); font: 14px sans-serif; }
h2 { font-size: 15px; margin: 14px 0 4px; }
img { max-width: 100%; border: 1px solid var(--border); }
th, td { text-align: left; vertical-align: top; padding: 1px 14px 1px 0; white-space: pre-wrap; }
th { color: var(--faint); font-weight: normal; }
main { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(440px, 100%), 1fr)); gap: 0 12px; }
section { min-width: 0; }
.code { position: relative; max-height: 70vh; overflow: auto; border: 1px solid var(--border); font: 12px monospace; }
.code div { white-space: pre; min-width: max-content; }
.code div::before { content: attr(data-n); display: inline-block; width: 6ch; color: var(--faint); }
.code table { width: 100%; table-layout: fixed; border-collapse: collapse; font: inherit; }
.removed { background: var(--removed); } .added { background: var(--added); } .moved { background: var(--moved); }
.code .lit { background: var(--lit); }
i { font-style: normal; }
)css";

constexpr std::string_view kScript = R"js(
function light(place, clicked) {
  for (const box of document.querySelectorAll('.code')) {
    for (const old of box.querySelectorAll('.lit')) old.classList.remove('lit');
    const lines = box.querySelectorAll('[data-at~="' + place + '"]');
    for (const line of lines) line.classList.add('lit');
    if (lines.length && !box.contains(clicked)) box.scrollTop = lines[0].offsetTop - box.clientHeight / 4;
  }
}
document.addEventListener('click', event => {
  const line = event.target.closest('[data-at]');
  if (line) light(line.dataset.at.split(' ')[0], line);
});
light(document.body.dataset.picked, null);
)js";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : text) {
    if (c == '<' || c == '>' || c == '&' || c == '"') {
      html += fmt::format("&#{};", static_cast<int>(c));
    } else if (c != '\r') {
      html += c;
    }
  }
  return html;
}

std::string colored(const std::string& line, Syntax syntax) {
  const std::string tokens = classify(syntax, line);
  std::string html;
  for (size_t start = 0, end = 0; start < line.size(); start = end) {
    end = std::min(tokens.find_first_not_of(tokens[start], start), line.size());
    const std::string text = escaped(std::string_view(line).substr(start, end - start));
    const int token = static_cast<unsigned char>(tokens[start]);
    html += static_cast<Token>(token) == Token::Plain ? text : fmt::format("<i class=t{}>{}</i>", token, text);
  }
  return html;
}

class PageWriter {
 public:
  explicit PageWriter(const PageContent& content) : content_(content) {}

  std::string write() {
    write_head();
    html_ += fmt::format("<body data-picked=\"{}\">\n<h1>{}</h1>\n<table>\n", place_of(content_.picked),
                         escaped(content_.title));
    for (const auto& [name, value] : content_.facts) {
      html_ += fmt::format("<tr><th>{}<td>{}\n", escaped(name), escaped(value));
    }
    html_ += "</table>\n<h2>The window</h2>\n<img alt=\"The window\" src=\"data:image/png;base64," +
             QByteArray::fromStdString(content_.picture_png).toBase64().toStdString() + "\">\n<main>\n";
    for (const SourceText& source : content_.sources) write_source(source);
    for (const PageContent::Pane& pane : content_.panes) write_pane(pane);
    html_ += "</main>\n";
    if (content_.diff != nullptr) write_diff(*content_.diff);
    for (const PageContent::Panel& panel : content_.panels) write_panel(panel);
    return html_ + fmt::format("<script>{}</script>\n</body>\n</html>\n", kScript);
  }

 private:
  void write_head() {
    html_ = fmt::format(
        "<!DOCTYPE html>\n<html lang=en>\n<head>\n<meta charset=utf-8>\n<title>{}</title>\n<style>\n:root {{",
        escaped(content_.title));
    for (const auto& [name, color] : content_.colors) html_ += fmt::format(" --{}: {};", name, color);
    html_ += fmt::format(" }}{}", kStyle);
    for (int token = 1; token <= static_cast<int>(Token::Predicate); ++token) {
      html_ += fmt::format(".t{0} {{ color: var(--t{0}); }}\n", token);
    }
    html_ += "</style>\n</head>\n";
  }

  /// "" for a place that is in none of the page's sources.
  std::string place_of(const SourcePosition& position) const {
    const auto source = std::ranges::find(content_.sources, position.file, &SourceText::file);
    if (source == content_.sources.end() || position.line < 1) return {};
    return fmt::format("{}-{}", source - content_.sources.begin(), position.line);
  }

  /// A stale listing counts the lines of `texts`, and the page those of today.
  std::string links_of(const ListingLine& line, const Texts& texts) {
    std::vector<std::string> places;
    for (SourcePosition position : chain_of(line)) {
      const auto then = texts.find(position.file);
      const auto now = std::ranges::find(content_.sources, position.file, &SourceText::file);
      if (then != texts.end() && now != content_.sources.end()) {
        const auto [known, is_new] = followed_.try_emplace({&then->second, position.line});
        if (is_new) known->second = follow_line(then->second, now->text, position.line);
        position.line = known->second;
      }
      if (std::string place = place_of(position); !place.empty()) places.push_back(std::move(place));
    }
    return places.empty() ? "" : fmt::format(" data-at=\"{}\"", join(places, " "));
  }

  void write_source(const SourceText& source) {
    html_ += fmt::format("<section><h2>{}</h2><div class=code>\n", escaped(file_name_of(source.file)));
    int number = 0;
    for (const std::string_view line : split_lines(source.text)) {
      ++number;
      html_ += fmt::format("<div data-n={} data-at=\"{}\">{}</div>\n", number, place_of({source.file, number}),
                           escaped(line));
    }
    html_ += "</div></section>\n";
  }

  void write_pane(const PageContent::Pane& pane) {
    const Listing& listing = pane.output->listing;
    html_ += fmt::format("<section><h2>{}</h2><div class=code>\n", escaped(pane.title));
    int number = 0;
    for (const ListingLine& line : listing.lines) {
      html_ += fmt::format("<div data-n={}{}>{}</div>\n", ++number, links_of(line, pane.output->texts),
                           colored(display_text(line), syntax_of_stage(listing.name)));
    }
    html_ += "</div></section>\n";
  }

  void write_diff(const Alignment& alignment) {
    html_ += fmt::format("<h2>{}</h2><div class=code><table>\n<tr><th>{}<th>{}\n",
                         escaped(counts_text(alignment.diff.counts)), escaped(alignment.halves[0].title),
                         escaped(alignment.halves[1].title));
    for (int row = 0; row < std::ssize(alignment.diff.rows); ++row) {
      html_ += "<tr>";
      for (const int side : {0, 1}) write_diff_cell(alignment, side, row);
      html_ += '\n';
    }
    html_ += "</table></div>\n";
  }

  void write_diff_cell(const Alignment& alignment, int side, int row) {
    const int index = alignment.line_at(side, row);
    if (index == kNoLine) return static_cast<void>(html_ += "<td>");
    const DiffRow& both = alignment.diff.rows[row];
    const Alignment::Half& half = alignment.halves[side];
    const bool moved = both.kind == RowKind::Moved;
    const char* look = !both.is_difference() ? "same" : moved ? "moved" : side == 0 ? "removed" : "added";
    const char* sign = !both.is_difference() ? " " : moved ? "↕" : side == 0 ? "−" : "+";
    const ListingLine& line = half.listing.lines[index];
    html_ += fmt::format("<td class={}{}>{} {}", look, links_of(line, half.texts), sign,
                         colored(display_text(line), syntax_of_stage(half.listing.name)));
  }

  void write_panel(const PageContent::Panel& panel) {
    if (panel.sentences.empty() && panel.tables.empty()) return;
    html_ += fmt::format("<h2>{}</h2>\n", escaped(panel.title));
    for (const std::string& sentence : panel.sentences) html_ += fmt::format("<div>{}</div>\n", escaped(sentence));
    for (const auto& rows : panel.tables) {
      html_ += "<p><table>\n";
      for (const std::vector<std::string>& row : rows) {
        html_ += "<tr>";
        for (const std::string& cell : row) html_ += (&row == &rows.front() ? "<th>" : "<td>") + escaped(cell);
        html_ += '\n';
      }
      html_ += "</table>\n";
    }
  }

  const PageContent& content_;
  std::string html_;
  std::map<std::pair<const std::string*, int>, int> followed_;
};

}  // namespace

std::string html_page(const PageContent& content) { return PageWriter(content).write(); }

}  // namespace tilescope::gui
