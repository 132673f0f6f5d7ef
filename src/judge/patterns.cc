#include "judge/patterns.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"

namespace patchvet {
namespace {

std::string PatternOf(const Trial& trial, std::string_view name) {
  name = Trim(name);
  if (!trial.runner.CanSelect()) return std::string(name);
  const Workbench& bench = trial.bench;
  const std::string_view path = name.substr(0, name.find("::"));
  const std::string rest(name.substr(path.size()));
  if (path.starts_with('/')) return NormalPath(path) + rest;

  // Ids start where the runner's settings are, which may be any folder above the project's.
  const PatchedTree patched(bench.base, trial.changes);
  for (std::string_view start = bench.project;; start = Parent(start)) {
    const std::string in_tree = NormalPath(JoinPath(start, path));
    if (bench.base.Mode(in_tree) || patched.Mode(in_tree)) {
      return JoinPath(bench.root, in_tree) + rest;
    }
    if (start.empty()) break;
  }
  // Or below it, where the command starts with `cd`.
  const std::string ending = '/' + NormalPath(path);
  const auto fits = [&](const std::string& file) { return file.ends_with(ending); };
  const auto below = PathsBelow(patched.Paths(), bench.project);
  if (std::ranges::count_if(below, fits) == 1) {
    return JoinPath(bench.root, *std::ranges::find_if(below, fits)) + rest;
  }
  return NormalPath(JoinPath(JoinPath(bench.root, bench.project), path)) + rest;
}

absl::Status NoSuchTest(std::string_view kind, std::string_view name, const Results& side) {
  std::vector<std::string_view> ids;
  std::string_view closest;
  for (const auto& [id, result] : side.tests()) {
    ids.push_back(id);
    if (closest.empty() && id.ends_with(fmt::format("::{}", name))) closest = id;
  }
  if (closest.empty()) closest = ClosestWord(name, ids);
  const std::string hint = !closest.empty() ? fmt::format("; did you mean `{}`?", closest)
                           : !ids.empty()   ? fmt::format("; ids look like `{}`", ids[0])
                                            : "";
  return InvalidArgument("the {} test `{}` does not exist, with or without the patch{}", kind, name,
                         hint);
}

}  // namespace

absl::StatusOr<Selection> ReadSelection(const Trial& trial) {
  const auto blank = [](const std::string& name) { return Trim(name).empty(); };
  if (std::ranges::any_of(trial.require, blank) || std::ranges::any_of(trial.select, blank)) {
    return InvalidArgument("the name of a required or selected test is empty");
  }
  if (!trial.select.empty() && !trial.runner.CanSelect()) {
    return InvalidArgument("`{}` runs as a single test, so nothing can be selected from it",
                           trial.runner.CommandLine());
  }
  Selection selection;
  for (const std::string& name : trial.select) selection.only.push_back(PatternOf(trial, name));
  for (const std::string& name : trial.require) {
    selection.required.push_back(PatternOf(trial, name));
  }
  return selection;
}

absl::Status CheckNamesExist(const Trial& trial, const Selection& selection,
                             const std::vector<const Results*>& sides) {
  const Results& patched = *sides.back();
  const auto check = [&](std::string_view kind, const std::vector<std::string>& names,
                         const std::vector<std::string>& patterns) {
    for (size_t i = 0; i < names.size(); ++i) {
      const auto fits = [&](const Results* side) { return side->HasAnyOf(patterns[i]); };
      // A file that does not load may well hold it.
      if (patched.ProblemFor(patterns[i]) == nullptr && std::ranges::none_of(sides, fits)) {
        return NoSuchTest(kind, names[i], patched);
      }
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(check("required", trial.require, selection.required));
  return check("selected", trial.select, selection.only);
}

}  // namespace patchvet
