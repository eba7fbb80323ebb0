#include "report/journal.h"

#include "base/strings.h"

namespace convoy {
namespace {

// `length` becomes the file's.
File open_after(const fs::path& path, uintmax_t& length) {
  File file(path, "a");
  length = std::min(length, fs::file_size(path));
  fs::resize_file(path, length);
  return file;
}

size_t append_line(File& file, const Json& event) {
  const std::string line = to_text(event) + "\n";
  file.write(line);
  file.flush();
  return line.size();
}

}  // namespace

Journal::Journal(const fs::path& run, Mark mark, int64_t update, int ranks)
    : mark_(mark),
      metrics_(open_after(run / kMetricsFile, mark_.metrics)),
      samples_(open_after(run / kSamplesFile, mark_.samples)),
      board_(run / "tensorboard", update + 1) {
  File starts(run / kStartsFile, "a");
  append_line(starts, {{"update", update}, {"ranks", ranks}});
}

void Journal::record(const Json& event) {
  mark_.metrics += append_line(metrics_, event);
  for (const auto& [prefix, values] : split_by_validation_set(event)) {
    for (const auto& [key, value] : values.items()) {
      if (value.is_number() && key != "update") board_.add(prefix + "/" + key, event.at("update"), value);
    }
  }
  board_.flush();
}

void Journal::record_sample(const Json& sample) { mark_.samples += append_line(samples_, sample); }

void Journal::sync(const fs::path& run) {
  for (const char* name : {kMetricsFile, kSamplesFile}) File(run / name, "a").sync();
}

std::vector<std::pair<std::string, Json>> split_by_validation_set(const Json& event) {
  std::vector<std::pair<std::string, Json>> sets{{event.value("event", ""), event}};
  for (const auto& [name, scores] : event.items()) {
    if (scores.is_object()) sets.emplace_back(name, scores);
  }
  return sets;
}

std::vector<Json> read_events(const fs::path& path) {
  std::vector<Json> events;
  const std::string text = fs::exists(path) ? read_file(path) : "";
  for (const std::string_view line : split(text, '\n')) {
    Json event = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (event.is_object()) events.push_back(std::move(event));
  }
  return events;
}

}  // namespace convoy
