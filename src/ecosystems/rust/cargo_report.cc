#include <algorithm>
#include <list>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "ecosystems/rust/cargo_runner.h"
#include "ecosystems/rust/cargo_target.h"
#include "ecosystems/rust/cargo_tree.h"
#include "runners/ending.h"
#include "runners/reports/finishing.h"

namespace patchvet::rust {
namespace {

using v1::Failure;
using v1::TestStatus;

// Within a macro of another crate, the place that matters is where the macro was used.
const Document& SpanOf(const Document& error, const SourcePlaces& places, std::string_view folder) {
  const Document& spans = error["spans"];
  const auto is_primary = [](const Document& span) { return span["is_primary"].text == "true"; };
  const Document* span = &spans.At(
      static_cast<size_t>(std::ranges::find_if(spans.items, is_primary) - spans.items.begin()));
  while (span->present && !places.InTree((*span)["file_name"].text, folder)) {
    span = &(*span)["expansion"]["span"];
  }
  return *span;
}

class Report {
 public:
  Report(ShimmedRun& run, std::string_view canary) : run_(run), canary_(canary) {}

  void ReadLine(std::string_view line) {
    const auto [word, rest] = SplitOnce(line, " ");
    if (word == "cargo") {
      started_ = building_ = true;
    } else if (building_ && line.starts_with('{')) {
      ReadMessage(ParseJson(line).value_or(Document()));
    } else if (word == "exit") {
      build_failed_ |= building_ && rest != "0";
    } else if (word == "program") {
      const auto built = unrun_.extract(std::string(BaseName(rest)));
      targets_.emplace_back(TargetAt(built ? built.mapped() : rest, false), run_);
    } else if (word == "doctests") {
      targets_.emplace_back(TargetAt(rest, true), run_);
    } else if (word == "planted") {
      ReadCanary(rest);
    } else if (!targets_.empty()) {
      targets_.back().ReadLine(line);
      if (run_.request().on_progress) ReportProgress();
    }
  }

  SuiteRun Finish() && {
    SuiteRun& suite = run_.suite();
    HideCanaryTest(canary_, *suite.mutable_run());
    std::string printed;
    for (const TargetRun& target : targets_) printed += target.printed();
    suite.mutable_run()->mutable_stdout()->append(Abbreviate(printed, run_.limits().output));
    suite.set_listed(!targets_.empty() || (started_ && !building_));

    if (build_failed_) ExplainFailedBuild();
    if (suite.listed()) AddBuildProblems();
    if (!unrun_.empty() && !building_ && !ForcedEnding(suite.run(), run_.limits())) {
      // Then no result may be believed, or the doctests would pass for the whole suite.
      targets_.clear();
      constexpr std::string_view kWhy =
          "cargo built the tests and gave no results: it has --no-run, or a `runner` for its "
          "target";
      run_.AddProblem("", FailureWithOutput(Failure::ENVIRONMENT, kWhy, suite.run()));
    }
    for (TargetRun& target : targets_) std::move(target).Finish();
    return std::move(run_).Finish(started_);
  }

 private:
  Target TargetAt(std::string_view root_file, bool doctests) const {
    const std::string file =
        run_.places().InTree(root_file).value_or(std::string(BaseName(root_file)));
    return {.id = ToValidUtf8(RelativePath(file, run_.environment().project))
                      .append(doctests ? kDoctests : ""),
            .root_file = file,
            .package = PackageOf(run_.tree(), Parent(file)).value_or(""),
            .doctests = doctests};
  }

  void ReportProgress() {
    const std::string running = targets_.back().Running();
    if (running.empty() || running == std::exchange(running_, running)) return;
    size_t done = 0;
    size_t listed = 0;
    for (const TargetRun& target : targets_) {
      done += target.done();
      listed += target.listed();
    }
    run_.request().on_progress(running, done, listed);
  }

