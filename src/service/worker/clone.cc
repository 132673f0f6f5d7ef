#include "service/worker/clone.h"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/child_process.h"
#include "base/credentials.h"
#include "base/file_system.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/secrets.h"
#include "base/text.h"
#include "dispatch/git/connection.h"
#include "service/clock.h"

namespace patchvet::service {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration kLongestFetch = 1h;
constexpr Clock::duration kLongestSilence = 3s;
constexpr std::string_view kDefaultBranch = "refs/patchvet/default";
constexpr std::string_view kLastingFaults[] = {"Authentication failed",
                                               "could not read Username",
                                               "could not read Password",
                                               "not found",
                                               "Permission denied",
                                               "does not appear to be a git repository",
                                               "returned error: 403",
                                               "couldn't find remote ref",
                                               "Host key verification failed",
                                               "not allowed",
                                               "not our ref",
                                               "unadvertised object",
                                               "env: "};

bool IsCommitId(const std::string& text) {
  return text.size() == 40 && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

std::vector<std::string> Inherited() {
  std::vector<std::string> env = {"GIT_ALLOW_PROTOCOL=http:https:ssh:git:file"};
  for (std::string& variable : EnvironmentForChildren()) {
    const auto starts = [&](std::string_view start) { return variable.starts_with(start); };
    // Git's other variables could point it at another repository.
    const bool wanted = starts("GIT_") ? starts("GIT_SSH") || starts("GIT_SSL") ||
                                             starts("GIT_CONFIG_") || starts("GIT_ASKPASS=")
                                       : !starts("PATCHVET_");
    if (wanted) env.push_back(std::move(variable));
  }
  return env;
}

// What a killed git has left would fail every later fetch.
void RemoveStaleLocks(const std::string& clone) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::remove(clone + "/packed-refs.lock", error);
  for (fs::recursive_directory_iterator entry(clone + "/refs", error), end; entry != end;
       entry.increment(error)) {
    if (entry->path().extension() == ".lock") fs::remove(entry->path(), error);
  }
}

}  // namespace

absl::StatusOr<Clone> Clone::Open(const std::string& clones_folder,
                                  const v1::RepositorySettings& repo, const std::stop_token& stop) {
  Source source = Source::Parse(repo.source());
  const std::string token(Trim(HostVariable(repo.token_variable().c_str())));
  if (source.password.empty() && !token.empty()) {
    if (source.user.empty()) source.user = repo.forge() == "github" ? "x-access-token" : "oauth2";
    source.password = token;
  }
  std::string path = JoinPath(clones_folder, KeyBuilder().Add(source.place).Key().substr(0, 24));
  Clone clone(path + ".git", std::move(source), stop);
  if (IsFolder(clone.path_)) return clone;

  RETURN_IF_ERROR(MakeFolders(clones_folder, 0700));
  ASSIGN_OR_RETURN(const UniqueFd lock, clone.Lock());
  if (IsFolder(clone.path_)) return clone;
  const Clone draft(path + ".new", {}, stop);
  RETURN_IF_ERROR(RemoveTree(draft.path_));
  RETURN_IF_ERROR(draft.Git({"init", "--quiet", "--bare", "--template="}, lock.get()));
  RETURN_IF_ERROR(WriteFile(draft.path_ + "/HEAD", fmt::format("ref: {}\n", kDefaultBranch)));
  if (rename(draft.path_.c_str(), clone.path_.c_str()) != 0)
    return ErrnoError("cannot make {}", clone.path_);
  return clone;
}

