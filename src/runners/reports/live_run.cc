#include "runners/reports/live_run.h"

#include <algorithm>

#include "base/finding.h"
#include "base/path.h"
#include "base/text.h"

namespace patchvet {
namespace {

using v1::TestStatus;

constexpr size_t kLongestLine = 1 << 20;
constexpr int kMostResults = 1'000'000;
constexpr int kMostProblems = 5000;
constexpr int kMostFrames = 16;
constexpr int kMostBuildErrors = 50;
// Past this many results, messages are short, so that a flood of failures takes little memory.
constexpr int kResultsWithLongMessages = 20'000;

}  // namespace

LiveRun::LiveRun(const Workbench& bench, const RunRequest& request)
    : bench_(bench), request_(request), tree_(bench.base, request.changes) {
  if (request.fail_fast_except) {
    tolerated_.insert(request.fail_fast_except->begin(), request.fail_fast_except->end());
  }
}

absl::Status LiveRun::Follow(SandboxedProcess& process,
                             const std::function<void(std::string_view)>& read) {
  const std::stop_callback cancel(bench_.stop, [this] { stop_.request_stop(); });
  const std::stop_callback expire(bench_.overdue, [this] { stop_.request_stop(); });
  std::string line;
  const auto split = [&](std::string_view bytes) {
    while (!bytes.empty() && !stop_.stop_requested()) {
      const size_t end = bytes.find('\n');
      line += bytes.substr(0, std::min(end, kLongestLine - line.size()));
      if (end == std::string_view::npos) return;
      bytes.remove_prefix(end + 1);
      read(line);
      line.clear();
    }
  };
  ASSIGN_OR_RETURN(*suite_.mutable_run(),
                   process.Wait({.stop = stop_.get_token(), .on_report = split}));
  if (bench_.stop.stop_requested()) return Cancelled();
  if (run().stopped_by() == v1::StoppedBy::CANCELLED) {
    suite_.mutable_run()->set_stopped_by(failed_fast_ ? v1::StoppedBy::NONE
                                                      : v1::StoppedBy::TIMEOUT);
  }
  return absl::OkStatus();
}

std::vector<int> LiveRun::PartsOf(const std::string& id) const {
  std::vector<int> parts;
  for (const char* joint : {"::", "[", "(", "{"}) {
    const std::string start = id + joint;
    for (auto next = index_.lower_bound(start);
         next != index_.end() && next->first.starts_with(start); ++next) {
      parts.push_back(next->second);
    }
  }
  return parts;
}

void LiveRun::SumUpExactIds() {
  for (const std::string& id : request_.selection.exact) {
    if (index_.contains(id)) continue;
    for (const int part : PartsOf(id)) {
      v1::TestResult result = suite_.results(part);
      result.set_id(id);
      const bool is_open = result.status() == TestStatus::NOT_RUN;
      Record(std::move(result));
      if (is_open) break;
    }
  }
}

void LiveRun::Expect(const std::string& id) {
  if (index_.contains(id) || !PartsOf(id).empty()) return;
  v1::TestResult result;
  result.set_id(ToValidUtf8(id));
  result.set_status(TestStatus::NOT_RUN);
  Record(std::move(result));
}

void LiveRun::Announce(std::string_view id, size_t total) const {
  if (request_.on_progress) {
    request_.on_progress(id, index_.size(), std::max(total, index_.size() + 1));
  }
}

void LiveRun::Record(v1::TestResult result) {
  const bool failed = result.status() == TestStatus::FAILED;
  if (!failed) result.set_failure(v1::Failure::NONE);
  if (suite_.results_size() > kResultsWithLongMessages) {
    result.set_message(Abbreviate(result.message(), 200));
    result.clear_frames();
    result.clear_failed_subtests();
  }
  if (failed && request_.fail_fast_except && !tolerated_.contains(result.id())) {
    failed_fast_ = true;
    stop_.request_stop();
  }
  if (v1::TestResult* known = Find(result.id()); known != nullptr) {
    const bool passed_elsewhere =
        known->status() == TestStatus::PASSED && result.status() == TestStatus::SKIPPED;
    if (known->status() != TestStatus::FAILED && !passed_elsewhere) *known = std::move(result);
  } else if (suite_.results_size() < kMostResults) {
    index_.emplace(result.id(), suite_.results_size());
    *suite_.add_results() = std::move(result);
  }
}

void LiveRun::AddProblem(std::string id, v1::TestResult problem) {
  problem.set_id(std::move(id));
  const auto is_the_same = [&](const v1::TestResult& known) {
    return known.id() == problem.id() && known.failure() == problem.failure();
  };
  if (suite_.problems_size() < kMostProblems &&
      std::ranges::none_of(suite_.problems(), is_the_same)) {
    *suite_.add_problems() = std::move(problem);
  }
}

v1::TestResult* LiveRun::Find(std::string_view id) {
  const auto found = index_.find(id);
  return found == index_.end() ? nullptr : suite_.mutable_results(found->second);
}

bool LiveRun::AnyFailed() const {
  const auto failed = [](const v1::TestResult& one) { return one.status() == TestStatus::FAILED; };
  return std::ranges::any_of(suite_.results(), failed) ||
         std::ranges::any_of(suite_.problems(), failed);
}

std::optional<std::string> LiveRun::InTree(std::string_view path) const {
  std::string normal = NormalPath(path);
  if (normal.starts_with('/')) {
    if (!IsWithin(normal, bench_.root)) return std::nullopt;
    normal = RelativePath(normal, bench_.root);
  }
  if (normal.empty() || HasComponent(normal, "..")) return std::nullopt;
  const std::optional<FileMode> mode = tree_.Mode(normal);
  return mode && mode != FileMode::kFolder ? std::optional(normal) : std::nullopt;
}

const std::string& LiveRun::TextOf(const std::string& path) {
  const auto [text, is_new] = texts_.try_emplace(path);
  if (is_new) text->second = tree_.Read(path).value_or(File{}).content;
  return text->second;
}

std::string_view LiveRun::LineOf(const std::string& path, uint32_t line) {
  const std::vector<std::string_view> lines = Lines(TextOf(path));
  return line >= 1 && line <= lines.size() ? lines[line - 1] : "";
}

void LiveRun::AddFrame(std::string_view path, uint32_t line, std::string_view function,
                       v1::TestResult& result) {
  const std::optional<std::string> file = InTree(path);
  if (!file || result.frames_size() == kMostFrames) return;
  v1::Frame& frame = *result.add_frames();
  frame.set_path(ToValidUtf8(*file));
  frame.set_line(line);
  frame.set_function(Abbreviate(function, 200));
  frame.set_source_line(Abbreviate(LineOf(*file, line), 400));
}

void LiveRun::AddBuildError(std::string_view path, uint32_t line, uint32_t column,
                            std::string_view message) {
  if (suite_.build_errors_size() == kMostBuildErrors) return;
  const std::string file = InTree(path).value_or("");
  v1::Finding error = MakeFinding({.rule = "build-error",
                                   .failure = v1::Failure::BUILD,
                                   .path = file,
                                   .line = file.empty() ? 0 : line,
                                   .column = file.empty() ? 0 : column,
                                   .message = message,
                                   .source_line = file.empty() ? "" : LineOf(file, line)});
  const auto is_the_same = [&](const v1::Finding& known) {
    return known.path() == error.path() && known.line() == error.line() &&
           known.message() == error.message();
  };
  if (std::ranges::none_of(suite_.build_errors(), is_the_same)) {
    *suite_.add_build_errors() = std::move(error);
  }
}

}  // namespace patchvet
