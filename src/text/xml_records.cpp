// On libxml2's streaming reader, which loads no DTD and no external entity, and limits the depth to 256.
#include <libxml/xmlreader.h>

#include <algorithm>
#include <map>

#include "base/errors.h"
#include "text/cleaning.h"
#include "text/columns.h"
#include "text/record_reader.h"
#include "text/unicode.h"

namespace convoy {
namespace {

using Nodes = std::vector<const xmlNode*>;

std::string_view to_view(const xmlChar* text) { return text != nullptr ? reinterpret_cast<const char*>(text) : ""; }

bool is_element(const xmlNode* node, std::string_view name) {
  return node->type == XML_ELEMENT_NODE && to_view(node->name) == name;
}

// In any namespace, so "lang" also finds xml:lang.
std::string get_attribute(const xmlNode* node, std::string_view name) {
  for (const xmlAttr* attribute = node->properties; attribute != nullptr; attribute = attribute->next) {
    if (to_view(attribute->name) == name && attribute->children != nullptr) {
      return normalize_name(to_view(attribute->children->content));
    }
  }
  return "";
}

// It also looks inside WMT's paragraphs.
Nodes find_children(const xmlNode* parent, std::string_view name) {
  Nodes found;
  for (const xmlNode* child = parent->children; child != nullptr; child = child->next) {
    if (is_element(child, name)) found.push_back(child);
    if (is_element(child, "p")) std::ranges::copy(find_children(child, name), std::back_inserter(found));
  }
  return found;
}

// Without the elements that hold the original document's formatting codes.
std::string get_text(const xmlNode* node) {
  if (node->type == XML_TEXT_NODE || node->type == XML_CDATA_SECTION_NODE) return std::string(to_view(node->content));
  if (node->type == XML_ENTITY_REF_NODE) {
    refuse("{}, line {} has the entity &{};, which XML does not define; replace it by its text",
           to_view(node->doc->URL), xmlGetLineNo(node), to_view(node->name));
  }
  const auto is_named = [&](const char* name) { return is_element(node, name); };
  std::string text;
  if (node->type != XML_ELEMENT_NODE || std::ranges::any_of(std::array{"bpt", "ept", "it", "ph", "ut"}, is_named)) {
    return text;
  }
  for (const xmlNode* child = node->children; child != nullptr; child = child->next) text += get_text(child);
  return text;
}

std::string get_child_text(const xmlNode* parent, std::string_view name) {
  const Nodes children = find_children(parent, name);
  return children.empty() ? "" : get_text(children.front());
}

std::string strip_region(const std::string& tag) { return tag.substr(0, tag.find_first_of("-_")); }

class XmlReader final : public RecordReader {
 public:
  XmlReader(std::unique_ptr<LineReader> lines, const InputSettings& settings, const Strings& columns)
      : RecordReader(std::move(lines), columns) {
    // With --encoding the bytes are UTF-8 already, whatever the declaration says.
    const bool is_converted = !settings.encoding.empty();
    const int options = XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING | XML_PARSE_BIG_LINES |
                        (is_converted ? XML_PARSE_IGNORE_ENC : 0);
    reader_.reset(xmlReaderForIO(read_bytes, nullptr, this, get_lines().name().c_str(),
                                 is_converted ? "UTF-8" : nullptr, options));
    check(reader_ ? 0 : -1);
  }

  bool read_record(Record& record) override {
    while (pending_.empty()) {
      if (check(xmlTextReaderRead(reader_.get())) == 0) return false;
      visit_node();
    }
    record = std::move(pending_.front());
    pending_.pop_front();
    return true;
  }

  std::string get_format_name() const override {
    return root_ == "tmx" ? "TMX" : root_ == "xliff" ? "XLIFF" : "WMT's XML";
  }

 private:
  static int read_bytes(void* context, char* buffer, int size) {
    XmlReader& self = *static_cast<XmlReader*>(context);
    try {
      // One unit is held in memory at a time.
      self.unit_byte_count_ += size;
      if (self.unit_byte_count_ > 4 * kMaxLineBytes) {
        refuse("{} has an element of over {} MB", self.get_lines().name(), 4 * kMaxLineBytes >> 20);
      }
      return static_cast<int>(self.get_lines().read_bytes(size).copy(buffer, size));
    } catch (...) {
      self.error_ = std::current_exception();
      return -1;
    }
  }

  int check(int status) const {
    if (error_) std::rethrow_exception(error_);
    if (status >= 0) return status;
    const xmlError* error = xmlGetLastError();
    if (error == nullptr || error->message == nullptr) refuse("{} is not valid XML", get_lines().name());
    refuse("{} is not valid XML: {}", get_lines().place(error->line), clean(error->message));
  }

