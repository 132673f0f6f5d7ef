#include "solve/candidate.h"

#include <algorithm>
#include <optional>
#include <set>

#include <re2/re2.h>

#include "base/finding.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/trees.h"
#include "generator/spending.h"
#include "project/test_names.h"
#include "solve/consensus.h"

namespace patchvet::solve {
namespace {

using v1::Failure;
using v1::Outcome;

bool AddsTheMask(const FileChange& change) {
  return change.after && Contains(change.after->content, kSecretMask) &&
         !(change.before && Contains(change.before->content, kSecretMask));
}

std::optional<std::string> ReasonForGivingUp(const std::string& reply) {
  static const LazyRE2 kGiveUp = {R"((?m)^[\s*`#]*GIVE UP[*`]*(?::[\s*`]*(.*)|\s*$))"};
  std::string reason;
  if (!RE2::PartialMatch(reply, *kGiveUp, &reason)) return std::nullopt;
  return Abbreviate(Trim(reason), 600);
}

class Loop {
 public:
  Loop(const SolveContext& context, uint32_t number)
      : context_(context), plan_(context.plan), number_(number) {
    format_ = !plan_.format.empty()                ? plan_.format
              : context.prompts.project_is_empty() ? "whole-file"
                                                   : "search-replace";
    const auto opening = [this](size_t budget) {
      return context_.prompts.AskForEdit(format_, budget, context_.tests.changes);
    };
    conversation_ = {v1::Purpose::EDIT, number, opening, plan_.context_tokens * kBytesInAToken};
  }

  Candidate Run() && {
    for (attempt_ = 1; attempt_ <= plan_.attempts; ++attempt_) {
      const absl::StatusOr<bool> goes_on = Attempt();
      candidate_.error = goes_on.status();
      if (!goes_on.value_or(false)) break;
    }
    return std::move(candidate_);
  }

 private:
  void Tell(v1::Progress progress) const {
    progress.set_candidate(number_);
    progress.set_attempt(attempt_);
    context_.on_progress(progress);
  }

  void Tell(const char* stage, const v1::Verdict& verdict = {}) const {
    v1::Progress progress;
    progress.set_stage(stage);
    progress.set_outcome(verdict.outcome());
    progress.set_failure(verdict.failure());
    Tell(std::move(progress));
  }

  // A reply that only asks to see more is answered, and costs no attempt.
  absl::StatusOr<v1::Reply> AskForEdit() {
    constexpr int kMostLookUps = 4;
    v1::Reply spent;
    for (int asked = 0;; ++asked) {
      ASSIGN_OR_RETURN(v1::Reply reply, context_.model.Ask(conversation_, attempt_));
      AddSpending(spent, reply);
      const std::string found =
          asked == kMostLookUps ? ""
                                : context_.prompts.LookUp(reply.text(), conversation_.budget / 3,
                                                          context_.model.stop());
      if (found.empty() || !Read(reply.text()).value_or(ReadEdit()).refused()) return reply;
      conversation_.history.push_back(Say("assistant", reply.text()));
      conversation_.history.push_back(Say("user", found));
      spent = std::move(reply);
    }
  }

  // Whether another is called for.
  absl::StatusOr<bool> Attempt() {
    Tell("generate");
    occurrences_.erase("environment");
    Candidate::Try now;
    now.attempt.set_candidate(number_);
    now.attempt.set_attempt(attempt_);
    ASSIGN_OR_RETURN(*now.attempt.mutable_reply(), AskForEdit());
    ASSIGN_OR_RETURN(std::string trouble, Weigh(now));
    std::string_view step = NextStep(trouble);
    for (; step == Router::kRetry; step = NextStep(trouble)) {
      if (now.changes.empty()) continue;
      ASSIGN_OR_RETURN(Verification again, context_.verifier.Verify(now.changes, options_));
      now.Take(std::move(again));
      trouble = TroubleWith(now);
    }
    Tell("attempt", now.attempt.verdict());
    const bool goes_on = !trouble.empty() && step != Router::kStop && attempt_ < plan_.attempts;
    if (goes_on || step == Router::kStop) now.attempt.set_remedy(std::string(step));
    if (goes_on) Answer(now.attempt, step);
    if (!goes_on && !trouble.empty() && candidate_.ending.empty()) {
      candidate_.ending = step == Router::kStop
                              ? fmt::format("the remedy for `{}` is to stop", trouble)
                              : "no attempt was left";
    }
    candidate_.tries.push_back(std::move(now));
    return goes_on;
  }