absl::StatusOr<UniqueFd> Clone::Lock() const {
  const std::string path = path_ + ".lock";
  timespec last_touched{};
  for (Clock::time_point heard = Clock::now(); true;) {
    UniqueFd lock(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    if (lock && flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
    struct stat info{};
    if (!lock || errno != EWOULDBLOCK || fstat(lock.get(), &info) != 0)
      return ErrnoError("cannot lock {}", path_);
    const timespec touched = std::exchange(last_touched, info.st_mtim);
    if (touched.tv_sec != info.st_mtim.tv_sec || touched.tv_nsec != info.st_mtim.tv_nsec)
      heard = Clock::now();
    // Its holder is suspended. At worst two fetches now get in each other's way, and one is
    // retried.
    if (Clock::now() > heard + kLongestSilence) unlink(path.c_str());
    if (!Pause(5ms, stop_)) return Cancelled();
  }
}

absl::Status Clone::Git(std::vector<std::string> words, int lock) const {
  words.insert(words.begin(), {"/usr/bin/env", "git", "--git-dir", path_});
  dispatch::GitAccess login;
  if (!source_.user.empty()) login = {source_.origin, source_.user, source_.password};
  ASSIGN_OR_RETURN(const auto connection, dispatch::GitConnection::To(source_.place, login));
  const UniqueFd said(memfd_create("git-errors", MFD_CLOEXEC));
  // Git holds the lock too, in case it outlives this process.
  ASSIGN_OR_RETURN(
      ChildProcess git,
      ChildProcess::Start({.argv = std::move(words),
                           .env = connection.Environment(Inherited()),
                           .descriptors = {-1, -1, said.get(), lock, connection.login.get()}}));
  for (const auto deadline = Clock::now() + kLongestFetch; !git.WaitFor(50ms);) {
    if (lock >= 0) futimens(lock, nullptr);
    if (stop_.stop_requested()) return Cancelled();
    if (Clock::now() > deadline) return Unavailable("fetching {} takes too long", source_.place);
  }
  if (git.Wait() == 0) return absl::OkStatus();
  lseek(said.get(), 0, SEEK_SET);
  const std::string text =
      Secrets::OfHost().AddKey(source_.password).Mask(ReadAll(said.get()).value_or(""));
  const bool lasts = std::ranges::any_of(
      kLastingFaults, [&](std::string_view fault) { return Contains(text, fault); });
  return Error(lasts ? absl::StatusCode::kFailedPrecondition : absl::StatusCode::kUnavailable,
               "cannot fetch {}: {}", source_.place, Abbreviate(ToValidUtf8(Trim(text)), 400));
}

absl::Status Clone::Fetch(const std::vector<std::string>& refs, int lock) const {
  std::vector<std::string> words;
  const auto set = [&](std::string setting) {
    words.insert(words.end(), {"-c", std::move(setting)});
  };
  // A daemon would keep the lock.
  for (const char* setting : {"gc.autoDetach=false", "maintenance.autoDetach=false",
                              "http.lowSpeedLimit=1", "http.lowSpeedTime=60"}) {
    set(setting);
  }
  words.insert(words.end(), {"fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head",
                             "--no-recurse-submodules", "--", source_.place});
  words.insert(words.end(), refs.begin(), refs.end());
  absl::Status fetched = Git(words, lock);
  if (!Contains(Message(fetched), ".lock")) return fetched;
  RemoveStaleLocks(path_);
  return Git(words, lock);
}

bool Clone::Has(const std::string& base) const {
  return IsCommitId(base) && Git({"rev-list", "--quiet", "--objects", "--no-walk", base}).ok();
}

absl::Status Clone::Update(const std::string& base) const {
  const auto now = [] { return static_cast<uint64_t>(Clock::now().time_since_epoch().count()); };
  const uint64_t asked = now();
  ASSIGN_OR_RETURN(const UniqueFd lock, Lock());
  // Jobs that waited for the lock together share one fetch.
  const std::string stamp = path_ + "/fetch-started";
  const std::string boot = ReadFile("/proc/sys/kernel/random/boot_id").value_or("").substr(0, 36);
  if (NumberAfter(ReadFile(stamp).value_or(""), boot + ' ') < asked) {
    const uint64_t started = now();
    RETURN_IF_ERROR(Fetch({"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*",
                           fmt::format("+HEAD:{}", kDefaultBranch)},
                          lock.get()));
    RETURN_IF_ERROR(WriteFile(stamp, fmt::format("{} {}\n", boot, started)));
  }
  // On no branch, such as the head of a fork's pull request.
  if (IsCommitId(base) && !Has(base)) return Fetch({base}, lock.get());
  return absl::OkStatus();
}

}  // namespace patchvet::service
