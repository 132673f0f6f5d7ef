#include "toolchain/installed_tools.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"

namespace patchvet {
namespace {

// Each holds one version of the tool `{name}`.
constexpr std::string_view kManagersPlaces[] = {
    "$MISE_DATA_DIR/installs/{name}/*",
    "$XDG_DATA_HOME/mise/installs/{name}/*",
    "~/.local/share/mise/installs/{name}/*",
    "$ASDF_DATA_DIR/installs/{name}/*",
    "~/.asdf/installs/{name}/*",
    "$SDKMAN_DIR/candidates/{name}/*",
    "~/.sdkman/candidates/{name}/*",
};

// Each holds environments, which have many tools.
constexpr std::string_view kEnvironmentFolders[] = {
    "$MAMBA_ROOT_PREFIX/envs", "~/.local/share/mamba/envs", "~/micromamba/envs", "~/.conda/envs",
    "~/miniconda3/envs",       "~/anaconda3/envs",          "~/miniforge3/envs", "/opt/conda/envs",
};

// Copies, since a link would tie Patchvet's cache to the manager's own.
constexpr std::string_view kCreateEnvironment = R"sh(
[ -n "$package" ] && CONDA_ALWAYS_COPY=true MAMBA_ALWAYS_COPY=true "$manager" create --yes \
  --prefix "$prefix" --override-channels --channel conda-forge "$package$range"
)sh";

constexpr std::string_view kInstallWithMise = R"sh(
[ -n "$name" ] && MISE_DATA_DIR=$prefix MISE_NO_CONFIG=1 MISE_YES=1 "$manager" install "$name@$version"
)sh";

std::vector<std::string> PrefixesAt(std::string_view place) {
  const auto [first, rest] = SplitOnce(place, "/");
  const std::string start = first.empty()  ? "/"
                            : first == "~" ? HostVariable("HOME")
                                           : HostVariable(std::string(first.substr(1)).c_str());
  return start.starts_with('/') ? PathsMatching(NormalPath(start), rest)
                                : std::vector<std::string>();
}

// What the last "*" of `glob` stands for.
std::string VersionInPath(const std::string& prefix, std::string_view glob) {
  static const LazyRE2 kVersion = {R"((\d+(?:\.\d+)*(?:-(?:nightly|beta))?))"};
  const std::string_view before = glob.substr(0, glob.rfind('*'));
  const std::string_view lead = before.substr(before.rfind('*') + 1);
  for (const std::string& path : PathsMatching(prefix, glob)) {
    const std::string rest = path.substr(path.find(lead, prefix.size()) + lead.size());
    if (std::string version;
        RE2::Extract(rest, *kVersion, "\\1", &version) && rest.starts_with(version)) {
      return version;
    }
  }
  return "";
}

std::string VersionInDebian(std::string_view package) {
  static const LazyRE2 kVersion = {R"(\nVersion: (?:\d+:)?(\d+(?:\.\d+)*))"};
  const std::string all = ReadFile("/var/lib/dpkg/status").value_or("");
  const size_t start = all.find(fmt::format("\nPackage: {}\nStatus: install ok", package));
  std::string version;
  if (start != all.npos)
    RE2::PartialMatch(re2::StringPiece(all).substr(start), *kVersion, &version);
  return version;
}

std::string VersionOf(const Tool& tool, const InstalledProgram& program, const std::string& path) {
  std::string version = tool.version != nullptr ? tool.version(program) : "";
  if (version.empty() && !tool.version_in_path.empty())
    version = VersionInPath(program.prefix, tool.version_in_path);
  if (version.empty() && !tool.package.empty()) {
    version = VersionInPath(std::string(Parent(Parent(path))),
                            fmt::format("conda-meta/{}-*", tool.package));
    if (version.empty() && IsSystemPath(program.path) && !IsWithin(program.path, "/usr/local"))
      version = VersionInDebian(tool.package);
  }
  static const LazyRE2 kInPath = {R"(/(?:installs|versions|candidates)/(?:\w+/)?v?(\d[\d.]*)/)"};
  if (version.empty()) RE2::PartialMatch(program.path, *kInPath, &version);
  return version;
}

// Such a folder cannot go first on the PATH.
bool HoldsOtherLanguage(const std::string& folder, const Tool& tool) {
  return std::ranges::any_of(ToolchainKinds(), [&](const ToolchainKind* kind) {
    return std::ranges::any_of(kind->tools, [&](const Tool& other) {
      return other.is_language && other.program != tool.program &&
             Exists(JoinPath(folder, other.program));
    });
  });
}

// Not the whole prefix, which may hold settings with credentials.
std::vector<std::string> PartsOf(const std::string& prefix) {
  std::vector<std::string> parts;
  for (const char* name : {"bin", "lib", "libexec", "share"}) {
    const std::string path = JoinPath(prefix, name);
    if (IsFolder(path) && !ReadLink(path).ok()) parts.push_back(path);
  }
  return parts;
}

}  // namespace

