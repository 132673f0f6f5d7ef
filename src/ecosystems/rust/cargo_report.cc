#include "ecosystems/rust/cargo_report.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "ecosystems/rust/cargo_tree.h"
#include "runners/ending.h"
#include "runners/reports/finishing.h"
#include "runners/shim.h"

namespace patchvet::cargo {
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

}  // namespace

Report::Report(const Workbench& bench, const RunRequest& request, const FileTree& tree,
               std::string planted)
    : bench_(bench),
      request_(request),
      tree_(tree),
      planted_(std::move(planted)),
      places_(tree, bench.root) {}

TargetRun::Target Report::TargetAt(std::string_view root_file, bool doctests) const {
  const std::string file = places_.InTree(root_file).value_or(std::string(BaseName(root_file)));
  return {.id = ToValidUtf8(RelativePath(file, bench_.project)).append(doctests ? kDoctests : ""),
          .root_file = file,
          .package = PackageOf(tree_, Parent(file)).value_or(""),
          .doctests = doctests};
}

void Report::ReadLine(std::string_view line) {
  const std::string_view word = line.substr(0, line.find(' '));
  const std::string_view rest = line.substr(std::min(word.size() + 1, line.size()));
  if (word == "cargo") {
    started_ = building_ = true;
  } else if (building_ && line.starts_with('{')) {
    ReadMessage(ParseJson(line).value_or(Document()));
  } else if (word == "exit") {
    build_failed_ |= building_ && rest != "0";
  } else if (word == "program") {
    const auto built = unrun_.extract(std::string(BaseName(rest)));
    targets_.emplace_back(TargetAt(built ? built.mapped() : rest, false));
  } else if (word == "doctests") {
    targets_.emplace_back(TargetAt(rest, true));
  } else if (word == "planted") {
    ReadPlanted(rest);
  } else if (!targets_.empty()) {
    targets_.back().ReadLine(line);
    if (request_.on_progress) ReportProgress();
  }
}

void Report::ReportProgress() {
  const std::string running = targets_.back().Running();
  if (running.empty() || running == running_) return;
  running_ = running;
  size_t done = 0;
  size_t listed = 0;
  for (const TargetRun& target : targets_) {
    done += target.done();
    listed += target.listed();
  }
  request_.on_progress(running_, done, listed);
}

// Its exit code, and its log.
void Report::ReadPlanted(std::string_view outcome) {
  if (outcome.ends_with("failed " + planted_)) {
    suite_.set_planted(TestStatus::FAILED);
  } else if (outcome.starts_with("0 ")) {
    suite_.set_planted(outcome.ends_with("ok " + planted_) ? TestStatus::PASSED
                                                           : TestStatus::NOT_RUN);
  }
}

void Report::ReadMessage(const Document& message) {
  const std::string& reason = message["reason"].text;
  const std::string& root_file = message["target"]["src_path"].text;
  if (reason == "build-finished") {
    building_ = message["success"].text != "true";
  } else if (reason == "compiler-artifact") {
    const std::string program(BaseName(message["executable"].text));
    if (!program.empty() && message["profile"]["test"].text == "true" &&
        message["target"]["name"].text != planted_) {
      unrun_[program] = root_file;
    }
  } else if (reason == "compiler-message" &&
             message["message"]["level"].text.starts_with("error") &&
             (planted_.empty() || message["target"]["name"].text != planted_)) {
    ReadError(message["message"], TargetAt(root_file, false));
  }
}

