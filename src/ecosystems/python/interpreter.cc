#include "ecosystems/python/interpreter.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"

namespace patchvet {
namespace {

constexpr size_t kLargestSmallFile = 64 << 10;

std::string PrefixOf(std::string_view executable) {
  return std::string(Parent(Parent(executable)));
}

// "PREFIX/lib/python3.X", preferring the version in the executable's own name.
std::string FindStandardLibrary(const SandboxFiles& files, const std::string& prefix,
                                std::string_view executable_name) {
  for (const char* lib : {"lib", "lib64"}) {
    const std::string folder = JoinPath(prefix, lib);
    const auto is_library = [&](std::string_view name) {
      return (name.starts_with("python3.") || name.starts_with("pypy3")) &&
             files.Exists(JoinPath(JoinPath(folder, name), "os.py"));
    };
    if (is_library(executable_name)) return JoinPath(folder, executable_name);
    for (const std::string& name : files.List(folder)) {
      if (is_library(name)) return JoinPath(folder, name);
    }
  }
  return "";
}

std::string_view SettingIn(std::string_view config, std::string_view key) {
  for (const std::string_view line : Lines(config)) {
    const size_t equals = line.find('=');
    if (equals != std::string_view::npos && Trim(line.substr(0, equals)) == key) {
      return Trim(line.substr(equals + 1));
    }
  }
  return "";
}

// Not the whole prefix, which may be a home folder or hold pip's and conda's credentials.
void ShowPrefix(const std::string& prefix, Python& python) {
  if (IsWithin(prefix, "/usr") || prefix == "/") return;
  const std::string real_prefix = RealPath(prefix).value_or(prefix);
  std::vector<const char*> parts = {"bin", "lib", "lib64", "include", "pyvenv.cfg"};
  if (IsFolder(prefix + "/conda-meta")) parts.insert(parts.end(), {"share", "ssl", "libexec"});
  for (const char* part : parts) {
    // A link could lead anywhere, and the folder may be a stranger's.
    std::string path = JoinPath(prefix, part);
    struct stat info{};
    if (lstat(path.c_str(), &info) != 0) continue;
    if (!S_ISLNK(info.st_mode) || IsWithin(RealPath(path).value_or(""), real_prefix)) {
      python.host_paths.push_back(std::move(path));
    }
  }
}

// Each link on the way to the interpreter must be there too.
void ShowLinks(const SandboxFiles& files, std::string path, const std::string& real,
               Python& python) {
  constexpr int kMostLinks = 16;
  for (int i = 0; i < kMostLinks; ++i) {
    const absl::StatusOr<std::string> target = ReadLink(path);
    if (!target.ok()) return;
    path = NormalPath(target->starts_with('/') ? *target : JoinPath(Parent(path), *target));
    // Folding ".." as text can name a place that the link does not lead to at all.
    if (RealPath(path).value_or("") != real) return;
    const std::string prefix = PrefixOf(path);
    if (Exists(prefix + "/pyvenv.cfg") ||
        !FindStandardLibrary(files, prefix, BaseName(path)).empty()) {
      ShowPrefix(prefix, python);
    } else {
      python.host_paths.push_back(path);
    }
  }
}

void AddPackageFolder(const SandboxFiles& files, const std::string& folder, Python& python) {
  if (files.IsFolder(folder)) python.package_folders.push_back(files.OnHost(folder));
}

void AddSystemPackages(const SandboxFiles& files, const std::string& prefix, Python& python) {
  const std::string_view version = BaseName(python.standard_library);
  const std::string user_base = JoinPath(HostVariable("HOME"), ".local");
  const std::string user_packages = fmt::format("{}/lib/{}/site-packages", user_base, version);
  if (!files.HasImage() && user_base.starts_with('/') && IsFolder(user_packages)) {
    python.package_folders.push_back(user_packages);
    python.host_paths.push_back(user_packages);
    python.env.push_back("PYTHONUSERBASE=" + user_base);
  }
  for (const char* lib : {"local/lib", "local/lib64", "lib", "lib64"}) {
    for (const char* name : {"site-packages", "dist-packages"}) {
      AddPackageFolder(files, fmt::format("{}/{}/{}/{}", prefix, lib, version, name), python);
    }
  }
  AddPackageFolder(files, prefix + "/lib/python3/dist-packages", python);
}

std::vector<std::string> ChosenPyenvVersions(const SandboxFiles& files, const std::string& pyenv,
                                             const std::string& project) {
  std::string chosen = files.Variable("PYENV_VERSION");
  std::ranges::replace(chosen, ':', '\n');
  const auto read = [&](const std::string& path) { return files.Start(path, kLargestSmallFile); };
  for (std::string_view above = project; chosen.empty() && !above.empty(); above = Parent(above)) {
    chosen = DecodeSavedText(read(JoinPath(above, ".python-version")));
  }
  // Also as a fallback: projects often name a version that only their CI has.
  chosen += '\n' + read(pyenv + "/version");
  std::vector<std::string> versions;
  for (const std::string_view line : Lines(chosen)) versions.emplace_back(Trim(line));
  return versions;
}

}  // namespace

bool Python::HasPackage(std::string_view name) const {
  return std::ranges::any_of(package_folders, [&](const std::string& folder) {
    return IsFolder(JoinPath(folder, name)) || Exists(JoinPath(folder, name) + ".py");
  });
}

bool IsPythonEnvironment(const SandboxFiles& files, const std::string& folder) {
  return files.Exists(folder + "/pyvenv.cfg") || files.IsFolder(folder + "/conda-meta");
}

bool IsPythonName(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find_first_of("0123456789"));
  return (stem == "python" || stem == "pypy") &&
         name.find_first_not_of("0123456789.t", stem.size()) == std::string_view::npos;
}