std::vector<std::string> PathsMatching(const std::string& start, std::string_view glob) {
  std::vector<std::string> paths = {start};
  for (const std::string_view part : Split(glob, '/')) {
    const std::string pattern(part);
    std::vector<std::string> next;
    for (const std::string& folder : paths) {
      if (part.find_first_of("*?[") == part.npos) {
        if (Exists(JoinPath(folder, part))) next.push_back(JoinPath(folder, part));
        continue;
      }
      for (const std::string& name : ListFolder(folder)) {
        if (fnmatch(pattern.c_str(), name.c_str(), 0) == 0) next.push_back(JoinPath(folder, name));
      }
    }
    paths = std::move(next);
  }
  return paths;
}

ChosenTool ToolAt(const Tool& tool, const std::string& path) {
  const std::string real = RealPath(path).value_or(path);
  const InstalledProgram program{real, std::string(Parent(real)),
                                 std::string(Parent(Parent(real)))};
  const std::string behind = tool.behind_proxy != nullptr ? tool.behind_proxy(program) : "";
  if (!behind.empty() && behind != path) {
    Tool itself = tool;
    itself.behind_proxy = nullptr;
    return ToolAt(itself, behind);
  }
  return {.program = std::string(tool.program),
          .path = path,
          .version = VersionOf(tool, program, path),
          .companions = tool.companions,
          .env = tool.env,
          .is_language = tool.is_language};
}

std::vector<std::string> UsersProgramFolders(const std::string& root) {
  const std::string path = HostVariable("PATH") + ":/usr/local/bin:/usr/bin:/bin";
  std::vector<std::string> folders;
  for (const std::string_view entry : Split(path, ':')) {
    const std::string folder = NormalPath(entry);
    if (folder.starts_with('/') && !IsWithin(RealPath(folder).value_or(root), root) &&
        !IsWithin(folder, root) && std::ranges::count(folders, folder) == 0) {
      folders.push_back(folder);
    }
  }
  return folders;
}

std::vector<ChosenTool> InstalledVersions(const Tool& tool, const std::string& root) {
  std::vector<ChosenTool> found;
  std::set<std::string> seen;
  const auto add = [&](const std::string& path, std::vector<std::string> shown) {
    const std::string real = RealPath(path).value_or(root);
    if (IsWithin(real, root) || !IsExecutableFile(real) || !seen.insert(real).second) return;
    found.push_back(ToolAt(tool, path));
    found.back().shown = std::move(shown);
  };
  const auto add_prefix = [&](const std::string& named) {
    const std::string prefix = RealPath(named).value_or(root);
    add(fmt::format("{}/bin/{}", prefix, tool.program),
        tool.is_language ? std::vector<std::string>() : PartsOf(prefix));
  };
  for (const std::string_view place : tool.places)
    std::ranges::for_each(PrefixesAt(place), add_prefix);
  for (const std::string_view place : kManagersPlaces) {
    for (const std::string_view name : tool.names) {
      const std::string filled =
          absl::StrReplaceAll(std::string(place), {{"{name}", std::string(name)}});
      for (const std::string& prefix : PrefixesAt(filled)) {
        add_prefix(prefix);
        add_prefix(JoinPath(prefix, tool.program));
      }
    }
  }
  // Only a language is sure to be recognised wherever it is.
  for (const std::string& folder : UsersProgramFolders(root)) {
    if (BaseName(folder) == "shims" || (!tool.is_language && !IsSystemPath(folder))) continue;
    add(JoinPath(folder, tool.program), {});
    if (!tool.is_language) continue;
    // Several versions in one folder have them in their names.
    for (const char* ending : {".[0-9]", ".[0-9][0-9]"}) {
      for (const std::string& path : PathsMatching(folder, std::string(tool.program) + ending))
        add(path, {});
    }
  }
  for (const std::string_view place : kEnvironmentFolders) {
    for (const std::string& prefix : PrefixesAt(JoinPath(place, "*"))) {
      const bool fits =
          tool.is_language ? !HoldsOtherLanguage(prefix + "/bin", tool) : !tool.package.empty();
      if (fits) add_prefix(prefix);
    }
  }
  return found;
}

std::span<const Installer> SharedInstallers() {
  static const Installer kInstallers[] = {
      {"micromamba", kCreateEnvironment, {"bin"}},
      {"mamba", kCreateEnvironment, {"bin"}},
      {"conda", kCreateEnvironment, {"bin"}},
      {"mise", kInstallWithMise, {"installs/*/*/bin", "installs/*/*/*/bin", "installs/*/*"}},
  };
  return kInstallers;
}

}  // namespace patchvet
