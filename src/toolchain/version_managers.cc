#include "toolchain/version_managers.h"

#include <algorithm>
#include <cstring>

#include "base/path.h"
#include "base/status.h"
#include "base/text.h"
#include "toolchain/toolchain_kind.h"

namespace patchvet {
namespace {

constexpr size_t kLargestVersionFile = 64 << 10;

// One on each line, for the version manager in the folder `home`.
std::string ChosenVersions(const SandboxFiles& files, const std::string& home,
                           const std::string& project) {
  const auto read = [&](const std::string& path) { return files.Start(path, kLargestVersionFile); };
  std::string chosen;
  for (const ToolchainKind* kind : ToolchainKinds()) {
    const ToolchainKind::Interpreters& its = kind->interpreters;
    if (its.version_file.empty() || !files.Exists(JoinPath(home + "/shims", its.program))) continue;
    chosen = files.Variable(std::string(its.version_variable));
    std::ranges::replace(chosen, ':', '\n');
    for (std::string_view at = project; chosen.empty() && !at.empty(); at = Parent(at)) {
      chosen = DecodeSavedText(read(JoinPath(at, its.version_file)));
    }
  }
  // Also as a fallback: projects often name a version that only their CI has.
  return chosen + '\n' + read(home + "/version");
}

}  // namespace

std::optional<std::string> ResolveShim(const SandboxFiles& files, const std::string& shim,
                                       const std::string& project) {
  const std::string home(Parent(Parent(shim)));
  std::vector<std::string> installed = files.List(home + "/versions");
  std::ranges::sort(installed, [](const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) > 0;
  });
  const std::string chosen = ChosenVersions(files, home, project);
  for (const std::string_view line : Lines(chosen)) {
    const std::string wanted(Trim(line));
    if (wanted == "system") break;
    for (const std::string& version : installed) {
      if (version != wanted && !version.starts_with(wanted + '.')) continue;
      std::string program = fmt::format("{}/versions/{}/bin/{}", home, version, BaseName(shim));
      if (files.IsExecutable(program)) return program;
    }
  }
  return std::nullopt;
}

}  // namespace patchvet