void Report::ReadError(const Document& error, const TargetRun::Target& target) {
  std::string text = error["message"].text;
  if (text.starts_with("aborting due to")) return;
  const Document& span = SpanOf(error, places_, target.package);
  if (const std::string& label = span["label"].text; !label.empty()) text += ": " + label;
  for (const Document& note : error["children"].items) {
    if (!span.present) text += fmt::format("\n{}", Abbreviate(note["message"].text, 600));
  }
  SourcePlaces::Place place{.line = span["line_start"].Number(),
                            .column = span["column_start"].Number()};
  if (span.present)
    place.path = places_.InTree(span["file_name"].text, target.package).value_or("");
  text = places_.AddBuildError(place, text, suite_);
  // A library is compiled once by itself and once with its tests.
  std::vector<std::string>& errors = errors_[target.id];
  constexpr size_t kMostErrors = 20;
  if (errors.size() < kMostErrors && std::ranges::count(errors, text) == 0) {
    errors.push_back(std::move(text));
  }
}

void Report::AddBuildProblems() {
  const std::string cause = errors_.empty()
                                ? "it does not build"
                                : "what it needs does not build: " + errors_.begin()->second[0];
  for (const TargetRun& target : targets_) {
    if (target.unbuilt()) errors_.try_emplace(target.target().id, std::vector{cause});
  }
  for (const auto& [id, errors] : errors_) {
    v1::TestResult& problem = *suite_.add_problems();
    problem.set_id(id);
    problem.set_status(TestStatus::FAILED);
    problem.set_failure(Failure::BUILD);
    problem.set_message(Abbreviate(Join(errors, "\n"), 4000));
  }
}

// A manifest, a dependency or a build script is at fault, so nothing is known about any test.
void Report::ExplainFailedBuild() {
  static const LazyRE2 kOfCrates = {
      "no matching package|failed to (download|select a version|get `|load source)|--offline|"
      "offline mode|needs to be updated but --"};
  static const LazyRE2 kOfHost = {
      "toolchain '.*' is not installed|rustup could not choose|requires rustc |linker `.*` not "
      "found|"
      "several matching instances"};
  const std::string& printed = suite_.run().stderr();
  v1::TestResult& problem = *suite_.add_problems();
  problem.set_status(TestStatus::FAILED);
  problem.set_failure(RE2::PartialMatch(printed, *kOfHost)     ? Failure::ENVIRONMENT
                      : RE2::PartialMatch(printed, *kOfCrates) ? Failure::DEPENDENCY
                                                               : Failure::BUILD);
  const size_t start = std::min(printed.find("error: "), printed.size());
  std::string message = errors_.empty() ? "" : Join(errors_.begin()->second, "\n") + '\n';
  message += start < printed.size() ? printed.substr(start) : printed;
  problem.set_message(Abbreviate(Trim(message), 4000));
}

SuiteRun Report::Finish(v1::RunResult run, const Limits& limits) && {
  suite_.set_id_root(JoinPath(bench_.root, bench_.project));
  HidePlantedTest(planted_, run);
  std::string printed;
  for (const TargetRun& target : targets_) printed += target.printed();
  run.mutable_stdout()->append(Abbreviate(printed, limits.output));
  *suite_.mutable_run() = std::move(run);
  suite_.set_listed(!targets_.empty() || (started_ && !building_));

  if (build_failed_) ExplainFailedBuild();
  if (suite_.listed()) AddBuildProblems();
  if (!unrun_.empty() && !building_ && !ForcedEnding(suite_.run(), limits)) {
    // Then no result may be believed, or the doctests would pass for the whole suite.
    targets_.clear();
    *suite_.add_problems() = FailureWithOutput(
        Failure::ENVIRONMENT,
        "cargo built the tests and gave no results: it has --no-run, or a `runner` for its target",
        suite_.run());
  }
  bool out_of_time = false;
  for (TargetRun& target : targets_) {
    out_of_time |= target.out_of_time();
    std::move(target).Finish({places_, tree_, limits, suite_});
  }
  MergeRepeats(suite_);
  if (out_of_time) suite_.mutable_run()->set_stopped_by(v1::StoppedBy::TIMEOUT);
  ExplainEnding(started_, limits, suite_);
  return std::move(suite_);
}

}  // namespace patchvet::cargo
