#include "snapshot/attributes.h"

#include <sys/stat.h>

#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "snapshot/git_folder.h"

namespace patchvet {

const std::vector<Attributes::Rule>& Attributes::RulesOf(std::string_view folder) {
  static const LazyRE2 kGlob = {R"re(\s*(?:"([^"]*)"|([^\s#]\S*)))re"};
  static const LazyRE2 kAttribute = {R"(\s+([-!]?)([^\s=]+)=?(\S*))"};
  constexpr size_t kMostRules = 2000;
  if (const auto known = rules_.find(folder); known != rules_.end()) return known->second;
  std::vector<Rule>& rules = rules_[std::string(folder)];
  const File file = tree_.Read(JoinPath(folder, ".gitattributes")).value_or(File());
  const std::string text = file.mode == FileMode::kSymlink ? "" : DecodeSavedText(file.content);
  for (const std::string_view line : Lines(text)) {
    re2::StringPiece rest(line.data(), line.size());
    std::string quoted;
    Rule rule;
    if (rules.size() == kMostRules || !RE2::Consume(&rest, *kGlob, &quoted, &rule.glob)) continue;
    rule.glob += quoted;
    for (std::string sign, name, value; RE2::Consume(&rest, *kAttribute, &sign, &name, &value);) {
      if (const auto macro = macros_.find(name); macro != macros_.end() && sign.empty()) {
        for (const auto& [each, its] : macro->second.values) rule.values[each] = its;
      } else if (name == "text" || name == "eol" || name == "filter") {
        rule.values[name] = sign == "!"     ? ""
                            : sign == "-"   ? "unset"
                            : value.empty() ? "set"
                                            : value;
      }
    }
    if (std::string_view name = rule.glob; ConsumePrefix(name, "[attr]")) {
      if (folder.empty()) macros_[std::string(name)] = rule;
    } else if (!rule.values.empty()) {
      rules.push_back(std::move(rule));
    }
  }
  return rules;
}

Attributes::Conversion Attributes::Of(std::string_view path) {
  std::map<std::string_view, std::string_view> values;
  // From the root down, since the last rule that matches wins.
  for (size_t end = 0; end != path.npos; end = path.find('/', end + 1)) {
    for (const Rule& rule : RulesOf(path.substr(0, end))) {
      if (!GlobMatchesWhole(rule.glob, path.substr(end == 0 ? 0 : end + 1))) continue;
      for (const auto& [name, value] : rule.values) values[name] = value;
    }
  }
  if (values["filter"] == "lfs") return Conversion::kLfs;
  if (values["eol"] != "crlf" || values["text"] == "unset") return Conversion::kNone;
  return values["text"] == "auto" ? Conversion::kCrlfIfText : Conversion::kCrlf;
}

std::string LfsObject(const std::string& git_folder, std::string_view pointer) {
  static const LazyRE2 kPointer = {R"(version \S+\noid sha256:([0-9a-f]{64})\nsize (\d+)\n)"};
  constexpr off_t kLargest = 256 << 20;
  std::string id;
  off_t size = 0;
  if (git_folder.empty() ||
      !RE2::FullMatch({pointer.data(), pointer.size()}, *kPointer, &id, &size) || size > kLargest) {
    return "";
  }
  std::string path = fmt::format("{}/lfs/objects/{}/{}/{}", CommonFolderOf(git_folder),
                                 id.substr(0, 2), id.substr(2, 2), id);
  struct stat info{};
  return lstat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode) && info.st_size == size ? path
                                                                                          : "";
}

std::optional<File> CheckedOut(const File& stored, Attributes::Conversion conversion,
                               const std::string& git_folder) {
  using enum Attributes::Conversion;
  if (conversion == kNone || stored.mode == FileMode::kSymlink) return std::nullopt;
  if (conversion == kLfs) {
    absl::StatusOr<std::string> content = ReadFile(LfsObject(git_folder, stored.content));
    return content.ok() ? std::optional(File{stored.mode, *std::move(content)}) : std::nullopt;
  }
  if (conversion == kCrlfIfText &&
      stored.content.find_first_of("\r\0", 0, 2) != std::string::npos) {
    return std::nullopt;
  }
  File file{stored.mode, absl::StrReplaceAll(stored.content, {{"\r\n", "\r\n"}, {"\n", "\r\n"}})};
  return file != stored ? std::optional(std::move(file)) : std::nullopt;
}

}  // namespace patchvet
