#include <unistd.h>

#include "base/log.h"
#include "base/progress_bar.h"
#include "base/strings.h"
#include "cli/inference.h"
#include "cli/output.h"
#include "cli/request_reader.h"
#include "launch/forwarding.h"
#include "search/likelihood.h"
#include "search/truncations.h"

namespace convoy {
namespace {

// Blank lines make up the count, so that the output keeps in step with the input.
std::string as_plain_lines(const Hypotheses& hypotheses, int count) {
  std::string text;
  for (const Hypothesis& one : hypotheses) text += one.text + "\n";
  return text.append(count - hypotheses.size(), '\n');
}

std::string as_marian_lines(int64_t id, const Hypotheses& hypotheses) {
  std::string text;
  for (const Hypothesis& one : hypotheses) {
    text += fmt::format("{} ||| {} ||| F0= {:.6g} ||| {:.6g}\n", id, replace_all(one.text, "|||", "&#124;&#124;&#124;"),
                        one.log_probability, one.score);
  }
  return text;
}

std::string as_json_line(int64_t id, const std::string& source, const Hypotheses& hypotheses) {
  const Json outputs = describe(hypotheses, static_cast<int>(hypotheses.size()));
  return to_text({{"id", id}, {"source", source}, {"outputs", outputs}}) + "\n";
}

class Generate final : public InferenceCommand {
 public:
  Generate()
      : InferenceCommand("generate", "Translate each line of the input; under mpirun, the ranks share the work") {
    options.add("input", input_, "A file with a source on each line; otherwise standard input").single_file();
    options.add("output", output_, "A new file for the results; otherwise standard output").single_file();
    options.add("encoding", encoding_, "Of the input, if it is not UTF-8");
    options
        .add("format", format_,
             "text is each output on a line; marian, the default with --n-best, is id ||| text ||| features ||| score")
        .one_of({"auto", "text", "marian", "jsonl"});
    options.add("targets", targets_, "Instead of searching, print the log-probability of each line of this file")
        .single_file();
    declare_search();
  }

  bool uses_all_ranks() const override { return true; }

  ExitStatus run(const World& world) override {
    resolve_options();
    std::optional<RequestReader> reader;
    if (world.leads()) {
      check_streams(world);
      reader.emplace(input_, targets_, encoding_);
    }
    load_models(world);
    std::optional<File> output;
    if (reader && !output_.empty()) output.emplace(output_, "a");
    std::optional<ProgressBar> bar;
    if (!input_.empty() && (!output_.empty() || isatty(STDOUT_FILENO) == 0)) bar.emplace("Generating");

    // Rank 0 reads a chunk, each rank takes a run of its lines, and rank 0 writes the results in order.
    constexpr size_t kSortedBatchCount = 16;
    const size_t chunk_size = kSortedBatchCount * world.size() * translator().batch_size();
    const Stopwatch watch;
    for (int64_t first_line = 1;;) {
      const std::string encoded = world.broadcast(reader ? nlohmann::json(reader->read_chunk(chunk_size)).dump() : "");
      const std::vector<Request> chunk = nlohmann::json::parse(encoded);
      if (chunk.empty()) break;
      const int64_t count = std::ssize(chunk), begin = count * world.rank() / world.size();
      const auto local = std::span(chunk).first(count * (world.rank() + 1) / world.size()).subspan(begin);
      const Strings results = world.gather(targets_.empty() ? translate_requests(local, first_line + begin)
                                                            : score_requests(local, first_line + begin));
      if (reader) write_results(output, join(results, ""));
      first_line += count;
      if (bar && reader) bar->show(reader->get_sources().fraction_read());
    }
    if (output) output->sync();
    if (!input_.empty() && reader) {
      log::info("{} lines in {:.3f} s", with_commas(reader->get_sources().lines_read()), watch.seconds());
    }
    Truncations total;
    for (const std::string& counts : world.gather(to_text(truncations_.to_json()))) total.merge(Json::parse(counts));
    total.report();
    return kDone;
  }

 private:
  void resolve_options() {
    if (input_ == "-") input_.clear();
    if (output_ == "-") output_.clear();
    if (!targets_.empty()) {
      if (is_ensemble()) refuse("--targets scores with one model; run it once for each");
      if (format_ == "marian") refuse("--format marian has no effect with --targets; use text or jsonl");
      for (const Option& option : options.all()) {
        if (option.group == "Search") {
          options.reject_unused_flags({option.name}, "with --targets, which does not search");
        }
      }
    }
    if (format_ == "auto") format_ = n_best_ > 1 ? "marian" : "text";
  }

  void check_streams(const World& world) const {
    if (!output_.empty()) check_output_file(output_);
    if (!world.has_launcher()) return;
    if ((input_.empty() && is_forwarded_remotely(STDIN_FILENO)) ||
        (output_.empty() && is_forwarded_remotely(STDOUT_FILENO))) {
      refuse(
          "a daemon of the launcher forwards rank 0's standard input and output, and can lose lines without an error; "
          "give --input and --output");
    }
  }

  static void write_results(std::optional<File>& output, const std::string& text) {
    if (!output) return write_output(text);
    output->write(text);
    output->flush();
  }

  std::string translate_requests(std::span<const Request> requests, int64_t first_line) {
    Strings lines;
    for (const Request& request : requests) lines.push_back(request.source);
    std::string text;
    for (size_t i = 0; Hypotheses& hypotheses : translator().translate(lines, first_line)) {
      const int64_t id = first_line - 1 + static_cast<int64_t>(i);
      hypotheses.resize(std::min<size_t>(n_best_, hypotheses.size()));
      hypotheses.front().is_source_truncated |= requests[i].is_source_truncated;
      truncations_.add_hypotheses(hypotheses, n_best_, id + 1);
      text += format_ == "jsonl"    ? as_json_line(id, lines[i], hypotheses)
              : format_ == "marian" ? as_marian_lines(id, hypotheses)
                                    : as_plain_lines(hypotheses, n_best_);
      ++i;
    }
    return text;
  }

  std::string score_requests(std::span<const Request> requests, int64_t first_line) {
    std::vector<TextPair> pairs;
    for (const Request& request : requests) {
      pairs.push_back({model().codec().clean(request.source), model().codec().clean(request.target)});
    }
    std::string text;
    for (size_t i = 0; const Likelihood& one : likelihoods(model(), pairs)) {
      const int64_t id = first_line - 1 + static_cast<int64_t>(i);
      if (one.is_source_truncated || requests[i].is_source_truncated) truncations_.add(Truncations::kSource, id + 1);
      if (one.is_target_truncated || requests[i].is_target_truncated) truncations_.add(Truncations::kTarget, id + 1);
      const double log_probability = one.get_text_log_probability();
      text += format_ == "jsonl"
                  ? to_text({{"id", id}, {"log_probability", log_probability}, {"tokens", one.tokens}}) + "\n"
                  : fmt::format("{:.6g}\t{}\n", log_probability, one.tokens);
      ++i;
    }
    return text;
  }

  std::string input_, output_, encoding_, format_ = "auto", targets_;
  Truncations truncations_;
};

}  // namespace

std::unique_ptr<Command> make_generate_command() { return std::make_unique<Generate>(); }

}  // namespace convoy
