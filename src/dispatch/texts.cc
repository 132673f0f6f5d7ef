#include "dispatch/texts.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/finding.h"
#include "base/status.h"
#include "base/text.h"
#include "dispatch/inert_text.h"

namespace patchvet::dispatch {
namespace {

// With these, a body stays well within GitHub's 65,536 characters.
constexpr size_t kLongestTitle = 72;
constexpr size_t kLongestName = 100;
constexpr size_t kLongestBlock = 4000;
constexpr size_t kLongestList = 20;

std::string Count(size_t number, std::string_view noun) {
  return fmt::format("{} {}{}", number, noun, number == 1 ? "" : "s");
}

std::string Model(const PatchContext& context) {
  std::string model = context.run.model().empty() ? context.request.model() : context.run.model();
  model = InertPhrase(model, kLongestName);
  return model.empty() ? "unknown" : model;
}

std::string Approver(const PatchContext& context) {
  if (!context.request.approved_by().empty()) return context.request.approved_by();
  const v1::Review& review = context.run.review();
  const bool approved =
      review.decision() == v1::Decision::MERGED || review.decision() == v1::Decision::EDITED;
  return approved ? review.reviewer() : "";
}

// Keeps the address in "Name <address>", by which forges know a person.
std::string InertPerson(const std::string& person) {
  static const LazyRE2 kWithAddress = {R"((.*?)\s*<([\w.+-]*[[:alnum:]]@[\w.-]+)>\s*)"};
  std::string name;
  std::string address;
  if (!RE2::FullMatch(person, *kWithAddress, &name, &address))
    return InertPhrase(person, kLongestName);
  return fmt::format("{} <{}>", InertPhrase(name, kLongestName), address);
}

std::string VerifyingRun(const PatchContext& context) {
  const bool again = &context.verdict != &context.run.verdict();
  return again ? context.verdict.run_id() : context.run.id();
}

std::string_view Proof(const v1::Verdict& verdict) {
  switch (verdict.evidence()) {
    case v1::Evidence::PROVEN:
      return "A test fails without this change and passes with it.";
    case v1::Evidence::NO_REGRESSION:
      return "No test breaks, but none fails without this change.";
    default:
      return "The tests show nothing about this change.";
  }
}

template <typename Range, typename Show>
std::string Section(std::string_view heading, const Range& items, Show show) {
  if (items.empty()) return "";
  std::string text = fmt::format("\n### {}\n\n", heading);
  size_t shown = 0;
  for (const auto& item : items) {
    if (shown++ == kLongestList)
      return text + fmt::format("- and {} more\n", items.size() - kLongestList);
    text += "- " + show(item) + "\n";
  }
  return text;
}

std::string ShowFinding(const v1::Finding& finding) {
  std::string text = InertCode(finding.rule(), kLongestName);
  if (!finding.path().empty()) {
    const std::string line = finding.line() > 0 ? fmt::format(":{}", finding.line()) : "";
    text += " at " + InertCode(finding.path() + line);
  }
  return text + ": " + InertCode(finding.message(), 300);
}

std::string Findings(const v1::Verdict& verdict, v1::Severity::Value severity,
                     std::string_view heading) {
  std::vector<const v1::Finding*> found;
  for (const v1::Finding& finding : verdict.findings()) {
    if (finding.severity() == severity) found.push_back(&finding);
  }
  return Section(heading, found, [](const v1::Finding* finding) { return ShowFinding(*finding); });
}

std::string Details(const v1::Verdict& verdict, const v1::Request& request) {
  // Only the feedback is sure to hold nothing of them.
  if (!request.hidden_tests_text().empty() || !request.hidden_tests().empty()) {
    return "\nThe counts include hidden tests, which are not part of this change.\n\n" +
           InertBlock(verdict.feedback(), kLongestBlock);
  }
  const auto code = [](const std::string& name) { return InertCode(name); };
  const v1::Tests& tests = verdict.tests();
  return Findings(verdict, v1::Severity::ERROR, "Faults") +
         Findings(verdict, v1::Severity::REVIEW, "For a person to decide") +
         Findings(verdict, v1::Severity::WARNING, "Warnings") +
         Section("Calls with a new result", verdict.strength().calls(),
                 [](const v1::ChangedCall& call) { return InertCode(DescribeCall(call)); }) +
         Section("Only these were run", request.select(), code) +
         Section("Tests that now pass", tests.fixed(), code) +
         Section("New tests", tests.added(), code) +
         Section("Tests that break", tests.broken(), code) +
         Section("Tests that already failed", tests.still_failing(), code) +
         Section("Tests that are gone", tests.missing(), code) +
         Section("Flaky tests", tests.flaky(), code);
}

}  // namespace

std::string Headline(const v1::Verdict& verdict) {
  const v1::Tests& tests = verdict.tests();
  std::string reason = AsciiLower(v1::Failure::Value_Name(verdict.failure()));
  std::ranges::replace(reason, '_', ' ');
  std::string counts;
  if (verdict.scope() != v1::Scope::STATIC && tests.passed() + tests.failed() > 0) {
    counts = fmt::format(": {} passed, {} failed", Count(tests.passed(), "test"), tests.failed());
    if (tests.skipped() > 0) counts += fmt::format(", {} skipped", tests.skipped());
  }
  switch (verdict.outcome()) {
    case v1::Outcome::ACCEPTED:
      return "Accepted" + counts;
    case v1::Outcome::NEEDS_REVIEW:
      return fmt::format("Needs review ({}){}", reason, counts);
    case v1::Outcome::REJECTED:
      return fmt::format("Rejected ({}){}", reason, counts);
    default:
      return "Inconclusive, through no fault of the patch";
  }
}

std::string Title(const PatchContext& context) {
  for (const std::string* text : {&context.request.title(), &context.run.request().task()}) {
    for (const std::string_view raw : Lines(*text)) {
      const std::string clean = InertPhrase(raw, 2 * kLongestTitle);
      // A heading's marks; git would also take the line for a comment.
      const std::string line = clean.substr(std::min(clean.find_first_not_of("# "), clean.size()));
      if (std::string title = InertLine(line, kLongestTitle); !title.empty()) return title;
    }
  }
  const size_t others = context.changes.size() - 1;
  return InertLine(fmt::format("Change {}{}", context.changes.front().path,
                               others > 0 ? " and " + Count(others, "other file") : ""),
                   kLongestTitle);
}

std::string CommitMessage(const PatchContext& context) {
  std::string message = fmt::format(
      "{}\n\n{}.\n{}\n{}\nAI-Generated: true\n{}: {}\n{}: {}\nVerified-by: Patchvet run {}\n",
      Title(context), Headline(context.verdict), Proof(context.verdict),
      context.verdict.scope() == v1::Scope::SUBSET ? "Only the selected tests were run.\n" : "",
      kModelTrailer, Model(context), kRunTrailer, context.run.id(), VerifyingRun(context));
  if (const std::string approver = InertPerson(Approver(context)); !approver.empty())
    message += fmt::format("{}: {}\n", kReviewerTrailer, approver);
  return message;
}

std::string RequestBody(const PatchContext& context, std::string_view commit) {
  const v1::Verdict& verdict = context.verdict;
  std::string body = fmt::format("**{}.** {}\n\n", Headline(verdict), Proof(verdict));
  body += fmt::format("- AI-generated, by {}\n", InertCode(Model(context)));
  body += fmt::format(
      "- Verified by Patchvet in run `{}`, on {}, with {}\n", VerifyingRun(context), context.base,
      verdict.scope() == v1::Scope::FULL ? "the whole suite" : "the selected tests");
  if (const v1::Solution& solution = context.run.solution(); !solution.attempts().empty()) {
    body += fmt::format("- Chosen from {}, with {}\n", Count(solution.attempts().size(), "attempt"),
                        Count(solution.tests().kept().size(), "generated test"));
  }
  if (const std::string approver = Approver(context); !approver.empty())
    body += fmt::format("- Approved by {}\n", InertCode(approver, kLongestName));
  if (context.request.issue() != 0) body += fmt::format("\nCloses #{}\n", context.request.issue());
  if (const std::string& task = context.run.request().task(); !Trim(task).empty())
    body += "\n### Task\n\n" + InertBlock(task, kLongestBlock);
  return body + Details(verdict, context.run.request()) +
         fmt::format("\n<!-- patchvet run={} commit={} -->\n", context.run.id(), commit);
}

std::string VerdictMarkdown(const v1::Verdict& verdict, const v1::Request& request) {
  return fmt::format("## Patchvet\n\n**{}.** {}\n{}", Headline(verdict), Proof(verdict),
                     Details(verdict, request));
}

std::optional<Mark> ReadMark(const std::string& body) {
  static const LazyRE2 kMark = {R"(<!-- patchvet run=([\w-]+) commit=([[:xdigit:]]{40}) -->)"};
  Mark mark;
  if (!RE2::PartialMatch(body, *kMark, &mark.run, &mark.commit)) return std::nullopt;
  return mark;
}

bool IsPlainRunId(const std::string& id) {
  static const LazyRE2 kPlain = {R"(\w[\w-]{0,99})"};
  return RE2::FullMatch(id, *kPlain);
}

std::string ReadTrailer(std::string_view message, std::string_view name) {
  const std::string start = fmt::format("\n{}: ", name);
  const size_t at = message.rfind(start);
  if (at == message.npos) return "";
  const std::string_view rest = message.substr(at + start.size());
  return std::string(Trim(rest.substr(0, rest.find('\n'))));
}

}  // namespace patchvet::dispatch
