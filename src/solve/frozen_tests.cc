#include "solve/frozen_tests.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/finding.h"
#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "project/test_names.h"
#include "solve/outline.h"
#include "syntax/language.h"

namespace patchvet::solve {
namespace {

using v1::Failure;
using v1::TestStatus;

constexpr uint32_t kAsks = 2;

std::string Complaint(const v1::TestResult& result) {
  return fmt::format("{}{}{}", result.exception(), result.exception().empty() ? "" : ": ",
                     result.message());
}

// Whether an error is that something is missing which the task asks for.
bool MissesWhatTheTaskNames(std::string_view error, std::string_view task) {
  static const LazyRE2 kName = {
      R"((?:import name|module named|attribute|keyword argument|undefined:|find module|export named|member named|method named|find \w+|unresolved import|symbol:\s+\w+|imports) ['"`‘]?(?:[\w./:-]*[./:])?(\w+)|(\w+)(?:\(\))?['’]? (?:is not a function|is not a constructor|undefined|takes \d|was not declared|is not a member)|import of `(\w+)|^`(\w+))"};
  Terms asked;
  AddTerms(task, 1, asked);
  re2::StringPiece rest(error.data(), error.size());
  for (std::string a, b, c, d; RE2::FindAndConsume(&rest, *kName, &a, &b, &c, &d);) {
    Terms missing;
    AddTerms(a.append(b).append(c).append(d), 1, missing);
    if (std::ranges::any_of(missing, [&](const auto& term) { return asked.contains(term.first); }))
      return true;
  }
  return false;
}

class TestFilter {
 public:
  TestFilter(const Plan& plan, const Verifier& verifier, const OnProgress& on_progress,
             FrozenTests& out)
      : plan_(plan), verifier_(verifier), on_progress_(on_progress), out_(out) {}

  // Leaves in `out` the tests of `reply` that can be used, and in its report why others cannot.
  absl::Status Filter(const v1::Reply& reply) {
    if (reply.ending() != v1::Ending::COMPLETE)
      return Drop("the reply", "it was cut off or refused");
    ASSIGN_OR_RETURN(ReadEdit edit, verifier_.Read(reply.text()));
    if (edit.refused()) return Drop("the reply", verifier_.Dismiss(edit.findings).feedback());
    std::erase_if(edit.changes, [&](const FileChange& change) { return !OnlyAddsTests(change); });
    changes_ = std::move(edit.changes);
    for (const FileChange& change : changes_) {
      for (const Piece& piece : NewTestsOf(change)) names_.try_emplace(piece.name);
    }
    if (names_.empty()) return Drop("the reply", "it adds no test to a test file");

    ASSIGN_OR_RETURN(const Verification checked, verifier_.Verify(changes_, {}, Depth::kStatic));
    const v1::Verdict& gated = checked.verdict;
    for (const v1::Finding& finding : gated.findings()) {
      const bool excused =
          (finding.failure() == Failure::DEPENDENCY || finding.failure() == Failure::TYPE_CHECK) &&
          plan_.NeedsProof();
      if (finding.severity() >= v1::Severity::REVIEW && !excused)
        return Drop(finding.path(), gated.feedback());
    }
    // Twice: for a test's own sake, and to see that it does the same without those that are
    // dropped.
    for (int round = 0; round < 2 && !names_.empty(); ++round) RETURN_IF_ERROR(RunOnTheBase());
    if (names_.empty()) return absl::OkStatus();
    out_.files_with_tests = FilesWithTests();
    out_.changes = std::move(changes_);
    out_.on_the_base = std::move(names_);
    return absl::OkStatus();
  }

 private:
  absl::Status Drop(std::string_view name, std::string_view reason) {
    v1::DroppedTest& dropped = *out_.report.add_dropped();
    dropped.set_name(ToValidUtf8(name));
    dropped.set_reason(Abbreviate(reason, 600));
    return absl::OkStatus();
  }

  bool OnlyAddsTests(const FileChange& change) const {
    if (!change.after || change.after->mode == FileMode::kSymlink ||
        !IsTestFile(change.path, verifier_.project(), verifier_.base()))
      return false;
    if (!change.before) return !verifier_.shown_tree().Mode(change.path);
    const std::vector<std::string_view> after = Lines(change.after->content);
    auto next = after.begin();
    return std::ranges::all_of(Lines(change.before->content), [&](std::string_view line) {
      next = std::find(next, after.end(), line);
      if (next == after.end()) return false;
      ++next;
      return true;
    });
  }

  static std::vector<Piece> NewTestsOf(const FileChange& change) {
    const std::vector<Piece> old =
        change.before ? Outline(change.path, change.before->content) : std::vector<Piece>();
    std::vector<Piece> pieces = Outline(change.path, change.after->content);
    std::erase_if(pieces, [&](const Piece& piece) {
      return !piece.is_test || std::ranges::count(old, piece.name, &Piece::name) > 0;
    });
    return pieces;
  }

  std::vector<std::string> FilesWithTests() const {
    std::vector<std::string> files;
    for (const FileChange& change : changes_) {
      if (!NewTestsOf(change).empty())
        files.push_back(RelativePath(change.path, verifier_.project()));
    }
    return files;
  }

  // Why a failure on the base says nothing about the task. Empty if it does.
  std::string WrongReason(const v1::TestResult& result) const {
    const bool raised_by_source =
        !result.frames().empty() &&
        !IsTestFile(JoinPath(verifier_.project(), result.frames().rbegin()->path()),
                    verifier_.project(), verifier_.base());
    const bool right = result.failure() == Failure::ASSERTION || raised_by_source ||
                       MissesWhatTheTaskNames(Complaint(result), plan_.task);
    return right ? "" : "it fails for a reason of its own: " + Complaint(result);
  }

  std::string Objection(const std::string& name, const v1::Verdict& verdict) {
    const v1::Tests& tests = verdict.tests();
    std::vector<const v1::TestResult*> own;
    for (const v1::TestResult& result : tests.results()) {
      if (IdNames(result.id(), name) && result.status() != TestStatus::NOT_RUN &&
          result.base_status() != TestStatus::PASSED)
        own.push_back(&result);
    }
    if (own.empty()) {  // Its file may not load until the task is done.
      std::string errors;
      for (const v1::Finding& finding : verdict.findings()) {
        if (finding.severity() == v1::Severity::ERROR)
          errors.append(finding.message()).push_back('\n');
      }
      return plan_.NeedsProof() && MissesWhatTheTaskNames(errors, plan_.task)
                 ? ""
                 : "it does not run. " + errors;
    }
    std::string said;
    for (const v1::TestResult* result : own) {
      if (std::ranges::count(tests.flaky(), result->id()) > 0) return "it passes only now and then";
      if (result->status() == TestStatus::SKIPPED) return "it is skipped";
      if (result->status() != TestStatus::FAILED) continue;
      if (!plan_.NeedsProof()) return "it fails already: " + Complaint(*result);
      if (std::string wrong = WrongReason(*result); !wrong.empty()) return wrong;
      said += Complaint(*result);
    }
    names_[name] = said;
    return plan_.NeedsProof() && said.empty() ? "it passes without the task being done" : "";
  }

  absl::Status RunOnTheBase() {
    ASSIGN_OR_RETURN(const Verification result,
                     verifier_.RunTests(changes_, FilesWithTests(), on_progress_));
    const v1::Verdict& verdict = result.verdict;
    const bool all_fail = verdict.tests().passed() == 0 && verdict.tests().failed() > 0;
    // Not the generator's fault, so it is not asked again.
    if (verdict.outcome() == v1::Outcome::INCONCLUSIVE && !result.found_no_tests && !all_fail)
      return Unavailable("{}", verdict.findings().rbegin()->message());
    std::erase_if(names_, [&](const auto& test) {
      const std::string objection = Objection(test.first, verdict);
      return !objection.empty() && Drop(test.first, objection).ok();
    });
    std::erase_if(changes_, [&](FileChange& change) {
      const std::vector<Piece> pieces = NewTestsOf(change);
      for (auto piece = pieces.rbegin(); piece != pieces.rend(); ++piece) {
        if (!names_.contains(piece->name)) Cut(*piece, change.after->content);
      }
      return !pieces.empty() && NewTestsOf(change).empty();
    });
    return absl::OkStatus();
  }

  // With the blank lines after it, or if nothing follows, those before it.
  static void Cut(const Piece& piece, std::string& content) {
    const size_t next = content.find_first_not_of("\r\n", piece.end);
    content.erase(piece.start, next == content.npos ? next : next - piece.start);
    while (content.ends_with("\n\n")) content.pop_back();
  }

  const Plan& plan_;
  const Verifier& verifier_;
  const OnProgress& on_progress_;
  FrozenTests& out_;
  ChangeSet changes_;
  std::map<std::string, std::string> names_;
};

}  // namespace

ChangeSet FrozenTests::AddedTo(ChangeSet patch) const {
  patch = SpareGivenTests(patch, {.changes = changes});
  patch.insert(patch.end(), changes.begin(), changes.end());
  std::ranges::sort(patch, {}, &FileChange::path);
  return patch;
}

const std::pair<const std::string, std::string>* FrozenTests::Find(std::string_view id) const {
  const std::string_view file = id.substr(0, id.find("::"));
  const auto is_it = [&](const std::string& own) { return BaseName(own) == BaseName(file); };
  if (IsNamedAsTest(file) && syntax::LanguageOf(file, "") != nullptr &&
      std::ranges::none_of(files_with_tests, is_it))
    return nullptr;
  const auto test = std::ranges::find_if(
      on_the_base, [&](const auto& entry) { return IdNames(id, entry.first); });
  return test == on_the_base.end() ? nullptr : &*test;
}

bool FrozenTests::AreBrokenIn(const v1::Verdict& verdict, std::string_view task) const {
  const auto is_theirs = [&](const v1::Finding& finding) {
    if (finding.severity() != v1::Severity::ERROR || finding.failure() == Failure::UNPROVEN)
      return true;
    return finding.failure() != Failure::TAMPERING &&
           std::ranges::count(report.files(), finding.path()) > 0 &&
           !MissesWhatTheTaskNames(finding.message(), task);
  };
  const bool any_ran =
      std::ranges::any_of(verdict.tests().results(), [&](const v1::TestResult& result) {
        return Find(result.id()) != nullptr && result.status() != TestStatus::NOT_RUN;
      });
  return !changes.empty() && !any_ran && verdict.outcome() == v1::Outcome::REJECTED &&
         verdict.failure() != Failure::UNPROVEN &&
         std::ranges::all_of(verdict.findings(), is_theirs);
}

void SendToReview(std::string_view why, v1::Verdict& verdict) {
  for (v1::Finding& finding : *verdict.mutable_findings()) {
    if (finding.severity() == v1::Severity::ERROR) finding.set_severity(v1::Severity::REVIEW);
  }
  const std::string message = Abbreviate(why, 800);
  *verdict.add_findings() = MakeFinding({.rule = "generated-test-disputed",
                                         .severity = v1::Severity::REVIEW,
                                         .failure = verdict.failure(),
                                         .message = message});
  verdict.set_outcome(v1::Outcome::NEEDS_REVIEW);
  verdict.set_feedback(fmt::format("{}\n\n{}", message, verdict.feedback()));
}

std::set<std::string> FrozenTests::PassedIn(const v1::Verdict& verdict) const {
  std::set<std::string> passed;
  for (const v1::TestResult& result : verdict.tests().results()) {
    if (result.status() != TestStatus::PASSED || result.base_status() != TestStatus::NOT_RUN)
      continue;
    if (Find(result.id()) != nullptr) passed.insert(result.id());
  }
  return passed;
}

bool FrozenTests::AloneReject(const v1::Verdict& verdict) const {
  const auto& blocking = verdict.tests().blocking();
  const auto is_other_error = [](const v1::Finding& finding) {
    return finding.failure() == Failure::TAMPERING ||
           (finding.severity() == v1::Severity::ERROR && finding.rule() != "test-failed" &&
            finding.failure() != Failure::UNPROVEN);
  };
  if (verdict.outcome() != v1::Outcome::REJECTED || blocking.empty() ||
      std::ranges::any_of(verdict.findings(), is_other_error))
    return false;
  bool has_effect = !PassedIn(verdict).empty();
  int explained = 0;
  for (const v1::TestResult& result : verdict.tests().results()) {
    if (std::ranges::count(blocking, result.id()) == 0) continue;
    const auto* test = Find(result.id());
    if (test == nullptr || result.base_status() != TestStatus::NOT_RUN) return false;
    has_effect |=
        result.failure() == Failure::ASSERTION && !Contains(test->second, Complaint(result));
    ++explained;
  }
  return has_effect && explained == blocking.size();
}

absl::Status GenerateTests(const Plan& plan, const Prompts& prompts, const Verifier& verifier,
                           ModelClient& model, const OnProgress& on_progress, FrozenTests& out) {
  const std::string format = plan.format == "agent" ? plan.format : "whole-file";
  Conversation conversation{
      .purpose = v1::Purpose::TESTS,
      .opening = [&](size_t budget) { return prompts.AskForTests(format, budget); },
      .budget = plan.context_tokens * kBytesInAToken};
  for (uint32_t attempt = 1; attempt <= kAsks && out.changes.empty(); ++attempt) {
    ASSIGN_OR_RETURN(const v1::Reply reply, model.Ask(conversation, attempt));
    *out.report.add_replies() = reply;
    const int dropped_before = out.report.dropped_size();
    RETURN_IF_ERROR(TestFilter(plan, verifier, on_progress, out).Filter(reply));
    std::string reasons;
    for (int i = dropped_before; i < out.report.dropped_size(); ++i)
      reasons +=
          fmt::format("- {}: {}\n", out.report.dropped(i).name(), out.report.dropped(i).reason());
    conversation.history = {
        Say("assistant", reply.text()),
        Say("user", plan.templates.Fill("tests-again", {{"feedback", Abbreviate(reasons, 3000)}}))};
  }
  for (const FileChange& change : out.changes)
    out.report.add_files(ToValidUtf8(RelativePath(change.path, verifier.project())));
  for (const auto& [name, said] : out.on_the_base) out.report.add_kept(ToValidUtf8(name));
  return absl::OkStatus();
}

}  // namespace patchvet::solve
