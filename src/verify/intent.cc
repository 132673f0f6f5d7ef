#include "verify/intent.h"

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <vector>

#include "base/finding.h"
#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "gates/analysis/analysis.h"
#include "gates/file_kinds.h"
#include "project/classifier.h"
#include "runners/test_runner.h"

namespace patchvet {
namespace {

// In the order of Intent.
constexpr std::array<std::string_view, 5> kNames = {"bug-fix", "feature", "refactor", "tests",
                                                    "chore"};
constexpr size_t kMostFindings = 10;

// Documents, manifests and the settings of tools.
bool IsAboutTheProject(std::string_view path) {
  const std::string_view name = BaseName(path);
  if (IsProse(path) || IsGenerated(path) || path.starts_with('.') || name.starts_with('.'))
    return true;
  if (Parent(path).empty() && IsTooling(path)) return true;
  return IsProjectSettings(path) || name == "patchvet.toml";
}

class IntentRules {
 public:
  IntentRules(const IntentInput& input, v1::Verdict& verdict) : input_(input), verdict_(verdict) {
    const PatchedTree patched(input.base, input.changes);
    Classifier kinds(input.base, patched, input.project);
    for (const FileChange& change : input.changes) Sort(change, kinds.KindOf(change.path));
  }

  void Run() {
    const Intent intent = input_.stated.value_or(Inferred());
    v1::Analysis& analysis = *verdict_.mutable_analysis();
    analysis.set_intent(std::string(kNames.at(static_cast<size_t>(intent))));
    analysis.set_intent_stated(input_.stated.has_value());
    if (intent == Intent::kBugFix || intent == Intent::kFeature) AskForProof(intent);
    if (intent == Intent::kRefactor) AskForSameBehaviour();
    if (intent == Intent::kTests) AskForSameSource();
  }

 private:
  void Sort(const FileChange& change, FileKind kind) {
    const std::string path = RelativePath(change.path, input_.project);
    const FileRole role =
        input_.runner != nullptr ? input_.runner->RoleOf(change, input_.base) : FileRole::kSource;
    may_change_more_source_ |=
        kind == FileKind::kTestByName && role != FileRole::kTests && change.before;
    if (role == FileRole::kTests || kind != FileKind::kSource || ChangesOnlyInlineTests(change)) {
      test_files_.insert(change.path);
    } else if (role != FileRole::kSettings && !IsAboutTheProject(path) && !IsBenchmark(path)) {
      source_files_.insert(change.path);
    }
  }

  size_t CountInSource(const google::protobuf::RepeatedPtrField<v1::Definition>& definitions,
                       bool only_public = false) const {
    return std::ranges::count_if(definitions, [&](const v1::Definition& definition) {
      return source_files_.contains(definition.path()) &&
             !definition.name().starts_with("tests.") && (definition.is_public() || !only_public);
    });
  }

  Intent Inferred() const {
    if (source_files_.empty()) return test_files_.empty() ? Intent::kChore : Intent::kTests;
    const v1::Analysis& analysis = verdict_.analysis();
    if (!OldTestsFixed().empty()) return Intent::kBugFix;
    if (CountInSource(analysis.added(), true) > CountInSource(analysis.removed(), true)) {
      return Intent::kFeature;
    }
    const bool rearranges = CountInSource(analysis.added()) + CountInSource(analysis.removed()) > 0;
    return rearranges && !IsProven() ? Intent::kRefactor : Intent::kBugFix;
  }

  bool IsProven() const { return verdict_.evidence() == v1::Evidence::PROVEN; }

  bool IsRejected() const {
    return std::ranges::count(verdict_.findings(), v1::Severity::ERROR, &v1::Finding::severity) > 0;
  }

  std::vector<std::string_view> OldTestsFixed() const {
    const v1::Tests& tests = verdict_.tests();
    std::vector<std::string_view> fixed;
    for (const std::string& id : tests.fixed()) {
      if (!std::binary_search(tests.added().begin(), tests.added().end(), id)) fixed.push_back(id);
    }
    return fixed;
  }

