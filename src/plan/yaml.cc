#include "plan/yaml.h"

#include <yaml.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include <absl/cleanup/cleanup.h>

#include "base/text.h"

namespace patchvet {
namespace {

constexpr size_t kDeepestYaml = 100;
// Of all nodes, with those that anchors and aliases copy.
constexpr size_t kMostYamlBytes = size_t{64} << 20;

std::string YamlText(const yaml_char_t* text) {
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

class YamlReader {
 public:
  // False if the document is too large, or uses an alias without an anchor.
  bool Take(const yaml_event_t& event) {
    Node node{{.line = static_cast<uint32_t>(event.start_mark.line + 1), .present = true}};
    switch (event.type) {
      case YAML_SCALAR_EVENT:
        return AddScalar(event, std::move(node));
      case YAML_ALIAS_EVENT: {
        const auto found = anchors_.find(YamlText(event.data.alias.anchor));
        return found != anchors_.end() && Spend(found->second.bytes) && Add(found->second, "");
      }
      case YAML_SEQUENCE_START_EVENT:
        node.value.text = YamlText(event.data.sequence_start.tag);
        open_.push_back({std::move(node), YamlText(event.data.sequence_start.anchor)});
        return open_.size() <= kDeepestYaml;
      case YAML_MAPPING_START_EVENT:
        open_.push_back({std::move(node), YamlText(event.data.mapping_start.anchor), true});
        return open_.size() <= kDeepestYaml;
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT: {
        Open closed = std::move(open_.back());
        open_.pop_back();
        return Add(std::move(closed.node), closed.anchor);
      }
      default:
        return true;
    }
  }

  Document Result() && {
    std::vector<Document>& roots = open_.front().node.value.items;
    return roots.empty() ? Document() : std::move(roots.front());
  }

 private:
  struct Node {
    Document value;
    size_t bytes = sizeof(Document);
    size_t depth = 0;
  };
  struct Open {
    Node node;
    std::string anchor;
    bool is_table = false;
    std::optional<std::string> key;
  };

  bool Spend(size_t bytes) { return (spent_ += bytes) <= kMostYamlBytes; }

  bool AddScalar(const yaml_event_t& event, Node node) {
    const auto& scalar = event.data.scalar;
    Document& value = node.value;
    value.text.assign(reinterpret_cast<const char*>(scalar.value), scalar.length);
    // A block starts below its sign.
    if (scalar.style == YAML_LITERAL_SCALAR_STYLE || scalar.style == YAML_FOLDED_SCALAR_STYLE)
      ++value.line;
    if (scalar.style == YAML_PLAIN_SCALAR_STYLE &&
        (value.text.empty() || value.text == "~" || value.text == "null")) {
      value = {.line = value.line};
    }
    node.bytes += value.text.size();
    return Spend(node.bytes) && Add(std::move(node), YamlText(scalar.anchor));
  }

  bool Add(Node node, const std::string& anchor) {
    if (node.depth > kDeepestYaml || (!anchor.empty() && !Spend(node.bytes))) return false;
    if (!anchor.empty()) anchors_[anchor] = node;
    Open& parent = open_.back();
    parent.node.bytes += node.bytes;
    parent.node.depth = std::max(parent.node.depth, node.depth + 1);
    if (parent.is_table && !parent.key) {
      parent.key = std::move(node.value.text);
      return true;
    }
    node.value.key = std::exchange(parent.key, std::nullopt).value_or("");
    std::vector<Document>& items = parent.node.value.items;
    if (node.value.key != "<<") {
      items.push_back(std::move(node.value));
      return true;
    }
    // Of equal keys the last counts, so the table's own stay behind the merged ones.
    const auto merge = [&](const Document& table) {
      items.insert(items.begin(), table.items.begin(), table.items.end());
      return Spend(items.size() * sizeof(Document));
    };
    return node.value.At(0).key.empty() ? std::ranges::all_of(node.value.items, merge)
                                        : merge(node.value);
  }

  std::vector<Open> open_{1};
  std::map<std::string, Node> anchors_;
  size_t spent_ = 0;
};

}  // namespace

std::optional<Document> ParseYaml(std::string_view bytes) {
  const std::string text = ToValidUtf8(DecodeSavedText(bytes));
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) return std::nullopt;
  const absl::Cleanup end_parser = [&] { yaml_parser_delete(&parser); };
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()),
                               text.size());
  YamlReader reader;
  while (true) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) return std::nullopt;
    const absl::Cleanup end_event = [&] { yaml_event_delete(&event); };
    if (event.type == YAML_DOCUMENT_END_EVENT || event.type == YAML_STREAM_END_EVENT) break;
    if (!reader.Take(event)) return std::nullopt;
  }
  return std::move(reader).Result();
}

}  // namespace patchvet
