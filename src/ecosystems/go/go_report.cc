#include "ecosystems/go/go_report.h"

#include <algorithm>

#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "ecosystems/go/go_output.h"
#include "runners/shim.h"

namespace patchvet::go {
namespace {

using nlohmann::json;

constexpr size_t kMostText = 1 << 20;

void AppendUpToLimit(std::string& kept, std::string_view text) {
  if (kept.size() < kMostText) kept += text;
}

// Events are flat, and the library recurses into what is not.
json ParseEvent(std::string_view line) {
  const auto is_flat = [](int depth, json::parse_event_t /*event*/, json& /*value*/) {
    return depth <= 1;
  };
  return line.starts_with('{') ? json::parse(line, is_flat, false) : json();
}

std::string TextOf(const json& event, const char* key) {
  const auto found = event.find(key);
  return found != event.end() && found->is_string() ? found->get<std::string>() : "";
}

}  // namespace

Report::Report(const Workbench& bench, const RunRequest& request, const FileTree& tree,
               std::string planted)
    : bench_(bench),
      request_(request),
      tree_(tree),
      planted_(std::move(planted)),
      places_(tree, bench.root) {}

void Report::ReadLine(std::string_view line) {
  constexpr std::string_view kStart = "patchvet: go ";
  if (line.starts_with(kStart)) {
    sessions_.push_back({.folder = places_.InTree(line.substr(kStart.size())).value_or("")});
    return;
  }
  if (sessions_.empty() || line.empty()) return;
  Session& session = sessions_.back();
  if (line.starts_with("patchvet: exit ")) {
    session.failed = !line.ends_with(" 0");
    return;
  }
  const json event = ParseEvent(line);
  if (!event.is_object()) {
    const std::string text = fmt::format("{}\n", line);
    AppendUpToLimit(printed_, text);
    if (!NoteUnbuilt(text, session)) AppendUpToLimit(session.text, text);
    return;
  }
  const auto seconds = event.find("Elapsed");
  ReadEvent(
      {.action = TextOf(event, "Action"),
       .package = TextOf(event, event.contains("Package") ? "Package" : "ImportPath"),
       .test = TextOf(event, "Test"),
       .output = TextOf(event, "Output"),
       .failed_build = TextOf(event, "FailedBuild"),
       .seconds = seconds != event.end() && seconds->is_number() ? seconds->get<double>() : 0},
      session);
}

// Before Go 1.24, this line is all that says so, and at first it was no event.
bool Report::NoteUnbuilt(const std::string& line, Session& session) {
  static const LazyRE2 kUnbuilt = {R"(FAIL\s+(\S+) \[(?:build|setup) failed\]\n)"};
  std::string package;
  if (!line.starts_with("FAIL") || !RE2::FullMatch(line, *kUnbuilt, &package)) return false;
  session.unbuilt.try_emplace(package);
  return true;
}

void Report::ReadEvent(const Event& event, Session& session) {
  if (event.action.starts_with("build-")) {
    AppendUpToLimit(session.builds[event.package], event.output);
    AppendUpToLimit(printed_, event.output);
    return;
  }
  PackageRun& package = session.packages.try_emplace(event.package, event.package).first->second;
  const bool is_planted = !planted_.empty() && event.test == planted_;
  if (event.action == "output") {
    // Or it would show in the output that explains a failure outside any test.
    if (is_planted && Contains(event.output, planted_)) return;
    if (!package.started()) NoteUnbuilt(event.output, session);
    const size_t listed = package.listed();
    const std::string_view text = package.TakeOutput(event.test, event.output);
    listed_ += package.listed() - listed;
    if (!is_planted && !text.starts_with("=== ")) AppendUpToLimit(printed_, text);
    return;
  }
  if (!event.failed_build.empty()) session.unbuilt[event.package] = event.failed_build;
  package.TakeAction(event.test, event.action, event.seconds);
  if (event.test.empty() || Contains(event.test, "/")) return;
  if (event.action == "run" && request_.on_progress && !is_planted) {
    request_.on_progress(package.IdOf(event.test), done_, std::max(done_, listed_));
  }
  if (event.action == "pass" || event.action == "fail" || event.action == "skip") ++done_;
}

void Report::FinishSession(Session& session, const Limits& limits) {
  for (const auto& [package, cause] : session.unbuilt) {
    const auto output = session.builds.find(cause);
    v1::TestResult problem =
        DescribeBuild(output != session.builds.end() ? output->second : session.text,
                      session.folder, places_, suite_);
    // Where a pattern found no packages, nothing is known about any.
    if (!package.ends_with("...")) problem.set_id(ToValidUtf8(package));
    *suite_.add_problems() = std::move(problem);
    session.packages.erase(package);
  }
  if (session.failed && session.packages.empty() && session.unbuilt.empty()) {
    v1::TestResult problem = DescribeBuild(session.text, session.folder, places_, suite_);
    *suite_.add_problems() = std::move(problem);
  }
  for (auto& [name, package] : session.packages) {
    suite_.set_listed(true);
    out_of_time_ |= package.out_of_time();
    std::move(package).Finish({places_, tree_, limits, planted_, suite_});
  }
}

SuiteRun Report::Finish(v1::RunResult run, const Limits& limits) && {
  suite_.set_id_root(JoinPath(bench_.root, bench_.project));
  // An earlier step of the command, such as `go vet`, may have failed.
  if (sessions_.empty()) DescribeBuild(run.stderr(), bench_.project, places_, suite_);
  run.mutable_stdout()->append(Abbreviate(printed_, limits.output));
  *suite_.mutable_run() = std::move(run);
  for (Session& session : sessions_) FinishSession(session, limits);
  MergeRepeats(suite_);
  const auto has_id = [](const v1::TestResult& problem) { return !problem.id().empty(); };
  if (std::ranges::any_of(suite_.problems(), has_id) || suite_.run().exit_code() == 0) {
    suite_.set_listed(!sessions_.empty());
  }
  if (out_of_time_) suite_.mutable_run()->set_stopped_by(v1::StoppedBy::TIMEOUT);
  ExplainEnding(!sessions_.empty(), limits, suite_);
  return std::move(suite_);
}

}  // namespace patchvet::go
