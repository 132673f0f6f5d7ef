#include "ecosystems/native/native_runner.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "ecosystems/native/test_cases.h"
#include "runners/captures.h"

namespace patchvet::native {
namespace {

constexpr uint64_t kMemoryOfACompiler = uint64_t{1} << 30;
// A variable may be 128 KiB long.
constexpr size_t kLongestFilter = 100'000;

std::string PlainBuildFolder(const std::string& given, const RunnerChoice& choice) {
  const std::string folder = NormalPath(JoinPath(choice.project, given));
  const bool is_plain =
      !given.empty() && !given.starts_with('/') && given.find_first_of("$~`") == std::string::npos;
  return is_plain && !folder.empty() && !HasComponent(folder, "..") && !choice.base.Mode(folder)
             ? folder
             : "";
}

// No build tool sees that a new header takes the place of one further along the search path.
bool MayShadowAHeader(const FileChange& change, const FileTree& base) {
  if (change.before || !(IsNativeHeader(change.path) || Extension(change.path).empty()))
    return false;
  const std::string_view name = BaseName(change.path);
  const auto has_that_name = [&](const std::string& path) {
    return BaseName(path).starts_with(name);  // Also config.h.in.
  };
  return Extension(name).empty() || Exists(JoinPath("/usr/include", name)) ||
         Exists(fmt::format("/usr/include/{}/{}", BaseName(Parent(change.path)), name)) ||
         std::ranges::any_of(base.Paths(), has_that_name);
}

// Whether the build tool can be trusted to notice the change by itself.
bool IsTracked(const FileChange& change) {
  return IsNativeSource(change.path) || (IsNativeHeader(change.path) && change.after);
}

bool ChangesCode(const FileChange& change) {
  static const LazyRE2 kNoCode = {
      R"re((?s)("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|//[^\n]*|/\*.*?\*/|\s+)re", RE2::Latin1};
  return change.after && (IsNativeSource(change.path) || IsNativeHeader(change.path)) &&
         ReplaceMatches(ContentOf(change.before), *kNoCode, "\\1") !=
             ReplaceMatches(change.after->content, *kNoCode, "\\1");
}

// The files that the stand-ins pick tests by: those to run whole, and those to run in part.
std::map<std::string, std::string> SelectionFiles(const Selection& selection) {
  // Any other framework's case may have "::" in its name.
  static const LazyRE2 kOfGoogleTest = {R"(::[\w/]+\.[\w/]+$)"};
  std::map<std::string, std::string> files;
  for (const std::string& id : selection.exact) {
    const size_t end = RE2::PartialMatch(id, *kOfGoogleTest) ? id.rfind("::") : id.find("::");
    const bool is_part =
        end != std::string::npos && !std::ranges::binary_search(selection.exact, id.substr(0, end));
    files[is_part ? "partly" : "whole"] += fmt::format("={}\n", id.substr(0, end));
    if (is_part) files["filter"] += fmt::format("{}:", id.substr(end + 2));
  }
  if (files.contains("filter") && files["filter"].size() > kLongestFilter) files["filter"].clear();
  for (const std::string& name : NarrowingPatterns(selection)) {
    files["whole"] += fmt::format("~{}\n", SplitOnce(name, "::").first);
  }
  if (const std::string filter = CatchFilter(selection); !filter.empty()) {
    files["catch-filter"] = filter;
    files["doctest-filter"] = DoctestFilter(selection);
  }
  return files;
}

// The base's files that define cases of Catch2 or doctest.
std::vector<std::string> FilesForCanaries(const RunnerChoice& choice) {
  static const LazyRE2 kCase = {R"((?m)^\s*(TEST_CASE|SCENARIO)\s*\()", RE2::Latin1};
  std::vector<std::string> files;
  for (const std::string& path : PathsBelow(choice.base.Paths(), choice.project)) {
    if (IsNativeSource(path) && SoundsLikeTests(RelativePath(path, choice.project)) &&
        RE2::PartialMatch(ContentOf(choice.base, path), *kCase)) {
      files.push_back(path);
    }
  }
  return files;
}

}  // namespace

std::string OptionValue(const std::vector<std::string>& words, std::string_view option) {
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] == option) return i + 1 < words.size() ? words[i + 1] : "";
    std::string_view rest = words[i];
    if (ConsumePrefix(rest, option)) return std::string(rest.substr(rest.starts_with('=') ? 1 : 0));
  }
  return "";
}

std::string NewBuildFolder(const FileTree& base, std::string_view project) {
  return base.Mode(JoinPath(project, "build")) ? "build-patchvet" : "build";
}

absl::Status AddBuildTools(const std::vector<std::string_view>& programs, Toolchain& toolchain) {
  for (const std::string_view program : programs) {
    if (toolchain.Add(program)) continue;
    return Unavailable(
        "`{}` is not installed, or is not on the PATH. Install it, or let `--setup auto` get it",
        program);
  }
  for (const std::string_view program : {"cc", "c++", "make", "pkg-config"}) toolchain.Add(program);
  return absl::OkStatus();
}

