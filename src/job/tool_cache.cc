#include "job/tool_cache.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <span>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/run_program.h"
#include "base/text.h"
#include "base/wait.h"
#include "setup/registries.h"
#include "toolchain/installed_tools.h"

namespace patchvet {
namespace {

constexpr std::chrono::minutes kLongestFetch(15);
constexpr std::string_view kToolPrefix = "prefix";

// The root folder has no project's settings in it or above it.
constexpr std::string_view kInstallerStart =
    "manager=$1 prefix=$2 package=$3 name=$4 range=$5 version=$6; exec 2>&1; cd / || exit; "
    "umask 022\n";

std::string Today() { return std::to_string(std::time(nullptr) / (time_t{24} * 3600)); }

// Without the secrets of the URLs in it.
std::string LastWordsOf(std::string_view output) {
  constexpr size_t kLongest = 300;
  constexpr size_t kLastLines = 3;
  std::vector<std::string> words;
  const std::vector<std::string_view> lines = Lines(Trim(output));
  for (const std::string_view line : std::span(lines).last(std::min(lines.size(), kLastLines))) {
    for (const std::string_view word : Split(line, ' ')) {
      Registry urls;
      urls.AddUrls(std::string(word));
      if (!word.empty()) words.emplace_back(urls.hosts.empty() ? word : urls.hosts[0]);
    }
  }
  return Abbreviate(Printable(Join(words, " ")), kLongest);
}

}  // namespace

std::vector<const Installer*> ToolCache::Installers() const {
  std::vector<const Installer*> all;
  all.reserve(tool_.installers.size() + SharedInstallers().size());
  for (const Installer& installer : tool_.installers) all.push_back(&installer);
  for (const Installer& installer : SharedInstallers()) {
    const bool knows_it =
        Contains(installer.script, "$package") ? !tool_.package.empty() : !tool_.names.empty();
    if (knows_it) all.push_back(&installer);
  }
  return all;
}

std::string ToolCache::FindManager(std::string_view name) const {
  for (const std::string& folder : UsersProgramFolders(root_)) {
    std::string path = JoinPath(folder, name);
    if (IsExecutableFile(path) && !IsWithin(RealPath(path).value_or(root_), root_)) return path;
  }
  return "";
}

NameList ToolCache::Managers(bool installed) const {
  NameList names;
  for (const Installer* installer : Installers()) {
    if (!installed || !FindManager(installer->manager).empty()) names.push_back(installer->manager);
  }
  return names;
}

// Installed programs name the folder that they were put in, so a link stays in its place.
std::string ToolCache::LinkTo(const std::string& layer) const {
  return fmt::format("{}/tools/{}", cache_.root(), layer);
}

std::string ToolCache::ProgramIn(const std::string& prefix) const {
  for (const Installer* installer : Installers()) {
    for (const std::string_view folder : installer->program_folders) {
      for (const std::string& path : PathsMatching(prefix, JoinPath(folder, tool_.program))) {
        if (IsExecutableFile(path)) return path;
      }
    }
  }
  return "";
}

std::optional<ChosenTool> ToolCache::Find(const std::string& layer) const {
  absl::StatusOr<std::shared_ptr<const void>> hold = cache_.Hold({layer});
  if (!hold.ok()) return std::nullopt;
  const std::string prefix = fmt::format("{}/{}/{}", cache_.LayerFolder(), layer, kToolPrefix);
  const std::string link = LinkTo(layer);
  if (!Exists(link) && MakeFolders(std::string(Parent(link))).ok() &&
      symlink(RelativePath(prefix, Parent(link)).c_str(), link.c_str()) != 0 && !Exists(link)) {
    return std::nullopt;
  }
  const std::string program = ProgramIn(prefix);
  if (program.empty()) return std::nullopt;
  ChosenTool found = ToolAt(tool_, program);
  found.shown = {prefix, link};
  found.hold = *std::move(hold);
  return found;
}

absl::Status ToolCache::Run(const Installer& installer, const std::string& prefix,
                            const VersionRange& versions, const std::string& channel) const {
  HostProgram program{
      .name = installer.manager,
      .argv = {"/bin/sh", "-c", fmt::format("{}{}", kInstallerStart, installer.script), "sh",
               FindManager(installer.manager), prefix, std::string(tool_.package),
               std::string(tool_.names.empty() ? "" : tool_.names[0]), versions.Text(),
               channel.empty() ? versions.Example(tool_.series) : channel},
      .descendants = HostProgram::Descendants::kKill,
      .timeout = kLongestFetch};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("PATH=")) program.env.emplace_back(*variable);
  }
  program.env.push_back("PATH=" + Join(UsersProgramFolders(root_), ":"));
  RETURN_IF_ERROR(RemoveTree(prefix));
  ASSIGN_OR_RETURN(const ProgramOutput ran, RunProgram(program, stop_));
  const std::string installed = ProgramIn(prefix);
  if (ran.exit_code == 0 && !installed.empty() && versions.Admits(ToolAt(tool_, installed).version))
    return absl::OkStatus();
  return Unavailable("{} could not get it: {}", installer.manager, LastWordsOf(ran.output));
}

