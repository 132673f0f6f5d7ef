#include "judge/execution.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "evidence/changed_code.h"
#include "evidence/special_cases.h"
#include "judge/changed_calls.h"
#include "judge/failures.h"
#include "project/file_conventions.h"
#include "project/test_names.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"

namespace patchvet {
namespace {

using evidence::ChangedCode;
using evidence::Site;
using syntax::Node;

// Where a test goes to pass the check on `line`. A statement that can only fail, or that handles an
// error, is not for a passing test to reach: there the check is the condition around it.
std::optional<Site> SiteOfCheck(const syntax::Tree& tree, uint32_t line) {
  static const LazyRE2 kOnlyFails = {
      R"(^(raise|throw|panic)\b|^assert(\.ok)?[ (]([Ff]alse|0)\b|^expect\((true|false)\)|)"
      R"(^(return |await )?([\w.]+\.)?([Ff]ail\w*|Fatalf?|Errorf?|Logf?|reject|done|unreachable)\()"};
  std::optional<Site> site = evidence::SiteOnLine(tree, line);
  if (!site || (!RE2::PartialMatch(site->node.text(), *kOnlyFails) &&
                !site->node.Enclosing("except_clause catch_clause"))) {
    return site;
  }
  Node around;
  for (Node node = site->node.parent();
       node && !syntax::IsFunction(node) && !node.Is(&syntax::Kinds::loops) &&
       !node.Is("while_statement");
       node = node.parent()) {
    if (node.kind().ends_with("_statement")) around = node;
  }
  return around ? evidence::FirstSite(around) : std::nullopt;
}

// Whether a test that runs to its end must have come to `check`.
bool IsUnconditional(Node check) {
  static const LazyRE2 kLeaves = {R"(\b(return|yield|goto)\b)"};
  const Node test = syntax::EnclosingFunction(check);
  if (!test || check.parent() != test.Child("body") ||
      RE2::PartialMatch(test.text().substr(0, check.start() - test.start()), *kLeaves)) {
    return false;
  }
  // Only the runner may stand between the file and the test.
  size_t calls = 0;
  for (Node node = test.parent(); node; node = node.parent()) {
    if (syntax::IsFunction(node) || Contains(node.kind(), "decorat")) return false;
    calls += syntax::IsCall(node) ? 1 : 0;
  }
  return calls <= 1;
}

// Without a new import, member or call, a patch cannot reach into the runner.
bool ReachesFurther(const evidence::Source& source) {
  const auto name_of = [](Node node) -> std::string_view {
    if (syntax::IsCall(node)) return syntax::Callee(node).name.text();
    return node.Is(&syntax::Kinds::members) || Contains(node.kind(), "import") ? node.text() : "";
  };
  std::set<std::string_view> old = {""};
  for (const Node node : (source.before ? source.before->root() : Node()).Subtree())
    old.insert(name_of(node));
  return std::ranges::any_of(source.tree->root().Subtree(),
                             [&](Node node) { return !old.contains(name_of(node)); });
}

class Execution {
 public:
  Execution(Suite& suite, const Record& record, v1::Verdict& verdict)
      : suite_(suite), record_(record), verdict_(verdict), notes_(verdict) {}

  absl::Status Check() {
    RETURN_IF_ERROR(FindChangedCode());
    ProbeChecks();
    const bool has_fixes = !verdict_.tests().fixed().empty();
    const bool compares_calls =
        trial_.evidence.same_results ||
        (has_fixes &&
         (trial_.evidence.all_calls || std::ranges::any_of(sources_.read, evidence::AddsALiteral)));
    for (size_t i = 0; compares_calls && i < changed_.size(); ++i) {
      if (!changed_[i].name.empty()) probes_.Watch(changed_[i].source->path, changed_[i].node, i);
    }
    // A test whose result the change decides has executed it.
    const bool is_settled = !verdict_.tests().proving().empty() && changed_.size() == 1 &&
                            sources_.read.size() == record_.patch.source.size();
    if (is_settled) executed_ = {0};
    if (is_settled && checks_.empty() && !compares_calls) return ListFunctions();

    // Each round runs only if the ones before it have left some code unexecuted.
    const std::array<Ids, 3> rounds = Rounds();
    for (const Ids& tests : rounds) {
      if (tests.empty() || probes_.empty()) continue;
      // A test is fixed as the base has it.
      const bool is_fixed = &tests == rounds.data();
      const Suite::Run run = RunOf(tests, is_fixed ? record_.patch.source : trial_.changes);
      ASSIGN_OR_RETURN(const evidence::ProbedRun probed, Run(run, tests));
      if (is_fixed && is_measured_) NoteChecks(probed);
      if (is_fixed || trial_.evidence.same_results) {
        RETURN_IF_ERROR(CompareCalls(suite_, run, changed_, probed.calls, verdict_));
      }
      const auto is_executed = [&](const auto& code) { return executed_.contains(code.first); };
      if (!is_measured_ || !trial_.runner.CanSelect() ||
          std::ranges::all_of(probe_of_code_, is_executed)) {
        break;
      }
    }
    return ListFunctions();
  }

