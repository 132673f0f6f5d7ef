#include "service/settings.h"

#include <algorithm>
#include <set>

#include "base/credentials.h"
#include "base/file_system.h"
#include "base/idle_cores.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/settings.h"
#include "base/text.h"
#include "config/grants.h"
#include "dispatch/git/connection.h"
#include "http/url.h"
#include "job/request_fields.h"
#include "service/forge/webhook.h"

namespace patchvet::service {
namespace {

using std::chrono::milliseconds;

constexpr uint32_t kMostWorkers = 1024;
constexpr uint32_t kDefaultMaxQueued = 10'000;
constexpr int kMostWarmed = 8;  // An engine keeps no more projects ready.
constexpr size_t kLongestName = 200;

void Overlay(v1::RepositorySettings top, v1::RepositorySettings& repo) {
  service::Overlay(top.request(), *repo.mutable_request());
  top.clear_request();
  repo.MergeFrom(top);
}

void ResolvePaths(const std::string& folder, v1::RepositorySettings& repo) {
  const auto resolve = [&](const std::string& path) { return AbsolutePath(path, folder); };
  ChangePaths(*repo.mutable_request(), resolve);
  if (!repo.source().empty() && !http::IsRemote(repo.source()))
    repo.set_source(resolve(repo.source()));
}

absl::StatusOr<v1::ServiceSettings> ReadSettingsFile(const std::string& path) {
  v1::ServiceSettings values;
  if (path.empty()) return values;
  const absl::StatusOr<std::string> text = ReadFile(path, kLargestSettingsFile);
  if (!text.ok()) return InvalidArgument("cannot read {}: {}", path, Message(text.status()));
  RETURN_IF_ERROR(ParseTomlMessage(*text, path, values));
  const std::string folder(Parent(AbsolutePath(path, RealPath(".").value_or("/"))));
  ResolvePaths(folder, *values.mutable_defaults());
  for (v1::RepositorySettings& repo : *values.mutable_repos()) ResolvePaths(folder, repo);
  return values;
}

// Now, and not at the first job.
absl::Status CheckRequest(const v1::RepositorySettings& repo) {
  const v1::Request& request = repo.request();
  RETURN_IF_ERROR(CheckFields(request, v1::JobKind::SERVICE, "request"));
  for (const std::string& time : {request.timeout(), request.cpu_time(), request.time_budget()}) {
    if (!time.empty()) RETURN_IF_ERROR(ParseDuration(time, "a time limit").status());
  }
  for (const std::string& size : {request.memory(), request.disk(), request.output()}) {
    if (!size.empty()) RETURN_IF_ERROR(ParseSize(size, "a size limit").status());
  }
  if (!request.config().empty()) {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(request.config(), kLargestSettingsFile));
    RETURN_IF_ERROR(ParseSettings(text, request.config()).status());
  }
  std::set<std::string> secrets = {kTokenVariable, "PATCHVET_QUEUE", repo.token_variable(),
                                   repo.webhook_secret_variable()};
  for (const v1::ModelSettings& model : request.models()) secrets.insert(model.key_variable());
  for (const std::string& name : request.env()) {
    if (secrets.contains(name))
      return InvalidArgument("{} is a secret of the service, which no patch may see", name);
  }
  return absl::OkStatus();
}

void HideOwnCredentials(const v1::RepositorySettings& repo) {
  HideCredential(repo.token_variable());
  HideCredential(repo.webhook_secret_variable());
}

absl::Status Complete(v1::RepositorySettings& repo) {
  if (repo.source().empty()) return InvalidArgument("it has no `source`");
  if (!IsValidUtf8(repo.source())) return InvalidArgument("its `source` is not UTF-8");
  RETURN_IF_ERROR(dispatch::CheckRemoteUrl(repo.source()));
  RETURN_IF_ERROR(CompleteForgeSettings(repo));
  return CheckRequest(repo);
}

absl::Status CompleteRepositories(v1::ServiceSettings& values) {
  const auto is_plain = [](unsigned char c) { return c >= ' ' && c != 0x7f && c != '='; };
  std::set<std::string> names;
  for (v1::RepositorySettings& repo : *values.mutable_repos()) {
    const std::string name = repo.name();
    if (name.empty() || name.size() > kLongestName || !IsValidUtf8(name) ||
        !std::ranges::all_of(name, is_plain)) {
      return InvalidArgument("each repository needs a `name` of up to {} plain characters",
                             kLongestName);
    }
    if (!names.insert(name).second)
      return InvalidArgument("the repository {} is listed twice", name);
    v1::RepositorySettings own = std::exchange(repo, values.defaults());
    Overlay(std::move(own), repo);
    if (!repo.has_warm()) repo.set_warm(values.repos_size() <= kMostWarmed);
    if (const absl::Status status = Complete(repo); !status.ok())
      return InvalidArgument("the repository {}: {}", name, Message(status));
  }
  return CheckRequest(values.defaults());
}

absl::StatusOr<milliseconds> ReadTime(const std::string& text, std::string_view name,
                                      milliseconds usual) {
  if (text.empty()) return usual;
  return ParseDuration(text, name);
}

absl::Status FillIn(Settings& settings) {
  using namespace std::chrono_literals;
  v1::ServiceSettings& values = settings.values;
  ASSIGN_OR_RETURN(settings.keep_jobs, ReadTime(values.keep_jobs(), "`keep_jobs`", 168h));
  ASSIGN_OR_RETURN(settings.drain_time, ReadTime(values.drain_time(), "`drain_time`", 10min));
  ASSIGN_OR_RETURN(settings.lease, ReadTime(values.lease(), "`lease`", 8s));
  if (!values.has_workers()) values.set_workers(UsableCores());
  if (!values.has_interactive_workers()) values.set_interactive_workers(values.workers());
  if (std::max(values.workers(), values.interactive_workers()) > kMostWorkers)
    return InvalidArgument("a lane may have {} workers at most", kMostWorkers);
  if (values.max_queued() == 0) values.set_max_queued(kDefaultMaxQueued);
  if (values.listen().empty()) values.set_listen("127.0.0.1:8080");

  const std::string& home = values.engine().home();
  const std::string state = home.empty() ? UserFolder("XDG_STATE_HOME", ".local/state") : home;
  const std::string cache = home.empty() ? UserFolder("XDG_CACHE_HOME", ".cache") : home;
  if (state.empty() || cache.empty()) return InvalidArgument("set PATCHVET_HOME to a folder");
  const std::string here = RealPath(".").value_or("/");
  settings.state_folder = AbsolutePath(state, here);
  settings.clones_folder = JoinPath(AbsolutePath(cache, here), "clones");
  if (values.queue().empty()) values.set_queue(JoinPath(settings.state_folder, "queue.db"));
  return absl::OkStatus();
}

}  // namespace