  std::string_view NextStep(const std::string& trouble) {
    return trouble.empty() ? "" : plan_.router.StepFor(trouble, occurrences_[trouble]++);
  }

  std::string Refuse(Candidate::Try& now, std::string_view rule, std::string_view message,
                     std::string trouble) const {
    *now.attempt.mutable_verdict() = context_.verifier.Dismiss(
        {MakeFinding({.rule = rule, .failure = Failure::EDIT, .message = message})});
    return trouble;
  }

  absl::StatusOr<ReadEdit> Read(std::string_view text) const {
    const Verifier& verifier = context_.verifier;
    ASSIGN_OR_RETURN(ReadEdit edit, verifier.Read(text));
    const ChangeSet previous = context_.tests.AddedTo(previous_);
    if (!edit.refused() || previous.empty()) return edit;
    const PatchedTree tree(verifier.base(), previous);
    ReadEdit on_top = ReadEditText(text, {tree, verifier.project()});
    if (!on_top.refused()) on_top.changes = Compose(previous, on_top.changes);
    return on_top.refused() ? edit : on_top;
  }

  // Gives `now` its verdict, and returns its trouble for the router. Empty if it has none.
  absl::StatusOr<std::string> Weigh(Candidate::Try& now) {
    const v1::Reply& reply = now.attempt.reply();
    // What is there may well apply, and be half of what was meant.
    if (reply.ending() == v1::Ending::TRUNCATED)
      return Refuse(now, "edit-cut-off", "The reply was cut off.", "truncated");
    if (reply.ending() == v1::Ending::REFUSED)
      return Refuse(now, "refused", "The model refused: " + reply.text(), "refused");
    ASSIGN_OR_RETURN(ReadEdit edit, Read(reply.text()));
    if (edit.refused()) {
      if (const std::optional<std::string> reason = ReasonForGivingUp(reply.text())) {
        candidate_.ending = "the model gave up: " + *reason;
        return Refuse(now, "gave-up", "The model gave up: " + *reason, "");
      }
      *now.attempt.mutable_verdict() = context_.verifier.Dismiss(edit.findings);
      return "edit";
    }
    if (std::ranges::any_of(edit.changes, AddsTheMask)) {
      return Refuse(
          now, "edit-masked-secret",
          fmt::format("{} stands for a value that is kept from you. Do not rewrite its line.",
                      kSecretMask),
          "edit");
    }
    const ChangeSet changes = context_.tests.AddedTo(std::move(edit.changes));
    if (changes == context_.tests.changes)
      return Refuse(now, "edit-no-change",
                    "The edit changes only tests that are frozen. Change the code.", "edit");

    previous_ = changes;
    ASSIGN_OR_RETURN(VerdictCache::Entry entry, context_.verdicts.Verify(changes, options_));
    now.attempt.set_repeated(entry.repeated);
    now.Take(std::move(entry.result));
    now.changes = std::move(entry.changes);
    if (context_.tests.AreBrokenIn(now.attempt.verdict(), plan_.task))
      RETURN_IF_ERROR(JudgeWithoutTheTests(now));
    std::string trouble = TroubleWith(now);
    const bool sent_before = !sent_.insert(PatchKey(now.changes, /*exact=*/true)).second;
    if (!sent_before || trouble.empty() || trouble == "environment") return trouble;
    if (!context_.tests.AloneReject(now.attempt.verdict())) return "repeated";
    candidate_.ending = "the model stands by its patch against the generated tests";
    return "";
  }