std::optional<Python> InspectPython(const SandboxFiles& files, const std::string& executable) {
  const std::string real = executable.empty() ? "" : files.Real(executable);
  if (!IsPythonName(BaseName(real)) || !files.IsExecutable(real)) return std::nullopt;
  const std::string own_prefix = PrefixOf(executable);
  Python python{.executable = executable,
                .is_virtualenv = files.Exists(own_prefix + "/pyvenv.cfg")};
  const std::string config = files.Start(own_prefix + "/pyvenv.cfg", kLargestSmallFile);

  std::string prefix = PrefixOf(real);
  std::string library = FindStandardLibrary(files, prefix, BaseName(real));
  if (library.empty() && python.is_virtualenv) {  // It holds a copy, not a link.
    prefix = Parent(NormalPath(SettingIn(config, "home")));
    if (prefix.starts_with('/')) library = FindStandardLibrary(files, prefix, "");
  }
  if (library.empty()) return std::nullopt;
  python.standard_library = files.OnHost(library);

  if (python.is_virtualenv) {
    for (const std::string& version : files.List(own_prefix + "/lib")) {
      AddPackageFolder(files, fmt::format("{}/lib/{}/site-packages", own_prefix, version), python);
    }
  } else if (own_prefix != prefix) {
    python.executable = real;
  }
  if (!python.is_virtualenv || SettingIn(config, "include-system-site-packages") == "true") {
    AddSystemPackages(files, prefix, python);
  }

  // What an image or a layer says is no reason to show more of the host.
  if (files.HasImage() || files.InLayer(executable)) {
    python.host_paths.clear();
    return python;
  }
  ShowPrefix(prefix, python);
  if (python.is_virtualenv) {
    ShowPrefix(own_prefix, python);
    ShowLinks(files, executable, real, python);
  }
  return python;
}

std::optional<std::string> ResolvePyenvShim(const SandboxFiles& files, const std::string& shim,
                                            const std::string& project) {
  const std::string pyenv = PrefixOf(shim);
  std::vector<std::string> installed = files.List(pyenv + "/versions");
  std::ranges::sort(installed, [](const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) > 0;
  });
  for (const std::string& wanted : ChosenPyenvVersions(files, pyenv, project)) {
    if (wanted == "system") break;
    for (const std::string& version : installed) {
      if (version != wanted && !version.starts_with(wanted + '.')) continue;
      std::string program = fmt::format("{}/versions/{}/bin/{}", pyenv, version, BaseName(shim));
      if (files.IsExecutable(program)) return program;
    }
  }
  return std::nullopt;
}

}  // namespace patchvet