NativeRunner::NativeRunner(const RunnerChoice& choice, const ShellCommand& command,
                           Invocation invocation, const Tool& tool)
    : CommandRunner(choice, command.text, std::move(invocation)),
      build_folder_(PlainBuildFolder(tool.build_folder, choice)),
      roles_(choice, build_folder_),
      stand_ins_(tool.stand_ins),
      scripts_(tool.scripts, choice, roles_),
      canary_files_(FilesForCanaries(choice)) {
  invocation_.argv.insert(
      invocation_.argv.begin(),
      {"/bin/sh", JoinPath(kSandboxLibraryFolder, "patchvet_native.sh"), "start"});
}

FileRole NativeRunner::RoleOf(const FileChange& change, const FileTree& base) const {
  const std::optional<FileRole> role = scripts_.RoleOf(change, base);
  return role ? *role : roles_.RoleOf(change, base);
}

std::optional<File> NativeRunner::WithBaseParts(const FileChange& change) const {
  return scripts_.IsScript(change.path) ? scripts_.WithBaseParts(change)
                                        : roles_.WithBaseParts(change);
}

absl::StatusOr<SuiteRun> NativeRunner::Run(const TestEnvironment& environment,
                                           const RunRequest& request) const {
  RunRequest building = request;
  const auto may_shadow = [&](const FileChange& change) {
    return MayShadowAHeader(change, environment.base);
  };
  if (build_folder_.empty() || std::ranges::any_of(request.changes, may_shadow)) {
    building.build_output.clear();
  }
  if (!CanSelect()) building.selection = {};
  std::ranges::sort(building.selection.exact);
  BuildOutputRules rules;
  if (!build_folder_.empty()) rules.folders = {build_folder_};
  ToolRun run(environment, building, std::move(rules), invocation_.argv);
  SetVariables(run);
  AddLists(run);

  const std::unique_ptr<NativeReport> report = NewReport(run);
  run.KillAtFailure();
  RETURN_IF_ERROR(run.Follow([&](std::string_view line) { report->Read(line); }));
  // Until the tests have run, the script has not marked the folder as its own to renew.
  if (run.suite().listed()) run.KeepBuildOutput();
  return std::move(*report).Finish();
}

void NativeRunner::AddLists(ToolRun& run) const {
  std::map<std::string, std::string> files = SelectionFiles(run.request().selection);
  const auto list = [&](std::string& text, const std::string& path) {
    const std::optional<FileMode> mode = run.tree().Mode(path);
    if ((mode == FileMode::kRegular || mode == FileMode::kExecutable) && !Contains(path, "\n"))
      text += path + '\n';
  };
  std::string& canaries = files["canaries"];
  for (const std::string& path : canary_files_) list(canaries, path);
  std::string& changed = files["changed"];
  for (const FileChange& change : run.request().changes) {
    if (IsWithin(change.path, project_) && ChangesCode(change) &&
        !roles_.IsTestFile(change.path, run.tree())) {
      list(changed, change.path);
    }
  }
  for (auto& [name, text] : files) run.AddFile(name, {.content = std::move(text)});
}

void NativeRunner::SetVariables(ToolRun& run) const {
  using std::chrono::milliseconds;
  const Limits& limits = run.policy().limits;
  const uint64_t cores = std::max(1U, std::thread::hardware_concurrency());
  const uint64_t jobs = std::clamp<uint64_t>(limits.memory / kMemoryOfACompiler, 1, cores);
  run.Default("CMAKE_BUILD_PARALLEL_LEVEL", std::to_string(jobs));

  // Early enough to turn a stack's addresses into places.
  const auto deadline = std::chrono::system_clock::now() + limits.wall -
                        std::clamp(limits.wall / 10, milliseconds(700), milliseconds(5000));
  run.Set("PATCHVET_DEADLINE", std::to_string(std::chrono::system_clock::to_time_t(deadline)));
  run.Set("PATCHVET_REPORT", kSandboxReportPipe);
  run.Set("PATCHVET_TOOLS", stand_ins_);
  run.Set("PATCHVET_ROOT", run.environment().root);
  run.Set("PATCHVET_RECORDS", JoinPath(run.environment().root, RecordsFolder()));
  if (run.request().canary && !canary_files_.empty()) run.Set("PATCHVET_CANARIES", "1");
  if (run.request().build_output.empty()) return;
  run.Set("PATCHVET_BUILD", JoinPath(run.environment().root, build_folder_));
  if (run.request().keep_build_output) run.Set("PATCHVET_KEEP", "1");
  if (!std::ranges::all_of(run.request().changes, IsTracked)) run.Set("PATCHVET_RENEW", "1");
}

}  // namespace patchvet::native