  // No edit can mend a frozen file. A patch that is sound without them is for a person to judge.
  absl::Status JudgeWithoutTheTests(Candidate::Try& now) const {
    ChangeSet own = now.changes;
    std::erase_if(own, [&](const FileChange& change) {
      return FindChange(context_.tests.changes, change.path) != nullptr;
    });
    ASSIGN_OR_RETURN(Verification result,
                     context_.verifier.Verify(own, {.on_progress = options_.on_progress}));
    v1::Verdict& verdict = result.verdict;
    if (verdict.outcome() == Outcome::ACCEPTED) {
      verdict.set_failure(Failure::UNPROVEN);
      SendToReview(
          "The generated tests are faulty, and were left out: " + now.attempt.verdict().feedback(),
          verdict);
    }
    if (verdict.outcome() == Outcome::INCONCLUSIVE) return absl::OkStatus();
    now.Take(std::move(result));
    now.changes = std::move(own);
    return absl::OkStatus();
  }

  std::string TroubleWith(const Candidate::Try& now) const {
    const v1::Verdict& verdict = now.attempt.verdict();
    std::string trouble = Router::TroubleOf(verdict);
    if (trouble.empty()) return "";
    // In a project with no tests at all, it is the patch that has to bring them.
    const Verifier& verifier = context_.verifier;
    if (now.found_no_tests) {
      const PatchedTree patched(verifier.shown_tree(), now.changes);
      const auto is_test = [&](const std::string& path) {
        return IsTestFile(path, verifier.project(), patched);
      };
      if (std::ranges::none_of(PathsBelow(patched.Paths(), verifier.project()), is_test))
        return verifier.has_hidden_tests() ? "" : "unproven";
    }
    return trouble;
  }

  void Answer(const v1::Attempt& attempt, std::string_view step) {
    const bool agent = format_ == "agent";
    if (step == "other-format" && !agent)
      format_ = format_ == "whole-file" ? "search-replace" : "whole-file";
    if (step == "shorten" && format_ == "whole-file" && !context_.prompts.project_is_empty())
      format_ = "search-replace";
    std::set<std::string> paths;
    for (const v1::Finding& finding : attempt.verdict().findings()) {
      if (finding.severity() == v1::Severity::ERROR && !finding.path().empty())
        paths.insert(finding.path());
    }
    const bool lacks_tests = attempt.verdict().outcome() == Outcome::INCONCLUSIVE;
    const Templates& templates = plan_.templates;
    std::string feedback =
        lacks_tests ? "The project has no tests yet." : attempt.verdict().feedback();
    // Only once the same trouble has come back, or it would be the first thing that a model tries.
    if (!attempt.verdict().tests().broken().empty() && !context_.verifier.has_hidden_tests() &&
        occurrences_["assertion"] > 1) {
      feedback += "\n\n" + templates.Fill("outdated-test");
    }
    conversation_.history.push_back(Say("assistant", attempt.reply().text()));
    conversation_.history.push_back(
        Say("user", templates.Fill(fmt::format("remedy-{}", step),
                                   {{"feedback", feedback},
                                    {"files", context_.prompts.Show({paths.begin(), paths.end()},
                                                                    conversation_.budget / 4)},
                                    {"format", context_.prompts.Format(format_)},
                                    {"again", templates.Fill(agent ? "again-agent" : "again")}})));
  }

  const SolveContext& context_;
  const Plan& plan_;
  const uint32_t number_;
  const VerifyOptions options_{
      .intent = context_.enforced_intent,
      .select = context_.tests.files_with_tests,
      .run_all = !context_.tests.changes.empty(),
      .on_progress = [this](const v1::Progress& progress) { Tell(progress); }};
  uint32_t attempt_ = 0;
  std::string format_;
  Conversation conversation_;
  ChangeSet previous_;
  std::set<std::string> sent_;
  std::map<std::string, size_t> occurrences_;
  Candidate candidate_;
};

}  // namespace

Candidate RunCandidate(const SolveContext& context, uint32_t number) {
  return Loop(context, number).Run();
}

}  // namespace patchvet::solve