  // Its exit code, and its log.
  void ReadCanary(std::string_view outcome) {
    const auto logged = [&](const char* word) {
      return outcome.ends_with(fmt::format("{} {}", word, canary_));
    };
    if (logged("failed")) {
      run_.RecordCanary(TestStatus::FAILED);
    } else if (outcome.starts_with("0 ")) {
      run_.RecordCanary(logged("ok") ? TestStatus::PASSED : TestStatus::NOT_RUN);
    }
  }

  void ReadMessage(const Document& message) {
    const std::string& reason = message["reason"].text;
    const std::string& root_file = message["target"]["src_path"].text;
    const std::string& program = message["executable"].text;
    if (reason == "build-finished") building_ = message["success"].text != "true";
    if (message["target"]["name"].text == canary_) return;
    if (reason == "compiler-artifact" && !program.empty() &&
        message["profile"]["test"].text == "true") {
      unrun_[std::string(BaseName(program))] = root_file;
    } else if (reason == "compiler-message" &&
               message["message"]["level"].text.starts_with("error")) {
      ReadError(message["message"], TargetAt(root_file, false));
    }
  }

  void ReadError(const Document& error, const Target& target) {
    std::string text = error["message"].text;
    if (text.starts_with("aborting due to")) return;
    SourcePlaces& places = run_.places();
    const Document& span = SpanOf(error, places, target.package);
    if (const std::string& label = span["label"].text; !label.empty()) text += ": " + label;
    for (const Document& note : error["children"].items) {
      if (!span.present) text += fmt::format("\n{}", Abbreviate(note["message"].text, 600));
    }
    const std::string file = places.FileInTree(span["file_name"].text, target.package).value_or("");
    text = places.AddBuildError({file, span["line_start"].Number(), span["column_start"].Number()},
                                text, run_.suite());
    // A library is compiled once by itself and once with its tests.
    std::vector<std::string>& errors = errors_[target.id];
    constexpr size_t kMostErrors = 20;
    if (errors.size() < kMostErrors && std::ranges::count(errors, text) == 0) {
      errors.push_back(std::move(text));
    }
  }

  void AddBuildProblems() {
    const std::string cause = errors_.empty()
                                  ? "it does not build"
                                  : "what it needs does not build: " + errors_.begin()->second[0];
    for (const TargetRun& target : targets_) {
      if (target.unbuilt()) errors_.try_emplace(target.target().id, std::vector{cause});
    }
    for (const auto& [id, errors] : errors_) {
      run_.AddProblem(id, FailedResult(Failure::BUILD, Join(errors, "\n")));
    }
  }

  // A manifest, a dependency or a build script is at fault, so nothing is known about any test.
  void ExplainFailedBuild() {
    static const LazyRE2 kOfCrates = {
        "no matching package|failed to (download|select a version|get `|load source)|--offline|"
        "offline mode|needs to be updated but --"};
    static const LazyRE2 kOfHost = {
        "toolchain '.*' is not installed|rustup could not choose|requires rustc |"
        "linker `.*` not found|several matching instances"};
    const std::string& printed = run_.run().stderr();
    std::string message = errors_.empty() ? "" : Join(errors_.begin()->second, "\n") + '\n';
    message += Contains(printed, "error: ") ? printed.substr(printed.find("error: ")) : printed;
    run_.AddProblem("", FailedResult(RE2::PartialMatch(printed, *kOfHost)     ? Failure::ENVIRONMENT
                                     : RE2::PartialMatch(printed, *kOfCrates) ? Failure::DEPENDENCY
                                                                              : Failure::BUILD,
                                     message));
  }

  ShimmedRun& run_;
  std::string_view canary_;
  bool started_ = false;
  bool building_ = false;
  bool build_failed_ = false;
  std::map<std::string, std::string> unrun_;  // The root file of each program, by its name.
  std::map<std::string, std::vector<std::string>> errors_;  // By the target's id.
  std::list<TargetRun> targets_;
  std::string running_;
};

}  // namespace

absl::StatusOr<SuiteRun> CollectResults(ShimmedRun& run, std::string_view canary) {
  Report report(run, canary);
  RETURN_IF_ERROR(run.FollowScripts([&](std::string_view line) { report.ReadLine(line); }));
  return std::move(report).Finish();
}

}  // namespace patchvet::rust
