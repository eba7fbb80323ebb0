#include "report/page.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/errors.h"
#include "checkpoints/store.h"
#include "report/figures.h"
#include "report/journal.h"
#include "report/markup.h"
#include "report/plot.h"

namespace convoy {
namespace {

constexpr std::string_view kStyle = R"css(
:root{color-scheme:light dark;--page:#f6f7f9;--card:#fff;--ink:#1c2430;--soft:#667085;--line:#e4e7ec}
@media(prefers-color-scheme:dark){:root{--page:#12161c;--card:#1b212a;--ink:#e6e9ee;--soft:#98a2b3;--line:#2e3744}}
body{margin:0 auto;max-width:1240px;padding:24px;background:var(--page);color:var(--ink);font:15px/1.5 system-ui,sans-serif}
h1{font-size:26px;margin:0 0 16px}h2{font-size:18px;margin:32px 0 4px}p{color:var(--soft);margin:0 0 12px}
.run0{color:#2f6fde}.run1{color:#e0701a}.run2{color:#1a9e6e}.run3{color:#c2418f}.run4{color:#8059d6}.run5{color:#8a7a12}
figure,.card{margin:0;padding:14px 16px;background:var(--card);border:1px solid var(--line);border-radius:10px;overflow-x:auto}
.plots{display:grid;gap:14px;grid-template-columns:repeat(auto-fill,minmax(320px,1fr))}figcaption{font-weight:600}
svg text{font-size:11px;fill:var(--soft)}.grid{stroke:var(--line)}circle,rect{fill:currentColor}
polyline{fill:none;stroke:currentColor;stroke-width:1.8;stroke-linejoin:round}.train polyline{opacity:.5;stroke-width:1.4}
.restart{stroke:currentColor;stroke-dasharray:3 4;opacity:.6}
table{width:100%;border-collapse:collapse}th{color:var(--soft);font-weight:500}tr+tr td{border-top:1px solid var(--line)}
td,th{padding:6px 14px 6px 0;text-align:left;vertical-align:top}.figures :is(td,th)+:is(td,th){text-align:right}
.diagram{display:flex;gap:24px;align-items:flex-end;justify-content:center}.arrow{align-self:center;font-size:32px;color:var(--soft)}
.diagram ol{list-style:none;margin:0;padding:0;width:270px}.diagram h3{margin:4px 0 0;text-align:center;font-size:15px}
.diagram li{display:flex;justify-content:space-between;margin:5px 0;padding:5px 12px;border-radius:6px;background:#2f6fde1f}
.samples{table-layout:fixed}.samples td{overflow-wrap:anywhere}.attention{margin-top:12px;overflow-x:auto}
)css";

constexpr std::array<std::pair<const char*, const char*>, 11> kQuantities = {
    {{"loss", "Loss"},
     {"accuracy", "Accuracy"},
     {"bleu", "BLEU"},
     {"chrf", "chrF"},
     {"rouge1", "ROUGE-1"},
     {"rouge2", "ROUGE-2"},
     {"rougeL", "ROUGE-L"},
     {"white", "White similarity"},
     {"tokens_per_second", "Target tokens per second"},
     {"lr", "Learning rate"},
     {"gradient_norm", "Gradient norm"}}};

struct Run {
  std::string name;
  std::vector<Json> events;
  std::vector<double> restarts;
  std::set<std::string> validation_sets{"valid"};

  explicit Run(const fs::path& folder)
      : name(escaped(folder.lexically_normal())), events(read_events(folder / kMetricsFile)) {
    if (!fs::exists(folder / kMetricsFile)) refuse("{} is not a run: it has no {}", folder.string(), kMetricsFile);
    for (const Json& event : events) {
      for (const auto& set : split_by_validation_set(event) | std::views::drop(1)) validation_sets.insert(set.first);
    }
    for (const Json& start : read_events(folder / kStartsFile)) {
      if (start.value("update", 0.0) > 0) restarts.push_back(start.at("update"));
    }
  }

  // `kind` is "train", or the name of a validation set.
  std::vector<Point> points(const std::string& kind, const char* key) const {
    std::vector<Point> found;
    for (const Json& event : events) {
      for (const auto& [set, values] : split_by_validation_set(event)) {
        if (set == kind && values.value(key, Json()).is_number()) found.push_back({event.at("update"), values.at(key)});
      }
    }
    return found;
  }
};

std::string summary_table(const std::vector<Run>& runs) {
  std::string html = R"(<div class="card"><table class="figures"><tr><th>Run<th>Updates<th>Restarts)";
  for (size_t i = 0; i < 8; ++i) html += fmt::format("<th>{}", kQuantities.at(i).second);
  for (int number = 0; const Run& run : runs) {
    const auto trained = run.points("train", "loss");
    for (const std::string& set : run.validation_sets) {
      html +=
          fmt::format(R"(<tr><td><span class="run{}">&#9632;</span> {}{}<td>{}<td>{})", number++ % 6, run.name,
                      set == "valid" ? "" : ", " + escaped(set),
                      with_commas(trained.empty() ? 0 : static_cast<int64_t>(trained.back().x)), run.restarts.size());
      for (size_t i = 0; i < 8; ++i) {
        const auto points = run.points(set, kQuantities.at(i).first);
        const auto best =
            std::ranges::max_element(points, {}, [&](Point point) { return i == 0 ? -point.y : point.y; });
        html += points.empty() ? "<td>&ndash;" : fmt::format("<td>{:.4g}", best->y);
      }
    }
  }
  return html + "</table></div>\n";
}

std::string plots(const std::vector<Run>& runs) {
  std::string html;
  for (const auto& [key, title] : kQuantities) {
    std::vector<Series> all;
    for (int number = 0; const Run& run : runs) {
      all.push_back({number, false, run.points("train", key), run.restarts});
      for (const std::string& set : run.validation_sets) all.push_back({number++, true, run.points(set, key), {}});
    }
    html += plot(title, all);
  }
  return "<h2>Progress</h2><p>Over updates. Thin lines are training, dots are validation, and dashes mark "
         "restarts.</p>\n"
         R"(<div class="plots">)" +
         html + "</div>\n";
}

std::string model_section(const fs::path& run) {
  const CheckpointStore store(run);
  if (store.updates().empty()) return "";
  try {
    const StoredFolder checkpoint = store.open_model(store.updates().back());
    const Json& model = checkpoint.manifest().at("model");
    return fmt::format(
        R"(<h2>Model</h2><p>Architecture {}, of width {}, with {} parameters.</p><div class="card">{}</div>)",
        escaped(model.at("architecture")), model.at("width").get<int>(),
        with_commas(checkpoint.manifest().at("parameters")), model_diagram(checkpoint));
  } catch (const InputError& damage) {
    return fmt::format("<h2>Model</h2><p>{}</p>", escaped(damage.what()));
  }
}

std::string samples_section(const fs::path& run) {
  const std::vector<Json> samples = read_events(run / kSamplesFile);
  if (samples.empty()) return "";
  std::string rows, picture;
  for (const Json& sample : samples) {
    if (sample.at("update") != samples.back().at("update")) continue;
    rows += fmt::format("<tr><td>{}<td>{}<td>{}", escaped(sample.at("source")), escaped(sample.at("output")),
                        escaped(sample.at("reference")));
    if (sample.contains("attention")) picture = attention_picture(sample.at("attention"));
  }
  return fmt::format(
      R"(<h2>Samples</h2><p>From the validation at update {}.</p><div class="card"><table class="samples"><tr><th>Source<th>Output<th>Reference{}</table>{}</div>)",
      with_commas(samples.back().at("update")), rows, picture);
}

}  // namespace

fs::path write_report(const std::vector<fs::path>& runs) {
  const std::vector<Run> logs(runs.begin(), runs.end());
  fs::path path = runs.front() / "report.html";
  replace_file(path, fmt::format(R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{0} &middot; Convoy</title><style>{1}</style>
<h1>{0}</h1><p>Each run's best value of each validation score.</p>
{2}{3}{4}{5}</html>
)",
                                 logs.front().name, kStyle, summary_table(logs), plots(logs),
                                 model_section(runs.front()), samples_section(runs.front())));
  return path;
}

}  // namespace convoy
