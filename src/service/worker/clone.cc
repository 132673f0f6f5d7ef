#include "service/worker/clone.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/credentials.h"
#include "base/file_system.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/run_program.h"
#include "base/secrets.h"
#include "base/text.h"
#include "dispatch/forges/location.h"
#include "http/url.h"
#include "service/clock.h"

namespace patchvet::service {
namespace {

using namespace std::chrono_literals;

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

// The URL's own login, or else the repository's token. Only HTTP takes one.
dispatch::GitAccess LoginFor(const v1::RepositorySettings& repo, const std::stop_token& stop) {
  const std::optional<http::Url> url = http::Url::ParseRemote(repo.source());
  if (!url || !url->IsHttp()) return {};
  dispatch::GitAccess login{url->Origin(), url->user.value_or(""), url->password.value_or("")};
  const dispatch::ForgeLocation location{repo.forge(), repo.api_url(), repo.project(),
                                         repo.token_variable()};
  const std::string token = location.Token(stop).value_or("");
  if (login.token.empty() && !token.empty()) {
    if (login.user.empty()) login.user = repo.forge() == "github" ? "x-access-token" : "oauth2";
    login.token = token;
  }
  return login.user.empty() ? dispatch::GitAccess() : login;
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
  const std::string url = http::WithoutLogin(repo.source());
  std::string path = JoinPath(clones_folder, KeyBuilder().Add(url).Key().substr(0, 24));
  Clone clone(path + ".git", url, LoginFor(repo, stop), stop);
  if (IsFolder(clone.path_)) return clone;

  RETURN_IF_ERROR(MakeFolders(clones_folder, 0700));
  ASSIGN_OR_RETURN(const UniqueFd lock, clone.Lock());
  if (IsFolder(clone.path_)) return clone;
  const Clone draft(path + ".new", "", {}, stop);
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
    if (!SleepFor(5ms, stop_)) return Cancelled();
  }
}

absl::Status Clone::Git(std::vector<std::string> words, int lock) const {
  words.insert(words.begin(), {"/usr/bin/env", "git", "--git-dir", path_});
  ASSIGN_OR_RETURN(const auto connection, dispatch::GitConnection::To(url_, login_));
  const std::string name = "fetching " + url_;
  // Git holds the lock too, in case it outlives this process.
  const HostProgram program{.name = name,
                            .argv = std::move(words),
                            .env = connection.Environment(Inherited()),
                            .descriptors = {connection.login.get(), lock},
                            .timeout = 1h,
                            .while_running = [lock] { futimens(lock, nullptr); }};
  ASSIGN_OR_RETURN(const ProgramOutput git, RunProgram(program, stop_));
  if (git.exit_code == 0) return absl::OkStatus();
  const std::string text = Secrets::OfHost().AddKey(login_.token).Mask(git.errors);
  const bool lasts = std::ranges::any_of(
      kLastingFaults, [&](std::string_view fault) { return Contains(text, fault); });
  return Error(lasts ? absl::StatusCode::kFailedPrecondition : absl::StatusCode::kUnavailable,
               "cannot fetch {}: {}", url_, Abbreviate(ToValidUtf8(Trim(text)), 400));
}

absl::Status Clone::Fetch(const std::vector<std::string>& refs, int lock) const {
  // A daemon would keep the lock.
  std::vector<std::string> words = {
      "-c", "gc.autoDetach=false",  "-c", "maintenance.autoDetach=false",
      "-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60"};
  words.insert(words.end(), {"fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head",
                             "--no-recurse-submodules", "--", url_});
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