  void visit_node() {
    unit_byte_count_ = 0;
    if (xmlTextReaderNodeType(reader_.get()) != XML_READER_TYPE_ELEMENT) return;
    const xmlNode* node = xmlTextReaderCurrentNode(reader_.get());
    if (root_.empty()) check_root(node);
    if (is_element(node, "header")) source_language_ = get_attribute(node, "srclang");
    const bool is_xliff_unit = root_ == "xliff" && (is_element(node, "trans-unit") || is_element(node, "segment"));
    if (!is_xliff_unit && !is_element(node, root_ == "tmx" ? "tu" : "doc")) return;
    check(xmlTextReaderExpand(reader_.get()) != nullptr ? 0 : -1);
    if (is_xliff_unit) {
      pending_.push_back({{{"source", get_child_text(node, "source")}, {"target", get_child_text(node, "target")}},
                          xmlGetLineNo(node)});
    } else {
      root_ == "tmx" ? add_tmx_unit(node) : add_wmt_document(node);
    }
  }

  void check_root(const xmlNode* root) {
    root_ = to_view(root->name);
    if (root->doc->intSubset != nullptr && root->doc->intSubset->entities != nullptr) {
      refuse("{} declares XML entities, which are not supported; replace them by their text", get_lines().name());
    }
    if (root_ != "tmx" && root_ != "xliff" && root_ != "dataset") {
      refuse("{} has the root element <{}>, so it is not TMX, XLIFF or WMT's XML", get_lines().name(), root_);
    }
  }

  // The source language comes first. A region is part of a key only where it is needed, or --columns names it.
  void add_tmx_unit(const xmlNode* unit) {
    Nodes variants = find_children(unit, "tuv");
    std::map<std::string, int> language_counts;
    for (const xmlNode* variant : variants) ++language_counts[strip_region(get_attribute(variant, "lang"))];
    std::ranges::stable_partition(variants, [&](const xmlNode* variant) {
      const std::string tag = get_attribute(variant, "lang");
      return language_counts[strip_region(tag)] > 1 ? tag == source_language_
                                                    : strip_region(tag) == strip_region(source_language_);
    });
    Record& record = pending_.emplace_back(Record{.line = xmlGetLineNo(unit)});
    for (const xmlNode* variant : variants) {
      const std::string tag = get_attribute(variant, "lang");
      const bool needs_region = language_counts[strip_region(tag)] > 1 || std::ranges::count(get_columns(), tag) > 0;
      record.fields.emplace_back(needs_region ? tag : strip_region(tag), get_child_text(variant, "seg"));
    }
  }

  // Segments pair by their ids. Test suites, which have no references, are no part of the test set.
  void add_wmt_document(const xmlNode* document) {
    if (!get_attribute(document, "testsuite").empty()) return;
    std::map<std::string, Record*> by_id;
    for (const auto& [element, key] : {std::pair{"src", "source"}, {"ref", "target"}, {"hyp", "hypothesis"}}) {
      for (int number = 1; const xmlNode* side : find_children(document, element)) {
        for (int position = 1; const xmlNode* segment : find_children(side, "seg")) {
          const std::string id = get_attribute(segment, "id");
          Record*& record = by_id[id.empty() ? std::to_string(position) : id];
          if (record == nullptr) record = &pending_.emplace_back(Record{.line = xmlGetLineNo(segment)});
          record->fields.emplace_back(number == 1 ? key : fmt::format("{}-{}", key, number), get_text(segment));
          ++position;
        }
        ++number;
      }
    }
  }

  std::exception_ptr error_;
  size_t unit_byte_count_ = 0;
  std::unique_ptr<xmlTextReader, void (*)(xmlTextReader*)> reader_{nullptr, xmlFreeTextReader};
  std::string root_, source_language_;
  std::deque<Record> pending_;
};

}  // namespace

std::string find_root_element(std::string_view start) {
  if (!start.starts_with('<')) return "";
  for (size_t index = 0; index < start.size() - 1; index = start.find('<', index + 1)) {
    if (start.substr(index).starts_with("<!--")) {
      index = std::min(start.find("-->", index), start.size());
    } else if (start[index + 1] != '?' && start[index + 1] != '!') {
      return lowercased(start.substr(index + 1, start.find_first_of(" \t\r\n>/", index) - index - 1));
    }
  }
  return "";
}

bool has_xml_records(std::string_view start) {
  const std::string root = find_root_element(start);
  return root == "tmx" || root == "xliff" || root == "dataset";
}

std::unique_ptr<RecordReader> read_xml_records(std::unique_ptr<LineReader> lines, const InputSettings& settings,
                                               const Strings& columns) {
  return std::make_unique<XmlReader>(std::move(lines), settings, columns);
}

}  // namespace convoy