const v1::RepositorySettings* Settings::Find(std::string_view name) const {
  const auto found = std::ranges::find(values.repos(), name, &v1::RepositorySettings::name);
  return found == values.repos().end() ? nullptr : &*found;
}

void Overlay(const v1::Request& top, v1::Request& request) {
  if (!top.model().empty() || !top.models().empty() || !top.generator_command().empty() ||
      !top.agent_command().empty()) {
    request.clear_model();
    request.clear_models();
    request.clear_generator_command();
    request.clear_agent_command();
    if (top.model().empty() && top.models().empty()) request.clear_base_url();
  }
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  v1::Request::GetReflection()->ListFields(top, &fields);
  for (const auto* field : fields) v1::Request::GetReflection()->ClearField(&request, field);
  request.MergeFrom(top);
}

absl::StatusOr<Settings> LoadSettings(const std::string& file, const v1::ServiceSettings& flags,
                                      const std::vector<std::string>& repos) {
  v1::ServiceSettings given = flags;
  if (given.queue().empty()) given.set_queue(HostVariable("PATCHVET_QUEUE"));
  for (const std::string& entry : repos) {
    const size_t equals = entry.find('=');
    if (equals == std::string::npos || Contains(entry.substr(0, equals), "://"))
      return InvalidArgument("--repo takes NAME=PATH_OR_URL, like shop=/srv/git/shop");
    v1::RepositorySettings& repo = *given.add_repos();
    repo.set_name(entry.substr(0, equals));
    repo.set_source(entry.substr(equals + 1));
    ResolvePaths(RealPath(".").value_or("/"), repo);
  }

  Settings settings;
  ASSIGN_OR_RETURN(settings.values, ReadSettingsFile(file));
  Overlay(given.defaults(), *settings.values.mutable_defaults());
  given.clear_defaults();
  settings.values.MergeFrom(given);
  HideOwnCredentials(settings.values.defaults());
  for (const v1::RepositorySettings& repo : settings.values.repos()) HideOwnCredentials(repo);
  RETURN_IF_ERROR(CompleteRepositories(settings.values));
  RETURN_IF_ERROR(FillIn(settings));
  return settings;
}

}  // namespace patchvet::service
