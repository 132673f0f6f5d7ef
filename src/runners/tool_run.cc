#include "runners/tool_run.h"

#include "base/path.h"
#include "base/text.h"

namespace patchvet {

std::optional<std::string> ValueIn(const std::vector<std::string>& env, std::string_view name) {
  std::optional<std::string> last;
  for (const std::string& variable : env) {
    if (const auto [given, value] = SplitOnce(variable, "="); given == name) last = value;
  }
  return last;
}

std::vector<std::string> NarrowingPatterns(const Selection& selection) {
  if (!selection.exact.empty() || selection.only.empty()) return {};
  std::vector<std::string> patterns = selection.only;
  patterns.insert(patterns.end(), selection.required.begin(), selection.required.end());
  return patterns;
}

v1::TestResult ResultWith(v1::TestStatus::Value status, std::string_view why) {
  v1::TestResult result;
  result.set_status(status);
  result.set_message(Abbreviate(Trim(why), 400));
  return result;
}

ToolRun::ToolRun(const TestEnvironment& environment, const RunRequest& request,
                 BuildOutputRules rules, std::vector<std::string> argv)
    : Collector(environment, request),
      build_output_(environment, request, std::move(rules)),
      command_(build_output_.CommandOn(std::move(argv))) {}

void ToolRun::AddFile(std::string_view path, File file) {
  command_.writes.push_back(
      {JoinPath(kSandboxRunFolder, path), &files_.emplace_back(std::move(file))});
}

void ToolRun::AddToTree(std::string_view path, File file) {
  command_.writes.push_back(
      {JoinPath(environment().root, path), &files_.emplace_back(std::move(file))});
}

void ToolRun::Set(std::string_view name, std::string_view value) {
  std::erase_if(command_.env,
                [&](const auto& other) { return SplitOnce(other, "=").first == name; });
  command_.env.push_back(fmt::format("{}={}", name, value));
}

void ToolRun::SetAll(const std::vector<std::string>& variables) {
  for (const std::string& variable : variables) {
    const auto [name, value] = SplitOnce(variable, "=");
    Set(name, value);
  }
}

void ToolRun::Default(std::string_view name, std::string_view value) {
  if (!ValueIn(command_.env, name)) Set(name, value);
}

absl::Status ToolRun::Follow(std::function<void(std::string_view)> on_line) {
  ASSIGN_OR_RETURN(SandboxedProcess process,
                   Run(policy(), command_, {.on_line = std::move(on_line)}));
  process_.emplace(std::move(process));
  return absl::OkStatus();
}

}  // namespace patchvet