  void AskForProof(Intent intent) {
    // A patch with other faults cannot be proven until they are mended.
    if (IsProven() || IsRejected()) return;
    const std::string_view what = intent == Intent::kBugFix ? "bug fix" : "feature";
    if (input_.runner != nullptr) {
      Report(fmt::format("No test fails without this {0} and passes with it. Add a test that "
                         "shows the {0}, or change the code so that a failing test passes.",
                         what),
             "", 0, may_change_more_source_ ? v1::Severity::REVIEW : v1::Severity::ERROR);
    } else if (input_.stated) {
      Report(fmt::format("Only `verify` can prove a {}: no tests were run.", what), "", 0,
             v1::Severity::NOTE);
    }
  }

  void AskForSameBehaviour() {
    if (!IsRejected()) AskForSameResults();
    for (const v1::Definition& changed : verdict_.analysis().signatures_changed()) {
      if (test_files_.contains(changed.path())) continue;
      if (changed.signature().empty()) {
        Report(fmt::format("A refactor keeps what is public, but `{}` is gone. Restore `{}`.",
                           changed.name(), changed.base_signature()),
               changed.path());
      } else if (!changed.is_public()) {
        Report(
            fmt::format("A refactor keeps what is public. Make `{}` public again.", changed.name()),
            changed.path(), changed.line());
      } else {
        Report(fmt::format("A refactor keeps public signatures. Restore `{}`.",
                           changed.base_signature()),
               changed.path(), changed.line());
      }
    }
  }

  void AskForSameResults() {
    std::vector<std::string_view> changed = OldTestsFixed();
    changed.insert(changed.end(), verdict_.tests().broken().begin(),
                   verdict_.tests().broken().end());
    // A test of a new helper fails on the base for want of the helper.
    const bool shows_change = IsProven() && CountInSource(verdict_.analysis().added()) == 0;
    if (changed.empty() && !shows_change) return;
    const size_t count = std::max<size_t>(changed.size(), 1);
    // They are not named, since they may be hidden.
    Report(
        fmt::format("A refactor changes no test's result, but this patch changes that of {} "
                    "test{}. Keep the behaviour as it is, faults included.",
                    count, count == 1 ? "" : "s"));
  }

  void AskForSameSource() {
    for (const std::string_view path : source_files_) {
      Report("A patch of tests changes no source. Leave this file as it is.", path);
    }
  }

  void Report(std::string_view message, std::string_view path = "", uint32_t line = 0,
              v1::Severity::Value if_stated = v1::Severity::ERROR) {
    if (++findings_ > kMostFindings) return;
    *verdict_.add_findings() =
        MakeFinding({.rule = "intent",
                     .severity = input_.stated ? if_stated : v1::Severity::NOTE,
                     .failure = v1::Failure::UNPROVEN,
                     .path = path,
                     .line = line,
                     .message = message});
  }

  const IntentInput& input_;
  v1::Verdict& verdict_;
  std::set<std::string_view> test_files_;
  std::set<std::string_view> source_files_;
  // A file that counts as a test by its name alone may hold the fix, which then no run can prove.
  bool may_change_more_source_ = false;
  size_t findings_ = 0;
};

}  // namespace

absl::StatusOr<std::optional<Intent>> ReadIntent(std::string_view word) {
  if (word.empty()) return std::nullopt;
  std::string name = AsciiLower(Trim(word));
  std::ranges::replace(name, '_', '-');
  const auto* found = std::ranges::find(kNames, name == "bugfix" ? "bug-fix" : name);
  if (found != kNames.end()) return static_cast<Intent>(found - kNames.begin());
  return InvalidArgument("unknown intent `{}`; it must be one of {}", Abbreviate(word, 80),
                         Join(kNames, ", "));
}

void HoldToIntent(const IntentInput& input, v1::Verdict& verdict) {
  IntentRules(input, verdict).Run();
}

}  // namespace patchvet
