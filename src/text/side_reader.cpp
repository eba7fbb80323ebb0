#include "text/side_reader.h"

#include <algorithm>
#include <map>
#include <span>

#include "base/errors.h"
#include "base/strings.h"
#include "text/cleaning.h"
#include "text/record_reader.h"

namespace convoy {
namespace {

// ROUGE-L takes time in proportion to the product of two lines' lengths.
constexpr size_t kMaxScoredLineBytes = size_t{1} << 20;

std::vector<Strings> read_xml_texts(std::unique_ptr<LineReader> lines, const std::string& encoding, TextRole role) {
  const std::string name = lines->name();
  const std::string prefix = std::array{"source", "target", "hypothesis"}.at(static_cast<size_t>(role));
  const auto records = read_xml_records(std::move(lines), {.encoding = encoding}, {});
  std::map<std::string, Strings> by_key;
  size_t count = 0;
  for (Record record; records->read_record(record); ++count) {
    for (auto& [key, text] : record.fields) {
      if (key.starts_with(prefix)) by_key[key].push_back(std::move(text));
    }
  }
  std::vector<Strings> lists;
  for (auto& [key, texts] : by_key) {
    if (texts.size() != count) refuse("{} has a {} for only {} of its {} segments", name, key, texts.size(), count);
    lists.push_back(std::move(texts));
  }
  if (lists.empty() || (lists.size() > 1 && role != TextRole::kReferences)) {
    refuse("{} has {} {} texts for each segment, where one is needed", name, lists.size(), prefix);
  }
  return lists;
}

}  // namespace

bool is_sgml(std::string_view start) {
  const std::string root = find_root_element(start);
  return root == "srcset" || root == "refset" || root == "tstset" || root == "mteval";
}

bool SideReader::next(std::string& text) {
  const bool has_text = is_sgml_ ? read_segment(text) : lines_->next(text);
  count_ += has_text ? 1 : 0;
  return has_text;
}

bool SideReader::read_segment(std::string& text) {
  constexpr std::string_view kEndTag = "</seg>";
  size_t begin = buffer_.find("<seg", offset_);
  for (; begin == std::string::npos; begin = buffer_.find("<seg")) {
    if (!lines_->next(buffer_)) return false;
  }
  const int64_t first_line = lines_->lines_read();
  size_t end = buffer_.find(kEndTag, begin);
  for (std::string line; end == std::string::npos && buffer_.size() < kMaxLineBytes && lines_->next(line);) {
    buffer_ += ' ' + line;
    end = buffer_.find(kEndTag, buffer_.size() - line.size());
  }
  const size_t text_begin = buffer_.find('>', begin) + 1;
  if (end == std::string::npos || text_begin > end || buffer_.find("<seg", text_begin) < end) {
    refuse("{} opens a <seg> that does not end", lines_->place(first_line));
  }
  text = buffer_.substr(text_begin, end - text_begin);
  for (const auto& [entity, character] :
       {std::pair{"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}, {"&apos;", "'"}, {"&amp;", "&"}}) {
    text = replace_all(text, entity, character);
  }
  offset_ = end + kEndTag.size();
  return true;
}

std::vector<Strings> read_scored_texts(const std::string& path, const std::string& encoding, TextRole role) {
  auto lines = std::make_unique<LineReader>(open_file(path), encoding);
  const std::string name = lines->name();
  std::vector<Strings> lists(1);
  if (has_xml_records(lines->peek_start())) {
    lists = read_xml_texts(std::move(lines), encoding, role);
  } else {
    SideReader reader(std::move(lines));
    for (std::string text; reader.next(text);) lists.front().push_back(text);
  }
  for (const Strings& texts : lists) {
    const auto too_long =
        std::ranges::find_if(texts, [](const std::string& text) { return text.size() > kMaxScoredLineBytes; });
    if (too_long == texts.end()) continue;
    refuse("{}, line {} is longer than {} MB, the limit for scoring; put each text on a line of its own", name,
           with_commas(too_long - texts.begin() + 1), kMaxScoredLineBytes >> 20);
  }
  return lists;
}

std::vector<Strings> read_references(const Strings& paths, const std::string& encoding, const std::string& name,
                                     Strings& lines) {
  const auto is_blank = [](const std::string& line) { return clean(line).empty(); };
  std::vector<Strings> references(lines.size());
  for (const std::string& path : paths) {
    for (Strings& texts : read_scored_texts(path, encoding, TextRole::kReferences)) {
      const size_t shared = std::min(lines.size(), texts.size());
      if (!std::ranges::all_of(std::span(texts.size() > shared ? texts : lines).subspan(shared), is_blank)) {
        check_line_counts(name, std::ssize(lines), path, std::ssize(texts));
      }
      if (shared == 0) refuse("{} is empty", texts.empty() ? path : name);
      lines.resize(shared);
      references.resize(shared);
      for (size_t i = 0; i < shared; ++i) references[i].push_back(std::move(texts[i]));
    }
  }
  return references;
}

}  // namespace convoy
