#include <algorithm>
#include <list>
#include <utility>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "ecosystems/rust/cargo_runner.h"
#include "ecosystems/rust/cargo_target.h"
#include "ecosystems/rust/cargo_tree.h"
#include "runners/captures.h"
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

// Of a build that cargo gave up on, by what it printed.
Failure::Value CauseOfFailedBuild(std::string_view printed) {
  static const LazyRE2 kOfCrates = {
      "no matching package|failed to (download|select a version|get `|load source)|--offline|"
      "offline mode|needs to be updated but --"};
  static const LazyRE2 kOfHost = {
      "toolchain '.*' is not installed|rustup could not choose|requires rustc |"
      "linker `.*` not found|several matching instances"};
  return RE2::PartialMatch(printed, *kOfHost)     ? Failure::ENVIRONMENT
         : RE2::PartialMatch(printed, *kOfCrates) ? Failure::DEPENDENCY
                                                  : Failure::BUILD;
}

std::string_view FromFirstError(std::string_view printed) {
  return Contains(printed, "error: ") ? printed.substr(printed.find("error: ")) : printed;
}

class Report {
 public:
  Report(ShimmedRun& run, std::string_view canary) : run_(run), canary_(canary) {}

  void ReadLine(std::string_view line) {
    const auto [word, rest] = SplitOnce(line, " ");
    if (word == "cargo") {
      started_ = building_ = true;
      folder_ = rest;
      variant_ = std::exchange(next_variant_, "");
    } else if (word == "also") {
      next_variant_ = rest;
    } else if (building_ && line.starts_with('{')) {
      ReadMessage(ParseJson(line).value_or(Document()));
    } else if (word == "complaint") {
      complaint_.append(rest).append("\n");
    } else if (word == "exit") {
      EndCall(building_ && rest != "0");
    } else if (word == "compiled") {
      compilations_.emplace_back();
      compiled_in_ = rest;
    } else if (word == "cfg" && !compilations_.empty()) {
      std::string name(rest);
      std::erase(name, '"');
      compilations_.back().names.insert(std::move(name));
    } else if (word == "read" && !compilations_.empty()) {
      ReadSourceFile(rest);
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
    if (started_ && run_.request().selection.exact.empty()) NoteUncompiled(compilations_, run_);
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
            .doctests = doctests,
            .variant = variant_};
  }

  // As a makefile has it.
  void ReadSourceFile(std::string_view escaped) {
    static const LazyRE2 kSpace = {R"(\\ )"};
    std::string path = ReplaceMatches(escaped, *kSpace, " ");
    if (!path.starts_with('/')) path = JoinPath(compiled_in_, path);
    path = NormalPath(path);
    const std::string& root = run_.environment().root;
    if (IsWithin(path, root)) compilations_.back().files.insert(RelativePath(path, root));
  }

  void EndCall(bool failed) {
    const std::string complaint = std::exchange(complaint_, "");
    if (variant_.empty()) {
      build_failed_ |= failed;
      return;
    }
    if (failed) unrun_.clear();
    building_ = build_failed_;
    const std::string package = run_.places().InTree(folder_).value_or("");
    const std::string folder = RelativePath(package, run_.environment().project);
    std::string note = fmt::format("the change also needs `{}`{}{}", variant_,
                                   folder.empty() ? "" : " in ", folder);
    if (failed)
      note += fmt::format(", which fails: {}", Abbreviate(FromFirstError(complaint), 600));
    run_.suite().add_notes(ToValidUtf8(note));
    // What the host lacks for it leaves the code unbuilt, and is no fault of the patch.
    if (failed && CauseOfFailedBuild(complaint) == Failure::BUILD) {
      const std::string library = LibraryOf(ManifestIn(run_.tree(), package), package);
      errors_[TargetAt(JoinPath(run_.environment().root, library), false).id].push_back(note);
    }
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
      if (Contains(message["package_id"].text, "path+file:")) {
        ReadError(message["message"], TargetAt(root_file, false));
      } else if (!message["target"]["name"].text.starts_with("build-script-")) {
        broken_crates_.try_emplace(CrateName(message["target"]["name"].text),
                                   Abbreviate(message["message"]["message"].text, 600));
      }
    }
  }

  void ReadError(const Document& error, const Target& target) {
    std::string text = error["message"].text;
    if (text.starts_with("aborting due to")) return;
    SourcePlaces& places = run_.places();
    const Document& span = SpanOf(error, places, target.package);
    if (const std::string& label = span["label"].text; !label.empty()) text += ": " + label;
    const std::string& code = error["code"]["code"].text;
    if (!code.empty() && code[0] != 'E') text += fmt::format(" ({} `{}`)", kDeniedLint, code);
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
      const std::string lack = BrokenCrateBehind(errors[0]);
      run_.AddProblem(id, FailedResult(lack.empty() ? Failure::BUILD : Failure::DEPENDENCY,
                                       lack + Join(errors, "\n")));
    }
  }

  // An empty crate stands in for each dependency that does not compile. Empty if `error` is not
  // about one of those.
  std::string BrokenCrateBehind(std::string_view error) const {
    for (const auto& [name, cause] : broken_crates_) {
      const auto names_it = [&](const char* end) { return Contains(error, '`' + name + end); };
      if (names_it("`") || names_it("::")) {
        return fmt::format("the crate {} {}: {}\n", name, kBrokenCrate, cause);
      }
    }
    return "";
  }

  // A manifest or a missing dependency is at fault, so nothing is known about any test.
  void ExplainFailedBuild() {
    const std::string& printed = run_.run().stderr();
    std::string message = errors_.empty() ? "" : Join(errors_.begin()->second, "\n") + '\n';
    message += FromFirstError(printed);
    run_.AddProblem("", FailedResult(CauseOfFailedBuild(printed), message));
  }

  ShimmedRun& run_;
  std::string_view canary_;
  bool started_ = false;
  bool building_ = false;
  bool build_failed_ = false;
  std::map<std::string, std::string> unrun_;  // The root file of each program, by its name.
  std::map<std::string, std::vector<std::string>> errors_;  // By the target's id.
  std::map<std::string, std::string> broken_crates_;  // Those of others, with their first errors.
  // These are of the present call of cargo.
  std::string folder_;
  std::string variant_;
  std::string next_variant_;
  std::string complaint_;
  std::vector<Compilation> compilations_;
  std::string compiled_in_;  // The last one's folder.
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
