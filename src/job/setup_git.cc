#include "job/setup_git.h"

#include <algorithm>
#include <set>

#include <absl/time/time.h>
#include <re2/re2.h>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "sandbox/network/allow_list.h"
#include "snapshot/git_program.h"
#include "snapshot/submodules.h"

namespace patchvet {
namespace {

// Its own submodules are not known until then, and may be on other hosts.
constexpr std::string_view kFetchSubmodule = R"sh(
fetch_submodule() (
  mkdir -p "$workspace/$1" && cd "$workspace/$1" && git init -q --template= . &&
    git remote add origin "$2" && {{ git fetch -q --depth 1 origin "$3" || git fetch -q origin; }} &&
    git checkout -q "$3" && {{ git submodule -q update --init --recursive || :; }} &&
    find . -mindepth 2 -name .git -type f -delete && exit
  echo "cannot fetch the submodule $1"
  [ -n "$lenient" ] && rm -rf "$workspace/$1/.git" || exit {}
)
)sh";

std::string GitSays(const Job& job, std::vector<std::string> arguments,
                    std::string_view input = "") {
  arguments.insert(arguments.begin(), {"--literal-pathspecs", "--git-dir", job.place().git_folder});
  const auto answer = CallGit({.argv = std::move(arguments), .input = input}, job.stop);
  return answer.ok() ? std::string(Trim(answer->output)) : "";
}

// Of the last commit that `input` selects. 0 if there is none.
int64_t CommitTime(const Job& job, const std::string& input, int64_t since) {
  const std::string line = GitSays(job,
                                   {"rev-list", "-1", "--first-parent", "--timestamp",
                                    fmt::format("--max-age={}", since), "--stdin"},
                                   input);
  return static_cast<int64_t>(ParseNumber(SplitOnce(line, " ").first).value_or(0));
}

std::string DateOfCommit(const Job& job, const std::string& commit, const SetupInputs& inputs) {
  const auto is_manifest = [&](const std::string& path) {
    return inputs.RoleOf(path) == SetupInputs::Role::kManifest;
  };
  const auto committed = job.project->Resolve(commit, job.stop);
  if (!committed.ok()) return "";
  const auto differences = (*committed)->DifferencesTo(*job.base);
  if (!differences.ok() ||
      std::ranges::any_of(*differences, is_manifest, &Snapshot::Difference::path))
    return "";
  const int64_t time = CommitTime(job, commit + '\n', 0);
  if (time == 0) return "";
  const absl::TimeZone utc = absl::UTCTimeZone();
  const int64_t month = absl::ToUnixSeconds(
      absl::FromCivil(absl::ToCivilMonth(absl::FromUnixSeconds(time), utc), utc));
  std::string paths;
  for (const std::string& path : job.base->Paths()) {
    if (is_manifest(path) && !Contains(path, "\n")) paths += path + '\n';
  }
  const int64_t changed = paths.empty() ? 0 : CommitTime(job, commit + "\n--\n" + paths, month);
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixSeconds(std::max(month, changed)),
                          utc);
}

// `url` may be for SSH, or relative to `origin`.
std::string UrlOverHttp(const std::string& url, const std::function<std::string()>& origin) {
  static const LazyRE2 kOtherProtocol = {
      R"(^(?:(?:ssh|git)://(?:[^/@]*@)?([^/:]+)(?::\d+)?/|[\w.-]+@([\w.-]+):/?))"};
  static const LazyRE2 kParts = {R"((https?://[^/]+)(/.*))"};
  const bool is_relative = url.starts_with("./") || url.starts_with("../");
  std::string whole = is_relative ? origin() : url;
  RE2::Replace(&whole, *kOtherProtocol, R"(https://\1\2/)");
  std::string server;
  std::string path;
  if (!RE2::FullMatch(whole, *kParts, &server, &path)) return "";
  return server + (is_relative ? NormalPath(JoinPath(path, url)) : path);
}

}  // namespace

