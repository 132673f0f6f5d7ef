#include "judge/patterns.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"

namespace patchvet {
namespace {

// Where ids are not paths, a name is taken as one only if the tree has it.
std::string PathOrName(const Trial& trial, std::string_view name) {
  const TestEnvironment& environment = trial.environment;
  std::string_view path = name.substr(0, name.find("::"));
  const std::string rest(name.substr(path.size()));
  if (rest.empty() && path.ends_with("/...")) path.remove_suffix(4);
  const PatchedTree patched(environment.base, trial.changes);
  for (const std::string& start :
       {JoinPath(environment.root, environment.project), environment.root}) {
    const std::string whole =
        NormalPath(path.starts_with('/') ? std::string(path) : JoinPath(start, path));
    if (!IsWithin(whole, environment.root)) continue;
    const std::string in_tree = RelativePath(whole, environment.root);
    const auto mode =
        environment.base.Mode(in_tree) ? environment.base.Mode(in_tree) : patched.Mode(in_tree);
    // `tests::adds` is a module's path, though there is a folder `tests`.
    if (mode && (rest.empty() || mode != FileMode::kFolder)) return whole + rest;
  }
  return std::string(name);
}

std::string PatternOf(const Trial& trial, std::string_view name) {
  name = Trim(name);
  if (name == trial.runner.CommandLine()) return std::string(name);
  if (!trial.runner.CanSelect() || !trial.runner.IdsArePaths()) return PathOrName(trial, name);
  const TestEnvironment& environment = trial.environment;
  const std::string_view path = name.substr(0, name.find("::"));
  const std::string rest(name.substr(path.size()));
  if (path.starts_with('/')) return NormalPath(path) + rest;

  // Ids start where the runner's settings are, which may be any folder above the project's.
  const PatchedTree patched(environment.base, trial.changes);
  for (std::string_view start = environment.project;; start = Parent(start)) {
    const std::string in_tree = NormalPath(JoinPath(start, path));
    if (environment.base.Mode(in_tree) || patched.Mode(in_tree)) {
      return JoinPath(environment.root, in_tree) + rest;
    }
    if (start.empty()) break;
  }
  // Or below it, where the command starts with `cd`.
  const std::string ending = '/' + NormalPath(path);
  const auto fits = [&](const std::string& file) { return file.ends_with(ending); };
  const auto below = PathsBelow(patched.Paths(), environment.project);
  if (std::ranges::count_if(below, fits) == 1) {
    return JoinPath(environment.root, *std::ranges::find_if(below, fits)) + rest;
  }
  return NormalPath(JoinPath(JoinPath(environment.root, environment.project), path)) + rest;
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

absl::StatusOr<NamedTests> ReadNames(const Trial& trial) {
  const auto blank = [](const std::string& name) { return Trim(name).empty(); };
  for (const auto* names : {&trial.require, &trial.select, &trial.may_change}) {
    if (std::ranges::any_of(*names, blank)) return InvalidArgument("the name of a test is empty");
  }
  if (!trial.select.empty() && !trial.runner.CanSelect()) {
    return InvalidArgument("`{}` cannot run part of its tests, so nothing can be selected from it",
                           trial.runner.CommandLine());
  }
  const auto patterns = [&](std::vector<std::string> names) {
    for (std::string& name : names) name = PatternOf(trial, name);
    return names;
  };
  return NamedTests{{.only = patterns(trial.select), .required = patterns(trial.require)},
                    patterns(trial.may_change)};
}

absl::Status CheckNamesExist(const Trial& trial, const NamedTests& named,
                             const std::vector<const Results*>& sides) {
  if (!trial.names_must_exist) return absl::OkStatus();
  const Results& patched = *sides.back();
  const auto check = [&](std::string_view kind, const std::vector<std::string>& names,
                         const std::vector<std::string>& patterns) {
    for (size_t i = 0; i < names.size(); ++i) {
      const auto fits = [&](const Results* side) { return side->HasAnyOf(patterns[i]); };
      // A file that does not load may well hold it.
      const auto may_hold = [&](const Results* side) {
        return (side == &patched || kind == "changeable") && side->ProblemFor(patterns[i]);
      };
      if (std::ranges::none_of(sides, fits) && std::ranges::none_of(sides, may_hold)) {
        return NoSuchTest(kind, names[i], patched);
      }
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(check("required", trial.require, named.selection.required));
  RETURN_IF_ERROR(check("changeable", trial.may_change, named.may_change));
  return check("selected", trial.select, named.selection.only);
}

}  // namespace patchvet
