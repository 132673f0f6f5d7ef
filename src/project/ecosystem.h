// All that Patchvet knows of one ecosystem. Each has a folder of its own in src/ecosystems, and no
// code outside that folder names it.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace patchvet {

namespace syntax {
struct Language;
}
struct ErrorConventions;
struct EvalSupport;
struct FileConventions;
struct Linter;
struct PackageIndex;
struct PackageManager;
struct Planner;
struct RunnerKind;
struct ToolchainKind;

// Gives data that lives as long as the program. Null for a part that an ecosystem lacks.
template <typename T>
using Part = std::span<const T> (*)();

struct Ecosystem {
  // Also its folder. Each file of `hooks/` there is shown to every run, and
  // `rules/LANGUAGE/RULE.scm` is a built-in rule.
  std::string_view name;
  Part<syntax::Language> languages = nullptr;
  const FileConventions& (*files)() = nullptr;
  Part<PackageIndex> indexes = nullptr;
  Part<Linter> linters = nullptr;
  Part<ToolchainKind> toolchains = nullptr;
  Part<PackageManager> managers = nullptr;
  Part<RunnerKind> runners = nullptr;
  Part<ErrorConventions> errors = nullptr;
  Part<EvalSupport> evaluation = nullptr;
  Part<Planner> planners = nullptr;
};

// Defined in ecosystems/all.cc, which is the only list of them.
std::span<const Ecosystem> Ecosystems();

// One part of every ecosystem, as in `AllOf<&Ecosystem::linters>()`.
template <auto kPart>
const auto& AllOf() {
  static const auto* const kAll = [] {
    auto* all = new std::vector<decltype((Ecosystem().*kPart)().data())>;
    for (const Ecosystem& ecosystem : Ecosystems()) {
      if (ecosystem.*kPart == nullptr) continue;
      for (const auto& item : (ecosystem.*kPart)()) all->push_back(&item);
    }
    return all;
  }();
  return *kAll;
}

}  // namespace patchvet