std::string ResolutionDate(const Job& job, const SetupInputs& inputs) {
  const std::string commit = job.project->CommitOf(job.revision, nullptr);
  if (commit.empty()) return "";
  KeyBuilder key;
  key.Add(commit).Add(git::Hex(job.base->id())).Add(job.SetupFolder());
  key.Add(job.settings.setup.command).AddAll(job.plan.setup_steps).Add(job.plan.setup_command);
  const Cache& cache = job.resources.cache();
  const std::string memo = "date-" + key.Key();
  if (std::optional<std::string> known = cache.Get(memo)) return *std::move(known);
  std::string date = DateOfCommit(job, commit, inputs);
  if (!date.empty() && !job.stop.stop_requested()) cache.Put(memo, date).IgnoreError();
  return date;
}

std::vector<std::string> GitOverHttps(const std::vector<std::string>& hosts) {
  std::set<std::string_view> names = {"github.com", "gitlab.com", "bitbucket.org", "codeberg.org"};
  for (const std::string& host : hosts) names.insert(SplitOnce(host, ":").first);
  std::vector<std::pair<std::string, std::string>> ways = {{"", "ssh://git@"}, {"", "git://"}};
  for (const std::string_view name : names)
    ways.emplace_back(fmt::format("{}/", name), fmt::format("git@{}:", name));
  std::vector<std::string> env = {"GIT_TERMINAL_PROMPT=0",
                                  fmt::format("GIT_CONFIG_COUNT={}", ways.size())};
  for (size_t i = 0; i < ways.size(); ++i) {
    env.push_back(fmt::format("GIT_CONFIG_KEY_{}=url.https://{}.insteadOf", i, ways[i].first));
    env.push_back(fmt::format("GIT_CONFIG_VALUE_{}={}", i, ways[i].second));
  }
  return env;
}

std::vector<AbsentSubmodule> AbsentSubmodules(const Job& job, const Snapshot& tree) {
  const std::vector<Submodule> listed = SubmodulesOf(tree);
  if (listed.empty()) return {};
  const auto whole = job.project->WithSubmodules(tree);
  const auto allowed = AllowList::Parse(job.settings.setup.allow_hosts);
  if (!whole.ok() || !allowed.ok()) return {};
  const auto origin = [&] { return GitSays(job, {"config", "--local", "remote.origin.url"}); };
  std::vector<AbsentSubmodule> absent;
  for (const Submodule& submodule : listed) {
    const std::optional<ObjectStore::Entry> entry = (*whole)->Find(submodule.path);
    if (!entry || entry->mode != FileMode::kSubmodule) continue;
    AbsentSubmodule& one =
        absent.emplace_back(AbsentSubmodule{submodule.path, git::Hex(entry->id)});
    Registry server;
    one.url = server.AddUrl(UrlOverHttp(submodule.url, origin));
    if (one.url.empty()) continue;
    one.host = server.hosts[0];
    const absl::StatusOr<Endpoint> endpoint = Endpoint::Parse(one.host);
    one.is_allowed = endpoint.ok() && allowed->Lists(*endpoint);
  }
  return absent;
}

bool IsFetched(const AbsentSubmodule& submodule, const std::string& layer_folder) {
  return submodule.is_allowed && !layer_folder.empty() &&
         !ListFolder(JoinPath(layer_folder, submodule.path)).empty();
}

std::string FetchSubmodules(const std::vector<AbsentSubmodule>& submodules) {
  std::string lines;
  for (const AbsentSubmodule& one : submodules) {
    if (!one.is_allowed) continue;
    lines += fmt::format("fetch_submodule {} {} {} || exit\n", QuoteForShell(one.path),
                         QuoteForShell(one.url), one.commit);
  }
  return lines.empty() ? "" : fmt::format(kFetchSubmodule, kSubmoduleFailed) + lines;
}

}  // namespace patchvet