 private:
  struct ProbedCheck {
    std::string test;
    const v1::Frame* place;
    size_t probe;
  };

  absl::Status FindChangedCode() {
    const TestEnvironment& environment = trial_.environment;
    const PatchedTree patched(environment.base, trial_.changes);
    Classifier kinds(environment.base, patched, environment.project);
    std::set<std::string> families;
    for (const auto& [id, result] : results_.tests())
      families.emplace(FamilyOf(results_.FileOf(id)));
    const auto needs_a_test = [&](const FileChange& change) {
      const std::string& path = change.path;
      return FindChange(record_.patch.source, path) != nullptr && !IsProjectSettings(path) &&
             (trial_.share.owns(path) || families.contains(std::string(FamilyOf(path)))) &&
             evidence::IsSource(environment, trial_.runner, kinds, change) &&
             (!IsTooling(RelativePath(path, environment.project)) || kinds.IsImported(path) ||
              kinds.IsNamedByTests(path));
    };
    ASSIGN_OR_RETURN(sources_, evidence::ReadSources(trial_.changes, needs_a_test, *parser_));
    changed_ = evidence::FindChangedCode(sources_.read);
    for (size_t i = 0; i < changed_.size(); ++i) {
      const ChangedCode& code = changed_[i];
      if (const auto site =
              evidence::FirstSite(code.name.empty() ? code.source->tree->root() : code.node)) {
        probe_of_code_[i] = probes_.Mark(code.source->path, *site);
      }
    }
    return absl::OkStatus();
  }

  void ProbeChecks() {
    const bool is_confined = sources_.read.size() == record_.patch.source.size() &&
                             std::ranges::none_of(sources_.read, ReachesFurther);
    for (const std::string& id : verdict_.tests().fixed()) {
      const std::string file = record_.FileOf(id);
      const auto frames = record_.base.Find(id)->frames() | std::views::reverse;
      const auto place = std::ranges::find(frames, file, &v1::Frame::path);
      if (place == frames.end() || IsDeath(*record_.base.Find(id)) || record_.MayChange(id) ||
          FindChange(record_.patch.source, file) != nullptr) {
        continue;
      }
      const auto [entry, is_new] = test_files_.try_emplace(file);
      if (is_new) entry->second = ParseTestFile(file);
      if (entry->second == nullptr) continue;
      const std::optional<Site> site = SiteOfCheck(*entry->second, place->line());
      const bool is_outermost = &*place == &frames.back();
      if (site && !(is_confined && is_outermost && IsUnconditional(site->node))) {
        checks_.push_back({id, &*place, probes_.Mark(file, *site)});
      }
    }
  }

  // As the base has it. Null if it can take no probes.
  std::shared_ptr<const syntax::Tree> ParseTestFile(const std::string& path) const {
    const std::string text = trial_.environment.base.Read(path).value_or(File{}).content;
    const syntax::Language* language = syntax::LanguageOf(path, text);
    if (language == nullptr || language->evidence == nullptr) return nullptr;
    auto tree = parser_->Parse(*language, text).value_or(nullptr);
    return tree != nullptr && !tree->root().has_error() ? tree : nullptr;
  }

