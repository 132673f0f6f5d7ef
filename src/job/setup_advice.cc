#include "job/setup_advice.h"

#include <algorithm>
#include <set>

#include <absl/strings/cord.h>
#include <re2/re2.h>

#include "base/numbers.h"
#include "base/path.h"
#include "base/text.h"
#include "job/setup.h"
#include "job/tools.h"

namespace patchvet {
namespace {

constexpr size_t kLongestCommand = 300;
constexpr size_t kLongestOutput = 2000;
constexpr size_t kMostNamed = 5;
constexpr size_t kLongestForRemedies = 64 << 10;
constexpr const char* kCommandPayload = "patchvet/setup-command";
constexpr const char* kOutputPayload = "patchvet/setup-output";

bool LooksLikeMissingDependencies(std::string_view message) {
  NameList signs = {"is missing",     "not installed", "not found", "no such file",
                    "no test passes", "cannot find",   "offline"};
  for (const PackageManager* manager : PackageManagers()) {
    signs.insert(signs.end(), manager->missing_signs.begin(), manager->missing_signs.end());
  }
  const std::string lower = AsciiLower(message);
  return std::ranges::any_of(signs, [&](std::string_view sign) { return Contains(lower, sign); });
}

std::string_view EndOf(std::string_view output) {
  output = Trim(output);
  if (output.size() <= kLongestOutput) return output;
  output.remove_prefix(output.size() - kLongestOutput);
  return output.substr(output.find('\n') + 1);
}

}  // namespace

absl::StatusOr<SetupDescription> DescribeSetup(const Job& job) {
  const ProjectPlace& place = job.place();
  ASSIGN_OR_RETURN(const BaseImage::Image image, job.OpenImage());
  ASSIGN_OR_RETURN(ProjectTools tools, ChooseTools(job, *job.base, /*may_fetch=*/false));
  BaseImage ground{.image = image, .plan = job.plan, .tools = std::move(tools.chosen)};
  const Setup setup = Setup::Of(job, *job.base, ground);
  const std::optional<BaseImage::Layer> layer =
      setup.command().empty() ? std::nullopt : setup.Find();
  ground.layer = layer.value_or(BaseImage::Layer{});
  tools.notes.insert(tools.notes.end(), tools.missing.begin(), tools.missing.end());
  Toolchain clean(place.root, place.folder, *job.base, {.image = image, .clean = true});
  const ProjectFolder project{*job.base, place.folder};
  SetupDescription description{
      .command = setup.command(),
      .offered = DefaultSetupCommand(project, clean),
      .hosts = setup.command().empty() ? DefaultSetupHosts(project, UserSettingsOf(job.request))
                                       : job.settings.setup.allow_hosts,
      .cached = layer.has_value(),
      .toolchain = {place.root, place.folder, *job.base, std::move(ground)},
      .lacking = std::move(tools.notes)};
  const std::string left_out = layer ? description.toolchain.files().Start(
                                           JoinPath(place.root, kSetupLeftOut), kLongestOutput)
                                     : "";
  for (const std::string_view path : Lines(left_out)) description.left_out.emplace_back(path);
  return description;
}

absl::Status WithSetupAdvice(const Job& job, const absl::Status& trouble) {
  const std::string_view message = Message(trouble);
  if (!absl::IsUnavailable(trouble) || !LooksLikeMissingDependencies(message) ||
      Contains(message, "--setup")) {
    return trouble;
  }
  absl::StatusOr<SetupDescription> setup = DescribeSetup(job);
  if (setup.ok() && !setup->left_out.empty()) {
    setup->left_out.resize(std::min(setup->left_out.size(), kMostNamed));
    return Unavailable(
        "{}\nThe set-up built {} from the source, which a patch may change, so that was not kept. "
        "Build it in `before` under [test], or list its sources in `inputs` under [setup]. "
        "Downloads are always kept in {}.",
        message, Join(setup->left_out, ", "), kSetupFolder);
  }
  if (!setup.ok() || !setup->command.empty() || setup->offered.empty()) return trouble;
  return Unavailable(
      "{}\nIf dependencies are missing, `--setup auto` installs them once, in the sandbox, with "
      "`{}`.",
      message, Abbreviate(setup->offered, kLongestCommand));
}

std::string FlagsForDeniedHosts(const v1::RunResult& run) {
  std::set<std::string> flags;
  for (const v1::Violation& violation : run.violations()) {
    const std::string& host = violation.subject();
    if (violation.rule() != "connection" || flags.size() == kMostNamed || Contains(host, " "))
      continue;
    // A host that was only looked up has no port.
    flags.insert(fmt::format("--setup-allow-host {}{}", host, Contains(host, ":") ? "" : ":PORT"));
  }
  return Join(flags, " ");
}

absl::Status SetupFailure(std::string_view command, const v1::RunResult& run,
                          const Limits& limits) {
  std::string text = fmt::format("the set-up `{}` ", Abbreviate(command, kLongestCommand));
  text += run.stopped_by() == v1::StoppedBy::TIMEOUT
              ? fmt::format("did not end within {}; raise `timeout` under [setup]",
                            FormatDuration(limits.wall))
              : fmt::format("failed with the exit code {}", run.exit_code());
  size_t named = 0;
  for (const v1::Violation& violation : run.violations()) {
    // Tools probe for system calls all the time, and go on without them.
    if (violation.rule() == "timeout" ||
        (violation.rule() == "syscall" && violation.subject() != "rename"))
      continue;
    if (named++ < kMostNamed) text.append(". It ").append(violation.message());
  }
  if (const std::string flags = FlagsForDeniedHosts(run); !flags.empty()) {
    text += fmt::format(". Allow that with `{}`, or in `allow_hosts` under [setup]", flags);
  } else if (run.isolation().network() == "none") {
    text += ". It had no network; `--setup-allow-host auto` opens the usual registries";
  }
  const std::string output = WithoutColours(run.stdout() + run.stderr());
  absl::Status failure = Trim(output).empty() ? Unavailable("{}", text)
                                              : Unavailable("{}. Its output ends:\n{}", text,
                                                            ToValidUtf8(EndOf(output)));
  failure.SetPayload(kCommandPayload, absl::Cord(std::string(command)));
  failure.SetPayload(kOutputPayload, absl::Cord(Abbreviate(output, kLongestForRemedies)));
  return failure;
}

std::optional<FailedSetup> FailedSetupIn(const absl::Status& status) {
  const auto command = status.GetPayload(kCommandPayload);
  const auto output = status.GetPayload(kOutputPayload);
  if (!command || !output) return std::nullopt;
  return FailedSetup{std::string(*command), std::string(*output)};
}

std::string WithoutColours(std::string output) {
  static const LazyRE2 kColour = {R"(\x1b\[[\d;]*m)"};
  RE2::GlobalReplace(&output, *kColour, "");
  return output;
}

}  // namespace patchvet
