#include <algorithm>

#include "base/finding.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "gates/built_in_gates.h"
#include "gates/file_kinds.h"
#include "gates/references/resolver.h"
#include "project/references.h"

namespace patchvet::references {
namespace {

constexpr std::string_view kRule = "broken-reference";
// So that a huge tree cannot hold up a verdict.
constexpr size_t kMostBytesSearched = 64 << 20;
constexpr size_t kMostUsersParsed = 300;

using Words = std::set<std::string, std::less<>>;

std::string KeyOf(const Use& use) {
  return fmt::format("{} {} {}", use.module, Join(use.members, " "),
                     use.call.Child("arguments").text());
}

// One patch, against its base.
class Comparison {
 public:
  Comparison(const GateInput& input, syntax::Parser& parser)
      : input_(input), base_(input.base, parser), patched_(input.patched, parser) {}

  absl::StatusOr<std::vector<v1::Finding>> Run() {
    Words paths;
    for (const ChangedFile& file : input_.files) {
      if (DialectOf(file.path) == nullptr) continue;
      if (file.before != nullptr) NoteLosses(file);
      if (file.after != nullptr && IsChecked(file.path)) paths.emplace(file.path);
    }
    if (!lost_.empty()) AddUsers(paths);
    for (const std::string& path : paths) Check(path);
    RETURN_IF_ERROR(base_.status());
    RETURN_IF_ERROR(patched_.status());
    return std::move(findings_);
  }

 private:
  // Tests are run, and the rest may lean on what is not there.
  bool IsChecked(std::string_view path) const {
    const std::string inner = RelativePath(path, input_.project);
    return (DialectOf(path)->has_unbuilt_tests || !IsTestFile(path, input_.project, input_.base)) &&
           !IsSampleMaterial(inner) && !IsGenerated(inner) && !IsInDependencyFolder(inner);
  }

  // The words by which other files name what the change takes away or alters.
  void NoteLosses(const ChangedFile& file) {
    const std::string path(file.path);
    const Module& before = base_.ModuleAt(path);
    if (file.after == nullptr) {
      lost_.emplace(BaseName(ModulePath(path)));
      // Where a folder is the module, it may outlast the file.
      if (ModulePath(path) == Parent(path)) lost_.insert(before.names.begin(), before.names.end());
      return;
    }
    const Module& after = patched_.ModuleAt(path);
    for (const std::string& name : before.names) {
      if (!after.is_open && !after.names.contains(name)) lost_.insert(name);
    }
    for (const auto& [name, function] : after.functions) {
      const auto old = before.functions.find(name);
      if (old != before.functions.end() && DialectOf(path)->misfit != nullptr &&
          old->second.Child("parameters").text() != function.Child("parameters").text()) {
        lost_.insert(name);
      }
    }
  }

  bool NamesALoss(std::string_view text) const {
    return std::ranges::any_of(lost_, [&](const auto& word) { return Contains(text, word); });
  }

  void AddUsers(Words& paths) const {
    size_t searched = 0;
    for (const std::string& path : input_.patched.Paths()) {
      if (searched > kMostBytesSearched || paths.size() >= kMostUsersParsed) return;
      if (DialectOf(path) == nullptr || !IsChecked(path)) continue;
      const std::string text = ContentOf(input_.patched, path);
      searched += text.size() * (1 + lost_.size() / 8);
      if (NamesALoss(text)) paths.insert(path);
    }
  }

  void Check(const std::string& path) {
    const Module& before = base_.ModuleAt(path);
    std::map<std::string, const Use*> old_uses;
    for (const Use& use : before.uses) old_uses.emplace(KeyOf(use), &use);
    Words reported;
    for (const Use& use : patched_.ModuleAt(path).uses) {
      if (use.may_be_global) {
        const std::string& name = use.members.front();
        if (before.functions.contains(name) && reported.insert(name).second) {
          Report(path, use, fmt::format("`{}` is not defined", name));
        }
        continue;
      }
      const auto old = old_uses.find(KeyOf(use));
      const bool is_old = old != old_uses.end();
      if (is_old && !NamesALoss(use.module + ' ' + Join(use.members, " "))) continue;
      Resolution now = patched_.Resolve(path, use);
      if (now.fault.empty() && (now.is_known || !is_old)) continue;
      const Resolution then = is_old ? base_.Resolve(path, *old->second) : Resolution();
      if (!now.is_known && then.is_known && use.members.empty()) {
        now.fault = fmt::format("`{}` is no longer in the project", use.module);
      }
      if (now.fault.empty() || !then.fault.empty() || WasAtFault(path, use, now.fault)) continue;
      if (reported.insert(now.fault).second) Report(path, use, now.fault);
    }
  }

  // Such as a name that a framework supplies, and that the file uses once more.
  bool WasAtFault(const std::string& path, const Use& like, const std::string& fault) {
    return std::ranges::any_of(base_.ModuleAt(path).uses, [&](const Use& old) {
      return old.module == like.module && old.members.empty() == like.members.empty() &&
             (like.members.empty() || old.members.front() == like.members.front()) &&
             base_.Resolve(path, old).fault == fault;
    });
  }

  void Report(const std::string& path, const Use& use, std::string_view fault) {
    const std::string text = ContentOf(input_.patched, path);
    findings_.push_back(
        MakeFinding({.rule = kRule,
                     .severity = v1::Severity::REVIEW,
                     .failure = v1::Failure::LINT,
                     .path = path,
                     .line = use.line,
                     .message = fmt::format(
                         "With this patch, {}. That fails once this line is reached, whether "
                         "or not a test reaches it. Mend this use, or what it names.",
                         fault),
                     .source_line = use.line == 0 ? "" : syntax::SourceText(text).Line(use.line)}));
  }

  const GateInput& input_;
  Resolver base_;
  Resolver patched_;
  Words lost_;
  std::vector<v1::Finding> findings_;
};

class ReferenceGate final : public Gate {
 public:
  std::string_view Name() const override { return "references"; }

  absl::StatusOr<std::vector<v1::Finding>> Check(const GateInput& input) override {
    return Comparison(input, *parser_).Run();
  }

 private:
  std::shared_ptr<syntax::Parser> parser_ = syntax::Parser::Shared();
};

}  // namespace
}  // namespace patchvet::references

namespace patchvet {

std::unique_ptr<Gate> MakeReferenceGate() { return std::make_unique<references::ReferenceGate>(); }

std::vector<std::string> ReferenceRuleNames(const v1::Settings& /*settings*/) {
  return {std::string(references::kRule)};
}

}  // namespace patchvet
