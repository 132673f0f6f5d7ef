#include "judge/task_examples.h"

#include <algorithm>
#include <map>

#include <nlohmann/json.hpp>

#include "base/path.h"
#include "base/text.h"
#include "evidence/dialect.h"

namespace patchvet {
namespace {

constexpr std::chrono::seconds kTimeForExamples(60);

std::string WithoutSpaces(std::string text) {
  std::erase_if(text, [](char c) { return Contains(" \t\r\n", {&c, 1}); });
  std::ranges::replace(text, '"', '\'');
  return text;
}

struct ExampleStep {
  std::string Outcome() const {
    const std::string text = Abbreviate(result, 200);
    return error.empty() ? "gives " + (text.empty() ? "nothing" : text)
                         : fmt::format("raises {}: {}", error, text);
  }
  bool IsAsShown() const {
    return error.empty() ? WithoutSpaces(result) == WithoutSpaces(shown) : Contains(shown, error);
  }
  // Whether the task speaks of this statement's result, be that the right one or the wrong one.
  bool IsTheSubjectOf(const std::string& task) const {
    constexpr size_t kShortestQuote = 8;
    constexpr size_t kLongestQuote = 40;
    const std::string quote = WithoutSpaces(result).substr(0, kLongestQuote);
    const bool is_quoted = quote.size() >= kShortestQuote && Contains(task, quote) &&
                           !Contains(WithoutSpaces(code), quote);
    return error.empty() ? is_quoted || !shown.empty() : is_quoted && Contains(task, error);
  }

  std::string code, shown, result, error;
  bool incomplete = false;
};

absl::StatusOr<std::vector<ExampleStep>> RunExamples(Suite& suite, const ChangeSet* changes,
                                                     const std::vector<std::string>& argv) {
  const std::string& task = suite.trial().evidence.task;
  ASSIGN_OR_RETURN(const v1::RunResult run,
                   suite.RunProgram({.stage = changes != nullptr ? "examples" : "base examples",
                                     .changes = changes,
                                     .timeout = kTimeForExamples},
                                    argv, task));
  std::vector<ExampleStep> steps;
  for (const std::string_view line : Lines(run.stdout())) {
    const auto step = nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (!step.is_object()) break;
    const auto text = [&](const char* key) {
      return step.contains(key) && step[key].is_string() ? step[key].get<std::string>() : "";
    };
    steps.push_back({text("code"), text("shown"), text("result"), text("error"),
                     step.contains("incomplete") && step["incomplete"] == true});
  }
  return steps;
}

// False if the examples tell nothing.
bool CompareExamples(const std::vector<ExampleStep>& base, const std::vector<ExampleStep>& patched,
                     const std::string& task, Notes& notes) {
  const auto note = [&](v1::Severity::Value severity, const ExampleStep& step,
                        std::string_view text) {
    notes.Add(
        {.rule = severity == v1::Severity::REVIEW ? "task-not-done" : "task-examples",
         .severity = severity,
         .failure = v1::Failure::UNPROVEN,
         .message = fmt::format("the task's example `{}` {}", Abbreviate(step.code, 200), text)});
    return true;
  };
  if (patched.size() < base.size()) {
    return note(v1::Severity::REVIEW, base[patched.size()],
                "ends on the base, and hangs or crashes with the patch");
  }
  const ExampleStep* subject = nullptr;
  std::optional<size_t> changed;
  for (size_t i = 0; i < base.size(); ++i) {
    const ExampleStep& before = base[i];
    const ExampleStep& after = patched[i];
    if (before.IsTheSubjectOf(task)) subject = &before;
    if (before.error == after.error && before.result == after.result) continue;
    changed = i;
    // Where the base has an answer, what is shown may be the fault and not the aim.
    const bool had_no_answer = !before.error.empty() || before.result.empty();
    if (had_no_answer && !before.shown.empty() && !Contains(before.shown, "Traceback") &&
        !before.IsAsShown() && !after.IsAsShown() && !after.incomplete) {
      return note(v1::Severity::REVIEW, after,
                  fmt::format("{} with the patch, and the task shows {}", after.Outcome(),
                              Abbreviate(before.shown, 200)));
    }
  }
  if (changed) {
    return note(v1::Severity::NOTE, base[*changed],
                fmt::format("{} on the base, and {} with the patch", base[*changed].Outcome(),
                            patched[*changed].Outcome()));
  }
  // The base did not get through them, and the patch does.
  if (patched.size() > base.size()) {
    return note(v1::Severity::NOTE, patched[base.size()], "ends only with the patch");
  }
  return subject != nullptr &&
         note(v1::Severity::REVIEW, *subject,
              fmt::format("{} with the patch as on the base, and no other example changes. Make "
                          "the change that the task asks for",
                          subject->Outcome()));
}

}  // namespace

absl::Status CheckTaskExamples(Suite& suite, const Record& record, v1::Verdict& verdict) {
  const Trial& trial = suite.trial();
  std::map<const evidence::Dialect*, std::vector<std::string>> commands;
  for (const FileChange& change : record.patch.source) {
    const syntax::Language* language = syntax::LanguageOf(change.path, "");
    if (language == nullptr || language->evidence == nullptr ||
        language->evidence->examples_command == nullptr || !trial.share.owns(change.path)) {
      continue;
    }
    commands.try_emplace(language->evidence, language->evidence->examples_command())
        .first->second.push_back(JoinPath(trial.environment.root, change.path));
  }
  Notes notes(verdict);
  bool told = false;
  for (const auto& [dialect, argv] : commands) {
    ASSIGN_OR_RETURN(const auto base, RunExamples(suite, nullptr, argv));
    ASSIGN_OR_RETURN(const auto patched, RunExamples(suite, &trial.changes, argv));
    told |= CompareExamples(base, patched, WithoutSpaces(trial.evidence.task), notes);
  }
  if (!told) {
    notes.Add({.rule = "task-examples",
               .severity = v1::Severity::NOTE,
               .message = "the task has no example that could be run and compared"});
  }
  return absl::OkStatus();
}

}  // namespace patchvet