absl::Status ToolCache::Fetch(const std::string& layer, const VersionRange& versions,
                              const std::string& channel) const {
  const std::string prefix = LinkTo(layer);
  RETURN_IF_ERROR(MakeFolders(std::string(Parent(prefix))));
  // Not Cache::Lock, which gives way to a process that is suspended.
  UniqueFd file(open((prefix + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  const auto take = [&] { return flock(file.get(), LOCK_EX | LOCK_NB) == 0; };
  if (file.get() < 0 || !PollUntil(take, std::chrono::milliseconds(100), kLongestFetch, stop_))
    return Unavailable("cannot lock {}", prefix);
  const CacheLock lock(std::move(file));
  if (Find(layer)) return absl::OkStatus();

  absl::Status status = NotFound("");
  for (const Installer* installer : Installers()) {
    const bool lacks_channels = !channel.empty() && !Contains(installer->script, "$version");
    if (status.ok() || lacks_channels || FindManager(installer->manager).empty()) continue;
    status = Run(*installer, prefix, versions, channel);
  }
  if (!status.ok()) {
    RemoveTree(prefix).IgnoreError();
    return status;
  }
  ASSIGN_OR_RETURN(CacheDraft draft, cache_.NewDraft());
  if (rename(prefix.c_str(), JoinPath(draft.path(), kToolPrefix).c_str()) != 0)
    return ErrnoError("cannot move {}", prefix);
  return cache_.AddLayer(layer, std::move(draft));
}

std::optional<ChosenTool> ToolCache::Get(const VersionRange& versions, const std::string& channel,
                                         Effort effort) {
  // With the managers, so that a user who has none gets the same with or without a cache.
  KeyBuilder key;
  key.Add(tool_.program).Add(tool_.package).Add(versions.Text()).Add(channel).Add(cache_.root());
  const NameList managers = Managers(/*installed=*/true);
  if (managers.empty()) return std::nullopt;
  const std::string layer = "tool-" + key.Add(Join(managers, " ")).Key();
  if (std::optional<ChosenTool> found = Find(layer)) return found;

  const std::string memo = cache_.Get("lacking-" + layer).value_or("");
  if (const auto [day, why] = SplitOnce(memo, " ");
      effort != Effort::kFetchAgain && day == Today()) {
    failure_ = why;
    remembered_a_failure_ = true;
    return std::nullopt;
  }
  if (effort == Effort::kLookOnly || stop_.stop_requested()) return std::nullopt;
  const absl::Status fetched = Fetch(layer, versions, channel);
  if (fetched.ok()) return Find(layer);
  failure_ = Message(fetched);
  if (!stop_.stop_requested())
    cache_.Put("lacking-" + layer, Today() + ' ' + failure_).IgnoreError();
  return std::nullopt;
}

}  // namespace patchvet
