#include <algorithm>
#include <list>

#include <absl/strings/numbers.h>

#include "base/document.h"
#include "ecosystems/go/go_output.h"
#include "ecosystems/go/go_package.h"
#include "ecosystems/go/go_runner.h"
#include "runners/captures.h"

namespace patchvet::go {
namespace {

void AppendUpToLimit(std::string& kept, std::string_view text) {
  constexpr size_t kMostText = 1 << 20;
  if (kept.size() < kMostText) kept += text;
}

// One run of the go command.
struct Session {
  std::string folder;
  std::string text;                            // What it printed that is no event.
  std::map<std::string, std::string> builds;   // Their output, by package.
  std::map<std::string, std::string> unbuilt;  // By package, the one whose build failed.
  std::map<std::string, PackageRun> packages;
  bool failed = false;

  // Before Go 1.24, this line is all that says so, and at first it was no event.
  bool NoteUnbuilt(std::string_view line) {
    static const LazyRE2 kUnbuilt = {R"(FAIL\s+(\S+) \[(?:build|setup) failed\]\n?)"};
    const auto package = WholeMatch<1>(line, *kUnbuilt);
    if (package) unbuilt.emplace((*package)[0], "");
    return package.has_value();
  }
};

class Report {
 public:
  Report(ShimmedRun& run, std::string_view canary) : run_(run), canary_(canary) {}

  void ReadLine(std::string_view line) {
    if (ConsumePrefix(line, "patchvet: go ")) {
      sessions_.push_back({.folder = run_.places().InTree(line).value_or("")});
    } else if (sessions_.empty() || line.empty()) {
      return;
    } else if (ConsumePrefix(line, "patchvet: exit ")) {
      sessions_.back().failed = line != "0";
    } else if (const auto event = line.starts_with('{') ? ParseJson(line) : std::nullopt) {
      ReadEvent(*event, sessions_.back());
    } else {
      const std::string text = fmt::format("{}\n", line);
      AppendUpToLimit(printed_, text);
      if (!sessions_.back().NoteUnbuilt(text)) AppendUpToLimit(sessions_.back().text, text);
    }
  }

  SuiteRun Finish() && {
    SuiteRun& suite = run_.suite();
    // An earlier step of the command, such as `go vet`, may have failed.
    if (sessions_.empty()) DescribeBuild(suite.run().stderr(), run_.environment().project, run_);
    suite.mutable_run()->mutable_stdout()->append(Abbreviate(printed_, run_.limits().output));
    for (Session& session : sessions_) FinishSession(session);
    const auto has_id = [](const v1::TestResult& problem) { return !problem.id().empty(); };
    if (std::ranges::any_of(suite.problems(), has_id) || suite.run().exit_code() == 0) {
      suite.set_listed(!sessions_.empty());
    }
    return std::move(run_).Finish(!sessions_.empty());
  }

 private:
  void ReadEvent(const Document& event, Session& session) {
    const std::string& action = event["Action"].text;
    const std::string& path = event[event["Package"].present ? "Package" : "ImportPath"].text;
    const std::string& test = event["Test"].text;
    const std::string& output = event["Output"].text;
    if (action.starts_with("build-")) {
      AppendUpToLimit(session.builds[path], output);
      return AppendUpToLimit(printed_, output);
    }
    PackageRun& package = session.packages.try_emplace(path, path, run_).first->second;
    const bool is_canary = !canary_.empty() && test == canary_;
    if (action == "output") {
      // Or it would show in the output that explains a failure outside any test.
      if (is_canary && Contains(output, canary_)) return;
      if (!package.started()) session.NoteUnbuilt(output);
      const size_t listed = package.listed();
      const std::string_view text = package.TakeOutput(test, output);
      listed_ += package.listed() - listed;
      if (!is_canary && !text.starts_with("=== ")) AppendUpToLimit(printed_, text);
      return;
    }
    if (!event["FailedBuild"].text.empty()) session.unbuilt[path] = event["FailedBuild"].text;
    double seconds = 0;
    package.TakeAction(test, action,
                       absl::SimpleAtod(event["Elapsed"].text, &seconds) ? seconds : 0);
    if (test.empty() || Contains(test, "/")) return;
    if (action == "run" && run_.request().on_progress && !is_canary) {
      run_.request().on_progress(package.IdOf(test), done_, std::max(done_, listed_));
    }
    if (action == "pass" || action == "fail" || action == "skip") ++done_;
  }

  void FinishSession(Session& session) {
    for (const auto& [package, cause] : session.unbuilt) {
      const std::string& output =
          session.builds.contains(cause) ? session.builds[cause] : session.text;
      // Where a pattern found no packages, nothing is known about any.
      run_.AddProblem(package.ends_with("...") ? "" : ToValidUtf8(package),
                      DescribeBuild(output, session.folder, run_));
      session.packages.erase(package);
    }
    if (session.failed && session.packages.empty() && session.unbuilt.empty()) {
      run_.AddProblem("", DescribeBuild(session.text, session.folder, run_));
    }
    for (auto& [name, package] : session.packages) {
      run_.suite().set_listed(true);
      std::move(package).Finish(canary_);
    }
  }

  ShimmedRun& run_;
  std::string_view canary_;
  std::list<Session> sessions_;
  std::string printed_;
  size_t listed_ = 0;
  size_t done_ = 0;
};

}  // namespace

absl::StatusOr<SuiteRun> CollectResults(ShimmedRun& run, std::string_view canary) {
  Report report(run, canary);
  RETURN_IF_ERROR(run.Follow([&](std::string_view line) { report.ReadLine(line); }));
  return std::move(report).Finish();
}

}  // namespace patchvet::go
