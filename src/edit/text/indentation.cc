#include "edit/text/indentation.h"

#include <algorithm>
#include <vector>

#include "edit/text/line.h"

namespace patchvet::edit {

std::optional<Reindent> Reindent::Explaining(std::span<const IndentPair> pairs) {
  if (pairs.empty()) return std::nullopt;
  std::vector<Reindent> rules;
  const auto [in_edit, in_file] = pairs.front();
  if (in_file.ends_with(in_edit)) {
    rules.emplace_back().added_ = in_file.substr(0, in_file.size() - in_edit.size());
  } else if (in_edit.ends_with(in_file)) {
    rules.emplace_back().dropped_ = in_edit.substr(0, in_edit.size() - in_file.size());
  }
  for (const std::string_view spaces : {"    ", "  ", "        "}) {
    for (const IndentPair level : {IndentPair{spaces, "\t"}, IndentPair{"\t", spaces}}) {
      Reindent& rule = rules.emplace_back();
      rule.level_in_edit_ = level.in_edit;
      rule.level_in_file_ = level.in_file;
    }
  }
  for (const Reindent& rule : rules) {
    const auto holds = [&](const IndentPair& pair) {
      return rule.Apply(pair.in_edit) == pair.in_file;
    };
    if (std::ranges::all_of(pairs, holds)) return rule;
  }
  return std::nullopt;
}

std::optional<std::string> Reindent::Apply(std::string_view line) const {
  if (!Consume(line, dropped_)) return std::nullopt;
  std::string result(added_);
  while (!level_in_edit_.empty() && Consume(line, level_in_edit_)) result += level_in_file_;
  return result.append(line);
}

}  // namespace patchvet::edit
