#include "cli/request_reader.h"

#include "base/errors.h"

namespace convoy {

RequestReader::RequestReader(const std::string& input, const std::string& targets, const std::string& encoding)
    : sources_(input.empty() ? open_live_input() : open_file(input), encoding, LongLines::kCut) {
  if (!targets.empty()) targets_.emplace(open_file(targets), encoding, LongLines::kCut);
}

bool RequestReader::read_request(Request& request) {
  const bool has_source = sources_.next(request.source);
  request.is_source_truncated = sources_.was_truncated();
  if (!targets_) return has_source;
  if (targets_->next(request.target) != has_source) {
    while (sources_.next(request.source) || targets_->next(request.target)) {
    }
    check_line_counts(sources_.name(), sources_.lines_read(), targets_->name(), targets_->lines_read());
  }
  request.is_target_truncated = targets_->was_truncated();
  return has_source;
}

std::vector<Request> RequestReader::read_chunk(size_t count) {
  if (error_) std::rethrow_exception(error_);
  std::vector<Request> requests;
  try {
    size_t byte_count = 0;
    for (Request request; requests.size() < count && byte_count < 4 * kMaxLineBytes &&
                          (requests.empty() || sources_.ready()) && read_request(request);) {
      byte_count += request.source.size() + request.target.size();
      requests.push_back(request);
    }
  } catch (const InputError&) {
    if (requests.empty()) throw;
    error_ = std::current_exception();
  }
  return requests;
}

}  // namespace convoy
