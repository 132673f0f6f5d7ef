#include "config/job_settings.h"

#include <algorithm>
#include <iterator>

#include <re2/re2.h>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/settings.h"
#include "base/text.h"
#include "config/grants.h"
#include "config/trust_store.h"
#include "runners/command_line.h"
#include "sandbox/network/allow_list.h"
#include "setup/package_manager.h"
#include "toolchain/version_range.h"

namespace patchvet {
namespace {

std::string CurrentFolder() { return RealPath(".").value_or("/"); }

std::string NameOfVariable(const std::string& entry) { return entry.substr(0, entry.find('=')); }

bool ListsHost(const auto& hosts, const std::string& host) {
  return std::ranges::count(hosts, AsciiLower(host), AsciiLower) > 0;
}

// The request's value if it has one, or else the file's, under the name that the user gave it.
template <typename T, typename Out>
absl::Status ReadLimit(absl::StatusOr<T> (*parse)(std::string_view, std::string_view),
                       std::string_view name, const std::string& requested, std::string_view table,
                       const std::string& in_file, Out& out) {
  if (!in_file.empty()) {
    ASSIGN_OR_RETURN(out, parse(in_file, fmt::format("the setting `{}.{}`", table, name)));
  }
  if (!requested.empty()) {
    ASSIGN_OR_RETURN(out, parse(requested, fmt::format("`{}`", name)));
  }
  return absl::OkStatus();
}

absl::StatusOr<Limits> ReadLimits(const v1::Request& request, const v1::Settings& file) {
  const v1::SandboxSettings& box = file.sandbox();
  Limits limits;
  RETURN_IF_ERROR(ReadLimit(ParseDuration, "timeout", request.timeout(), "test",
                            file.test().timeout(), limits.wall));
  RETURN_IF_ERROR(ReadLimit(ParseDuration, "cpu_time", request.cpu_time(), "sandbox",
                            box.cpu_time(), limits.cpu));
  RETURN_IF_ERROR(
      ReadLimit(ParseSize, "memory", request.memory(), "sandbox", box.memory(), limits.memory));
  RETURN_IF_ERROR(ReadLimit(ParseSize, "disk", request.disk(), "sandbox", box.disk(), limits.disk));
  RETURN_IF_ERROR(
      ReadLimit(ParseSize, "output", request.output(), "sandbox", box.output(), limits.output));
  if (box.processes() != 0) limits.processes = box.processes();
  if (request.processes() != 0) limits.processes = request.processes();
  // Output is held by the host, outside every other limit.
  constexpr uint64_t kMostOutput = 128 << 20;
  if (limits.output > kMostOutput) {
    return InvalidArgument("`output` may be {} at most", FormatSize(kMostOutput));
  }
  return limits;
}

// Empty if the project has none.
absl::StatusOr<std::string> ReadSettingsFile(const v1::Request& request, const ProjectPlace& place,
                                             const FileTree& base) {
  if (!request.config().empty()) {
    absl::StatusOr<std::string> bytes = ReadFile(request.config(), kLargestSettingsFile);
    return bytes.ok() ? bytes
                      : InvalidArgument("cannot read the settings: {}", Message(bytes.status()));
  }
  const absl::StatusOr<File> file = base.Read(JoinPath(place.folder, kSettingsFileName));
  if (absl::IsNotFound(file.status())) return "";
  RETURN_IF_ERROR(file.status());
  if (file->mode == FileMode::kSymlink) {
    return InvalidArgument("{} must be a file, not a link", kSettingsFileName);
  }
  return file->content;
}

absl::Status ReadHostPaths(const ProjectPlace& place, bool callers_file, AccessRequests& access,
                           JobSettings& settings) {
  for (const std::string& asked : settings.file.sandbox().read_only()) {
    if (asked.empty()) return InvalidArgument("a path in `sandbox.read_only` is empty");
    settings.read_only.push_back(access.ForPath("sandbox.read_only", asked));
  }
  // The gate reads a relative path from the base, and an absolute one from the host.
  if (const std::string asked = settings.file.dependencies().advisories(); !asked.empty()) {
    std::string& advisories = *settings.file.mutable_dependencies()->mutable_advisories();
    advisories = NormalPath(JoinPath(place.folder, asked));
    if (callers_file || asked.starts_with('/') || asked.starts_with("~/") ||
        IsWithin(advisories, "..")) {
      advisories = access.ForPath("dependencies.advisories", asked);
    }
  }
  return absl::OkStatus();
}

// The file's first, so that the request's win. A variable that the host lacks is left unset.
absl::Status ReadVariables(const v1::Request& request, AccessRequests& access,
                           JobSettings& settings) {
  for (const auto* list : {&settings.file.sandbox().env(), &request.env()}) {
    for (const std::string& entry : *list) {
      const std::string name = NameOfVariable(entry);
      if (!IsVariableName(name)) {
        return InvalidArgument("`env` takes NAME or NAME=value, and `{}` is no name",
                               Abbreviate(name, 80));
      }
      const bool from_host = name == entry;
      if (from_host && list != &request.env()) {
        access.descriptions.push_back("see the variable " + name);
        if (std::ranges::count(request.env(), name, NameOfVariable) == 0)
          access.Refuse("sandbox.env", "the host's variable " + name, "--env " + name);
      }
      if (from_host || list == &request.env()) settings.private_variables.push_back(name);
      const std::string value =
          from_host ? HostVariable(name.c_str()) : entry.substr(name.size() + 1);
      if (!from_host || !value.empty()) settings.env.push_back(fmt::format("{}={}", name, value));
    }
  }
  return absl::OkStatus();
}

absl::Status ReadIsolation(const v1::Request& request, JobSettings& settings) {
  const v1::SandboxSettings& box = settings.file.sandbox();
  // Each is a minimum, so neither the file nor the request can loosen the other.
  for (const std::string* level : {&box.isolation(), &request.isolation()}) {
    const std::string name = AsciiLower(Trim(*level));
    if (!name.empty() && name != "process" && name != "namespaces") {
      return InvalidArgument("`isolation` is `process` or `namespaces`, not `{}`",
                             Abbreviate(*level, 80));
    }
    settings.needs_namespaces |= name == "namespaces";
  }
  settings.no_exec = box.no_exec() || request.no_exec();
  settings.copy_workspace = box.copy_workspace() || request.copy_workspace();
  return absl::OkStatus();
}

absl::Status ReadHostsAndImage(const v1::Request& request, AccessRequests& access,
                               JobSettings& settings) {
  const v1::SandboxSettings& box = settings.file.sandbox();
  settings.allow_hosts = {request.allow_hosts().begin(), request.allow_hosts().end()};
  for (const std::string& host : box.allow_hosts()) {
    access.descriptions.push_back("reach " + host);
    if (!ListsHost(request.allow_hosts(), host))
      access.Refuse("sandbox.allow_hosts", "the host " + host, "--allow-host " + host);
    settings.allow_hosts.push_back(host);
  }
  RETURN_IF_ERROR(AllowList::Parse(settings.allow_hosts).status());
  if (!request.rootfs().empty()) {
    settings.rootfs = AbsolutePath(request.rootfs(), CurrentFolder());
  } else if (!box.rootfs().empty()) {
    settings.rootfs = access.ForImage(box.rootfs());
  }
  return absl::OkStatus();
}

absl::Status ReadSetup(const v1::Request& request, const ProjectFolder& project,
                       AccessRequests& access, JobSettings& settings) {
  const v1::SetupSettings& file = settings.file.setup();
  SetupChoice& setup = settings.setup;
  setup.command = Trim(request.setup().empty() ? file.command() : request.setup());
  const bool is_implied = setup.command.empty() && request.install_dependencies();
  if (is_implied) setup.command = kDefaultSetup;
  if (setup.command == "none") setup.command.clear();
  if (setup.command.empty() && request.install_dependencies())
    return InvalidArgument("`install_dependencies` needs a set-up, but that is `none`");
  if (Contains(setup.command, {"\0", 1}))
    return InvalidArgument("the set-up command holds a NUL byte");
  RETURN_IF_ERROR(ReadLimit(ParseDuration, "timeout", "", "setup", file.timeout(), setup.timeout));
  setup.inputs = {file.inputs().begin(), file.inputs().end()};
  setup.for_patches = file.for_patches() || request.install_dependencies();
  setup.for_manifests_only = !file.for_patches();
  const auto lists_default = [](const auto& hosts) {
    return std::ranges::count(hosts, kDefaultSetup) > 0;
  };
  setup.has_default_hosts = is_implied || Trim(request.setup()) == kDefaultSetup ||
                            lists_default(request.setup_allow_hosts());
  if (setup.has_default_hosts)
    setup.allow_hosts = DefaultSetupHosts(project, UserSettingsOf(request));
  std::ranges::remove_copy(request.setup_allow_hosts(), std::back_inserter(setup.allow_hosts),
                           kDefaultSetup);
  if (setup.command.empty()) return AllowList::Parse(setup.allow_hosts).status();

  const std::vector<std::string> granted = setup.allow_hosts;
  const auto ask = [&](const std::string& host, std::string_view key, std::string_view flag) {
    access.descriptions.push_back(fmt::format("reach {} while setting up", host));
    if (!ListsHost(request.allow_hosts(), host) && !ListsHost(granted, host))
      access.Refuse(key, "the host " + host, flag);
    if (std::ranges::count(setup.allow_hosts, host) == 0) setup.allow_hosts.push_back(host);
  };
  if (lists_default(file.allow_hosts()) ||
      (request.setup().empty() && setup.command == kDefaultSetup)) {
    for (const std::string& host : DefaultSetupHosts(project, UserSettingsOf(request)))
      ask(host, "setup", "--setup-allow-host auto");
  }
  if (request.setup().empty() && setup.command == kDefaultSetup && !setup.allow_hosts.empty())
    access.descriptions.emplace_back("get toolchains with your version managers, on the host");
  for (const std::string& host : file.allow_hosts()) {
    if (host == kDefaultSetup) continue;
    ask(host, "setup.allow_hosts",
        fmt::format("--setup-allow-host {0}` or `--allow-host {0}", host));
  }
  return AllowList::Parse(setup.allow_hosts).status();
}

absl::StatusOr<std::string> ReadInterpreter(const v1::Request& request) {
  static const LazyRE2 kVersions = {R"([<>=!~^\s]*\d[\d.*x,<>=!~^|\s]*)"};
  std::string named(Trim(request.python()));
  if (Contains(named, "/") && !Contains(named, {"\0", 1}))
    return AbsolutePath(named, CurrentFolder());
  if (named.empty() || (RE2::FullMatch(named, *kVersions) && !VersionRange::Parse(named).empty()))
    return named;
  return InvalidArgument("`python` takes a version such as 3.12, or a path with a slash, not `{}`",
                         Abbreviate(named, 80));
}

// Whether the file has any.
bool ReadGenerators(const v1::Settings& file, AccessRequests& access) {
  const size_t before = access.descriptions.size();
  for (const std::string* command :
       {&file.solve().generator_command(), &file.solve().agent_command()}) {
    if (!command->empty())
      access.descriptions.emplace_back(fmt::format("run `{}` outside the sandbox", *command));
  }
  for (const v1::ModelSettings& model : file.models()) {
    access.descriptions.emplace_back(
        fmt::format("send the code and {} to {} at {}",
                    model.key_variable().empty() ? "your API key" : model.key_variable(),
                    model.name(), model.base_url().empty() ? "its provider" : model.base_url()));
  }
  const v1::SolveSettings& solve = file.solve();
  if (solve.attempts() != 0 || solve.candidates() != 0 || solve.context_tokens() != 0)
    access.descriptions.emplace_back(
        "set how many replies `solve` asks for, and how long the prompts are");
  return access.descriptions.size() > before;
}

}  // namespace

absl::StatusOr<JobSettings> ReadJobSettings(const v1::Request& request,
                                            const v1::EngineOptions& options,
                                            const ProjectPlace& place, const FileTree& base) {
  const bool callers_file = !request.config().empty();
  JobSettings settings;
  ASSIGN_OR_RETURN(const std::string bytes, ReadSettingsFile(request, place, base));
  ASSIGN_OR_RETURN(settings.file,
                   ParseSettings(bytes, callers_file ? request.config() : kSettingsFileName));
  ASSIGN_OR_RETURN(settings.limits, ReadLimits(request, settings.file));
  ASSIGN_OR_RETURN(settings.interpreter, ReadInterpreter(request));
  settings.test_command =
      request.test_command().empty() ? settings.file.test().command() : request.test_command();
  const auto& reports =
      request.test_reports().empty() ? settings.file.test().reports() : request.test_reports();
  settings.test_reports = {reports.begin(), reports.end()};
  settings.file_is_uncommitted = !callers_file &&
                                 !base.Mode(JoinPath(place.folder, kSettingsFileName)) &&
                                 Exists(JoinPath(place.Path(), kSettingsFileName));

  for (const auto* granted : {&options.read_only(), &request.read_only()}) {
    for (const std::string& path : *granted) {
      if (path.empty()) return InvalidArgument("a read-only path is empty");
      settings.read_only.push_back(AbsolutePath(path, CurrentFolder()));
    }
  }
  AccessRequests access{
      .start = callers_file ? std::string(Parent(AbsolutePath(request.config(), CurrentFolder())))
                            : place.Path(),
      .granted_paths = settings.read_only};
  RETURN_IF_ERROR(ReadHostPaths(place, callers_file, access, settings));
  RETURN_IF_ERROR(ReadVariables(request, access, settings));
  RETURN_IF_ERROR(ReadHostsAndImage(request, access, settings));
  RETURN_IF_ERROR(ReadIsolation(request, settings));
  RETURN_IF_ERROR(ReadSetup(request, {base, place.folder}, access, settings));
  const bool has_generator = ReadGenerators(settings.file, access);
  if (callers_file || access.descriptions.empty()) return settings;

  settings.asks = access.descriptions;
  settings.trust_key = KeyBuilder().Add(bytes).AddAll(settings.asks).Key();
  if (!TrustStore(options.home()).Holds(place.Path(), settings.trust_key)) {
    settings.refusal = access.refusal;
    if (has_generator) {
      settings.generator_refusal = InvalidArgument(
          "{} names a generator, or raises what one may spend, and a repository can only ask. "
          "Grant the file as it is with `patchvet trust`, or give your own by flags",
          kSettingsFileName);
    }
  }
  return settings;
}

}  // namespace patchvet
