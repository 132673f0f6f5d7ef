#include "engine/job_settings.h"

#include <algorithm>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/settings.h"

namespace patchvet {
namespace {

// With "~/" for the home folder, as people write it in settings.
std::string Absolute(const std::string& path, const std::string& start) {
  if (path.starts_with("~/")) return NormalPath(JoinPath(HostVariable("HOME"), path.substr(2)));
  return NormalPath(path.starts_with('/') ? path : JoinPath(start, path));
}

std::string CurrentFolder() { return RealPath(".").value_or("/"); }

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
  if (limits.output > kMostOutput)
    return InvalidArgument("`output` may be {} at most", FormatSize(kMostOutput));
  return limits;
}

// Where the settings' host paths start from, and which of them may be used.
class Grants {
 public:
  Grants(std::vector<std::string> granted, std::string start, bool trusted)
      : granted_(std::move(granted)), start_(std::move(start)), trusted_(trusted) {}

  absl::StatusOr<std::string> Resolve(std::string_view key, const std::string& asked) const {
    std::string path = Absolute(asked, start_);
    // By where it really leads: a link within a granted folder may point out of it.
    const std::string real = RealPath(path).value_or(path);
    const auto grants_it = [&](const std::string& folder) {
      return IsWithin(real, RealPath(folder).value_or(folder));
    };
    if (trusted_ || std::ranges::any_of(granted_, grants_it)) return path;
    return InvalidArgument(
        "{} asks for the host path {} in `{}`, and a repository can only ask. Grant it with "
        "`--read-only {}` (the request's or the engine's `read_only`), or name the file with "
        "--config",
        kSettingsFileName, asked, key, path);
  }

 private:
  std::vector<std::string> granted_;
  std::string start_;
  bool trusted_;
};

absl::StatusOr<v1::Settings> ReadSettingsFile(const v1::Request& request, const ProjectPlace& place,
                                              const FileTree& base) {
  if (!request.config().empty()) {
    const absl::StatusOr<std::string> bytes = ReadFile(request.config(), kLargestSettingsFile);
    if (!bytes.ok())
      return InvalidArgument("cannot read the settings: {}", Message(bytes.status()));
    return ParseSettings(*bytes, request.config());
  }
  const absl::StatusOr<File> file = base.Read(JoinPath(place.folder, kSettingsFileName));
  if (absl::IsNotFound(file.status())) return v1::Settings();
  RETURN_IF_ERROR(file.status());
  if (file->mode == FileMode::kSymlink)
    return InvalidArgument("{} must be a file, not a link", kSettingsFileName);
  return ParseSettings(file->content, kSettingsFileName);
}

}  // namespace

absl::StatusOr<JobSettings> ReadJobSettings(const v1::Request& request,
                                            const v1::EngineOptions& options,
                                            const ProjectPlace& place, const FileTree& base) {
  JobSettings settings;
  ASSIGN_OR_RETURN(settings.file, ReadSettingsFile(request, place, base));
  ASSIGN_OR_RETURN(settings.limits, ReadLimits(request, settings.file));
  settings.test_command =
      request.test_command().empty() ? settings.file.test().command() : request.test_command();
  const bool callers_file = !request.config().empty();
  settings.file_is_uncommitted = !callers_file &&
                                 !base.Mode(JoinPath(place.folder, kSettingsFileName)) &&
                                 Exists(JoinPath(place.Path(), kSettingsFileName));

  for (const auto* granted : {&options.read_only(), &request.read_only()}) {
    for (const std::string& path : *granted) {
      if (path.empty()) return InvalidArgument("a read-only path is empty");
      settings.read_only.push_back(Absolute(path, CurrentFolder()));
    }
  }
  const Grants grants(settings.read_only,
                      callers_file
                          ? std::string(Parent(Absolute(request.config(), CurrentFolder())))
                          : place.Path(),
                      callers_file);
  for (const std::string& asked : settings.file.sandbox().read_only()) {
    ASSIGN_OR_RETURN(settings.read_only.emplace_back(), grants.Resolve("sandbox.read_only", asked));
  }

  // The gate reads a relative path from the base, and an absolute one from the host.
  if (const std::string asked = settings.file.dependencies().advisories(); !asked.empty()) {
    std::string& advisories = *settings.file.mutable_dependencies()->mutable_advisories();
    advisories = NormalPath(JoinPath(place.folder, asked));
    if (callers_file || asked.starts_with('/') || asked.starts_with("~/") ||
        IsWithin(advisories, "..")) {
      ASSIGN_OR_RETURN(advisories, grants.Resolve("dependencies.advisories", asked));
    }
  }
  return settings;
}

}  // namespace patchvet