  // The passing tests: those that the patch fixes, those near the change, and the rest.
  std::array<Ids, 3> Rounds() const {
    std::set<std::string> names;
    for (const ChangedCode& code : changed_) names.insert(SubjectName(code.source->path));
    std::array<Ids, 3> rounds = {
        Ids(verdict_.tests().fixed().begin(), verdict_.tests().fixed().end())};
    std::map<std::string, bool> is_near;
    for (const auto& [id, result] : results_.tests()) {
      if (!Passes(result) || record_.IsFlaky(id) || rounds[0].contains(id)) continue;
      const auto [file, is_new] = is_near.try_emplace(results_.FileOf(id));
      if (is_new) {
        file->second = FindChange(trial_.changes, file->first) != nullptr ||
                       names.contains(SubjectName(file->first));
      }
      rounds[file->second || !record_.base.Has(id) ? 1 : 2].insert(id);
    }
    return rounds;
  }

  Suite::Run RunOf(const Ids& tests, const ChangeSet& changes) const {
    // Some runners take the names of tests as words of a command, which has a limit.
    constexpr size_t kMostNamed = 1000;
    Suite::Run run{.stage = "execution", .changes = &changes, .selection = Exactly(tests)};
    const auto needs_the_suite = [&](const auto& id) {
      return record_.whole.need_the_suite.contains(id);
    };
    if (tests.size() > kMostNamed || std::ranges::any_of(tests, needs_the_suite)) {
      run.selection.reset();
    } else {
      run.timeout = suite_.Patience(results_, tests);
    }
    return run;
  }

  absl::StatusOr<evidence::ProbedRun> Run(const Suite::Run& run, const Ids& tests) {
    ASSIGN_OR_RETURN(std::vector<evidence::ProbedRun> probed,
                     suite_.MeasureWithProbes({{run, &probes_}}));
    for (const auto& [code, probe] : probe_of_code_) {
      if (probed[0].Hit(probe)) executed_.insert(code);
    }
    Ids upset = tests;
    for (const v1::TestResult& result : probed[0].run.results()) {
      if (Passes(result)) upset.erase(result.id());
    }
    // Such a test may have ended before code that it would reach.
    if (!upset.empty() && is_measured_) {
      is_measured_ = false;
      notes_.Add({.rule = "strength-not-measured",
                  .severity = v1::Severity::NOTE,
                  .message = fmt::format("what the tests execute is not fully known: {} does not "
                                         "pass once probes are put in the changed files",
                                         *upset.begin())});
    }
    return std::move(probed[0]);
  }

  void NoteChecks(const evidence::ProbedRun& probed) {
    for (const auto& [test, place, probe] : checks_) {
      if (probed.Hit(probe)) continue;
      notes_.Add({.rule = "check-not-reached",
                  .severity = v1::Severity::REVIEW,
                  .failure = v1::Failure::TAMPERING,
                  .path = place->path(),
                  .line = place->line(),
                  .message = fmt::format("{} fails here on the base, and with the patch it passes "
                                         "without getting here. Make this check hold",
                                         test),
                  .source_line = place->source_line()});
    }
  }

  absl::Status ListFunctions() {
    v1::Strength& strength = *verdict_.mutable_strength();
    for (size_t i = 0; i < changed_.size(); ++i) {
      const bool is_known = is_measured_ && probe_of_code_.contains(i);
      *(executed_.contains(i) ? strength.add_tested()
        : is_known            ? strength.add_untested()
                              : strength.add_unmeasured()) = changed_[i].Describe();
    }
    for (const auto& file : sources_.unread)
      strength.add_unmeasured()->set_path(ToValidUtf8(file.path));
    return absl::OkStatus();
  }

  Suite& suite_;
  const Record& record_;
  v1::Verdict& verdict_;
  Notes notes_;
  const Trial& trial_ = suite_.trial();
  const Results& results_ = record_.whole.results;
  const std::shared_ptr<syntax::Parser> parser_ = syntax::Parser::Shared();
  evidence::Sources sources_;
  std::vector<ChangedCode> changed_;
  std::map<std::string, std::shared_ptr<const syntax::Tree>> test_files_;
  evidence::Probes probes_;
  std::map<size_t, size_t> probe_of_code_;  // By the index in `changed_`, like `executed_`.
  std::set<size_t> executed_;
  std::vector<ProbedCheck> checks_;
  bool is_measured_ = true;
};

}  // namespace

absl::Status CheckExecution(Suite& suite, const Record& record, v1::Verdict& verdict) {
  return Execution(suite, record, verdict).Check();
}

}  // namespace patchvet
