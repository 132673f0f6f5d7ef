#include "toolchain/tool_needs.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/document.h"
#include "base/status.h"
#include "base/text.h"
#include "base/tree_lookups.h"

namespace patchvet {
namespace {

// The words of each line that has any, without comments.
std::vector<std::vector<std::string>> WordsByLine(const std::string& text) {
  static const LazyRE2 kWord = {R"((\S+))", RE2::Latin1};
  std::vector<std::vector<std::string>> lines;
  for (const std::string_view line : Lines(text)) {
    re2::StringPiece rest(line.substr(0, line.find('#')));
    std::vector<std::string> words;
    for (std::string word; RE2::FindAndConsume(&rest, *kWord, &word);) words.push_back(word);
    if (!words.empty()) lines.push_back(std::move(words));
  }
  return lines;
}

// Those of the version managers' files in `folder`, as they are written.
ToolRequests PinsIn(const FileTree& tree, std::string_view folder, const Tool& tool) {
  ToolRequests pins;
  const auto read = [&](std::string_view name) {
    return DecodeSavedText(ContentOf(tree, JoinPath(folder, name)));
  };
  const auto add = [&](std::string_view name, const std::string& pin) {
    if (!pin.empty()) pins.push_back({.pin = pin, .source = std::string(name)});
  };
  for (const std::string_view name : tool.pin_files) {
    if (const auto lines = WordsByLine(read(name)); !lines.empty()) add(name, lines[0][0]);
  }
  for (const char* name : {"mise.toml", ".mise.toml", ".config/mise.toml", ".mise/config.toml"}) {
    const std::string text = read(name);
    const Document file = text.empty() ? Document() : ParseToml(text).value_or(Document());
    for (const std::string_view key : tool.names) {
      const Document& entry = file["tools"][key];
      add(name, entry["version"].present ? entry["version"].text
                : entry.items.empty()    ? entry.text
                                         : entry.At(0).text);
    }
  }
  for (const std::vector<std::string>& words : WordsByLine(read(".tool-versions"))) {
    if (words.size() > 1 && std::ranges::count(tool.names, words[0]) > 0)
      add(".tool-versions", words[1]);
  }
  return pins;
}

// The nearest folder's come first.
ToolRequests PinsOf(const FileTree& tree, std::string_view folder, const Tool& tool) {
  ToolRequests pins;
  for (;; folder = Parent(folder)) {
    for (ToolRequest& request : PinsIn(tree, folder, tool)) {
      std::string& pin = request.pin;
      pin = tool.read_pin != nullptr
                ? tool.read_pin(pin)
                : pin.substr(std::min(pin.find_first_of("0123456789"), pin.size()));
      pins.push_back(std::move(request));
    }
    if (folder.empty()) return pins;
  }
}

bool IsNameOf(const ToolNeed& need, std::string_view name) {
  return need.tool.program == name || std::ranges::count(need.tool.names, name) > 0 ||
         std::ranges::count(need.tool.companions, name) > 0;
}

bool IsProgramName(const std::string& name) {
  static const LazyRE2 kName = {R"(\w[\w.+-]*)"};
  return RE2::FullMatch(name, *kName);
}

}  // namespace

void ToolNeed::Narrow(const ToolRequest& request) {
  static const LazyRE2 kChannel = {R"([a-z]{2,20}(-\d{4}-\d\d-\d\d)?)"};
  const auto described = [&](const std::string& versions) {
    constexpr size_t kLongest = 80;
    return fmt::format("`{}` ({})", Abbreviate(versions, kLongest), request.source);
  };
  const VersionRange narrower = range & VersionRange::Parse(request.range);
  if (!narrower.empty() && narrower != range) {
    range = narrower;
    range_text = described(request.range);
  }
  if (request.pin.empty() || !pin_text.empty()) return;
  const VersionRange wished = VersionRange::Parse(request.pin);
  if (RE2::FullMatch(request.pin, *kChannel)) {
    channel = request.pin;
  } else if (wished.IsAny() || (wished & range).empty()) {
    return;
  } else {
    pin = wished & range;
  }
  pin_text = described(request.pin);
}

std::vector<ToolNeed> ToolNeedsOf(const FileTree& tree, const std::string& folder,
                                  const ToolRequests& requests, const ToolRequests& overrides) {
  std::vector<ToolNeed> needs;
  for (const Ecosystem& ecosystem : Ecosystems()) {
    if (ecosystem.toolchains == nullptr) continue;
    for (const ToolchainKind& kind : ecosystem.toolchains()) {
      for (const Tool& tool : kind.tools) needs.push_back({tool, &kind, &ecosystem});
    }
  }
  for (const ToolRequests* list : {&requests, &overrides}) {
    for (const ToolRequest& request : *list) {
      const auto found = std::ranges::find_if(
          needs, [&](const ToolNeed& need) { return IsNameOf(need, request.program); });
      if (found != needs.end()) {
        found->is_requested = true;
      } else if (IsProgramName(request.program)) {
        needs.push_back({.tool = {.program = request.program, .package = request.package},
                         .is_requested = true});
      }
    }
  }
  for (ToolNeed& need : needs) {
    const auto is_mark = [&](std::string_view name) {
      return FolderHolding(tree, folder, name).has_value();
    };
    if (!need.is_requested && std::ranges::none_of(need.tool.marks, is_mark)) continue;
    ToolRequests all = PinsOf(tree, folder, need.tool);
    if (need.tool.requests != nullptr)
      std::ranges::move(need.tool.requests(tree, folder), std::back_inserter(all));
    for (const ToolRequest& request : requests) {
      if (IsNameOf(need, request.program)) all.push_back(request);
    }
    for (const ToolRequest& request : overrides) {
      if (IsNameOf(need, request.program) && !request.range.empty()) all = {request};
    }
    for (const ToolRequest& one : all) need.Narrow({.range = one.range, .source = one.source});
    for (const ToolRequest& one : all) need.Narrow({.pin = one.pin, .source = one.source});
  }
  std::erase_if(needs, [](const ToolNeed& need) {
    return !need.is_requested && need.range_text.empty() && need.pin_text.empty();
  });
  return needs;
}

}  // namespace patchvet
