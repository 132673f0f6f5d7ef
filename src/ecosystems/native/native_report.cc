#include "ecosystems/native/native_report.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "project/test_names.h"
#include "runners/build_variants.h"
#include "runners/captures.h"
#include "runners/ending.h"
#include "runners/subprojects.h"

namespace patchvet::native {
namespace {

using v1::Failure;

constexpr char kMark = '\x1e';
constexpr size_t kLongestSection = 64 << 20;
constexpr size_t kMostAtOnce = 1000;
// As patchvet_trace.c cuts it.
constexpr size_t kLongestCommand = 500;

}  // namespace

std::string TracedCommand(const std::vector<std::string>& words) {
  return Join(words, " ").substr(0, kLongestCommand);
}

void NativeReport::Read(std::string_view line) {
  // A stack may arrive in the middle of one of the tool's lines.
  static const LazyRE2 kStack = {R"(\x1e((?:crash|hang|exit)\t))"};
  if (const auto stack = FirstMatch<1>(line, *kStack)) {
    const auto [event] = *stack;
    if (interrupted_line_.empty()) interrupted_line_.assign(line.begin(), event.begin() - 1);
    return ReadStack(Split({event.begin(), line.end()}, '\t'));
  }
  if (line.starts_with(kMark)) {
    ReadEvent(line.substr(1));
  } else if (!section_) {
    OnLine(std::exchange(interrupted_line_, "").append(line));
  } else if (section_text_.size() < kLongestSection) {
    section_text_.append(line).append("\n");
  }
}

void NativeReport::ReadEvent(std::string_view event) {
  if (ConsumePrefix(event, "begin ")) {
    section_ = event;
    section_text_.clear();
  } else if (event == "end" && section_) {
    ReadSection();
    section_.reset();
  } else if (ConsumePrefix(event, "unread ")) {
    if (FindChange(run_.request().changes, event) != nullptr) unread_.emplace(event);
  } else if (event == "untracked") {
    reads_are_unknown_ = true;
  } else {
    OnEvent(event);
  }
}

void NativeReport::ReadSection() {
  const std::string head = section_.value_or("");
  const auto [kind, name] = SplitOnce(head, " ");
  const std::string project = JoinPath(run_.environment().root, run_.environment().project);
  if (kind == "configure") {
    run_.AddProblem("", ReadConfigureLog(section_text_, project, run_));
  } else if (kind == "meson") {
    run_.AddProblem("", ReadMesonLog(section_text_, name.empty() ? project : name, run_));
  } else if (kind == "build") {
    build_failure_ = ReadBuildLog(section_text_, name.empty() ? project : name, run_);
  } else {
    OnSection(kind, std::string(name), section_text_);
  }
}

// The event and the command, and then a function and its place for each frame, innermost first.
void NativeReport::ReadStack(const std::vector<std::string_view>& fields) {
  static const LazyRE2 kFileAndLine = {R"((.*?):(\d+)(?: .*)?)"};
  if (stacks_.size() == kMostAtOnce) stacks_.clear();
  Stack& stack = stacks_[std::string(fields[1])] = {.event = std::string(fields[0])};
  for (size_t i = 2; i + 1 < fields.size(); i += 2) {
    stack.reaches_main |= fields[i] == "main";
    const auto [path, line] = WholeMatch<2>(fields[i + 1], *kFileAndLine).value_or(Captures<2>());
    run_.places().AddFrame({NormalPath(path), NumberIn(line)}, fields[i], stack.frames);
  }
  std::reverse(stack.frames.mutable_frames()->begin(), stack.frames.mutable_frames()->end());
}

void NativeReport::AddStack(const std::string& command, v1::TestResult& result) const {
  const auto stack = stacks_.find(command);
  if (stack == stacks_.end() || stack->second.frames.frames().empty()) return;
  *result.mutable_frames() = stack->second.frames.frames();
}

// A program without a framework has only its exit code to say that all its checks ran. So a call of
// exit(0) that the patch adds to the code under test, made before they could, is no pass.
std::optional<v1::TestResult> NativeReport::EarlyExitOf(const std::string& command) const {
  const auto stack = stacks_.find(command);
  if (stack == stacks_.end() || stack->second.event != "exit") return std::nullopt;
  const auto& frames = stack->second.frames.frames();
  const auto is_of_tests = [&](const v1::Frame& frame) {
    return roles_.IsTestFile(frame.path(), run_.tree());
  };
  const auto is_new_source = [&](const v1::Frame& frame) {
    const FileChange* change = FindChange(run_.request().changes, frame.path());
    return change != nullptr && !is_of_tests(frame) &&
           (!change->before || !Contains(change->before->content, Trim(frame.source_line())));
  };
  if (frames.empty() || is_of_tests(*frames.rbegin()) ||
      std::ranges::none_of(frames, is_new_source) ||
      (stack->second.reaches_main && std::ranges::none_of(frames, is_of_tests))) {
    return std::nullopt;
  }
  v1::TestResult failure = LeftBeforeItsChecks();
  AddStack(command, failure);
  return failure;
}

void NativeReport::ReportBuild(std::string_view driver) {
  SuiteRun& suite = run_.suite();
  if (build_failure_) {
    if (suite.results().empty()) suite.clear_problems();
    if (suite.results().empty() || hides_unknown_tests_) {
      return run_.AddProblem("", build_failure_->result);
    }
    if (build_failure_->targets.empty()) build_failure_->targets.insert("all");
    for (const std::string& target : build_failure_->targets) {
      // Unless a test of that name already stands for it.
      if (std::ranges::count(suite.problems(), target, &v1::TestResult::id) > 0) continue;
      run_.AddProblem(fmt::format("(target {})", target), build_failure_->result);
    }
  }
  if (run_.AnyFailed() || suite.listed()) return;
  const v1::RunResult& run = run_.run();
  // Its own build step may be one that has no stand-in.
  v1::TestResult why =
      ReadBuildLog(run.stdout() + run.stderr(),
                   JoinPath(run_.environment().root, run_.environment().project), run_)
          .result;
  if (suite.build_errors().empty()) {
    why = FailureWithOutput(
        NeverStarted(run) ? Failure::ENVIRONMENT : Failure::BUILD,
        fmt::format("the command exited with {} before {} ran", run.exit_code(), driver), run);
  }
  run_.AddProblem("", std::move(why));
}

void NativeReport::ReportUnbuilt() {
  if (reads_are_unknown_) {
    run_.suite().add_notes(
        "this file system keeps no times of access, so it is not known whether the build took in "
        "each changed file");
  }
  for (const std::string& path : unread_) {
    const std::string own = RelativePath(path, run_.environment().project);
    NoteUnbuilt(path, 0, !IsTooling(own) && !IsAside(Parent(own)), run_.suite());
  }
}

}  // namespace patchvet::native
