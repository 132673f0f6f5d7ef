#include "eval/environments.h"

#include <algorithm>

#include "base/document.h"
#include "base/file_system.h"
#include "base/json.h"
#include "base/path.h"
#include "base/settings.h"
#include "base/text.h"
#include "config/grants.h"
#include "eval/task_file.h"

namespace patchvet::eval {
namespace {

using google::protobuf::FieldDescriptor;

// A Document has lost its types, so the field says what each value is.
std::string JsonOf(const Document& value, const FieldDescriptor* field) {
  if (field->is_map()) {
    JsonObject table;
    for (const Document& item : value.items) table.AddText(item.key, item.text);
    return table.Text();
  }
  if (field->is_repeated() || !value.items.empty()) {
    std::vector<std::string> items;
    if (!value.text.empty()) items.push_back(JsonQuoted(value.text));
    for (const Document& item : value.items) items.push_back(JsonQuoted(item.text));
    return '[' + Join(items, ",") + ']';
  }
  return field->type() == FieldDescriptor::TYPE_BOOL ? value.text : JsonQuoted(value.text);
}

absl::StatusOr<v1::EvalEnvironment> ReadTable(const Document& table) {
  JsonObject own;
  JsonObject of_request;
  for (const Document& value : table.items) {
    const std::string key = value.key == "version" ? "versions" : value.key;
    const FieldDescriptor* field = v1::EvalEnvironment::descriptor()->FindFieldByName(key);
    if (field != nullptr && key != "request") {
      own.Add(key, JsonOf(value, field));
    } else if (field = v1::Request::descriptor()->FindFieldByName(key); field != nullptr) {
      of_request.Add(key, JsonOf(value, field));
    } else {
      return InvalidArgument("the key `{}` is unknown", key);
    }
  }
  v1::EvalEnvironment environment;
  RETURN_IF_ERROR(
      FromJson(own.Add("request", of_request.Text()).Text(), "the environment", environment));
  return environment;
}

std::string InterpreterIn(const google::protobuf::Message& message) {
  const std::string name(FunctionLanguage().setting);
  return message.GetReflection()->GetString(message,
                                            message.GetDescriptor()->FindFieldByName(name));
}

// "sympy" fits "sympy/sympy".
bool Fits(const v1::EvalEnvironment& environment, const Problem& problem) {
  const v1::Request& request = problem.task.request();
  const std::string repo =
      AsciiLower(request.repo_name().empty() ? request.repo() : request.repo_name());
  const std::string wanted = AsciiLower(environment.repo());
  return (wanted.empty() || wanted == repo || wanted == BaseName(repo)) &&
         (environment.versions().empty() ||
          std::ranges::count(environment.versions(), problem.version) > 0);
}

}  // namespace

std::string Setting::WithInterpreter(std::string command) const {
  if (interpreter.empty()) return command;
  for (const auto put : Supplied(&EvalSupport::with_interpreter))
    command = put(command, interpreter);
  return command;
}

absl::Status Environments::Add(v1::EvalEnvironment environment, const std::string& folder,
                               std::string interpreter) {
  if (std::string& checkout = *environment.mutable_checkout(); !checkout.empty()) {
    checkout = AbsolutePath(checkout, folder);
    if (!IsFolder(checkout)) return InvalidArgument("the checkout {} is not a folder", checkout);
  }
  if (interpreter.empty()) interpreter = InterpreterIn(environment);
  if (Contains(interpreter, {"\0", 1}))
    return InvalidArgument("a path in the request holds a NUL byte");
  if (Contains(interpreter, "/") ||
      (!interpreter.empty() && IsFolder(JoinPath(folder, interpreter)))) {
    interpreter = AbsolutePath(interpreter, folder);
    if (IsFolder(interpreter))
      interpreter += fmt::format("/bin/{}", FunctionLanguage().interpreter);
    if (!IsExecutableFile(interpreter))
      return InvalidArgument("there is no interpreter {}", interpreter);
  }
  StartPathsAt(folder, *environment.mutable_request());
  environments_.emplace_back(std::move(environment), std::move(interpreter));
  return absl::OkStatus();
}

absl::Status Environments::AddFile(const std::string& path) {
  const absl::StatusOr<std::string> bytes = ReadFile(path, kLargestSettingsFile);
  if (!bytes.ok()) {
    return InvalidArgument("cannot read the environments: {}", Message(bytes.status()));
  }
  const std::optional<Document> file = ParseToml(DecodeSavedText(*bytes));
  if (!file) return InvalidArgument("{} is not valid TOML", path);
  const std::string folder = RealPath(JoinPath(Parent(path), ".")).value_or("/");
  for (const Document& list : file->items) {
    if (list.key != "environments" || !list.text.empty() || !list.At(0).key.empty()) {
      return InvalidArgument("{}:{}: only [[environments]] may stand here, and not `{}`", path,
                             list.line, list.key);
    }
    for (const Document& table : list.items) {
      absl::StatusOr<v1::EvalEnvironment> environment = ReadTable(table);
      const absl::Status status =
          environment.ok() ? Add(*std::move(environment), folder) : environment.status();
      if (!status.ok()) return InvalidArgument("{}:{}: {}", path, table.line, Message(status));
    }
  }
  return absl::OkStatus();
}

template <typename Asked>
absl::StatusOr<Environments> Environments::Read(const Asked& request) {
  const std::string here = RealPath(".").value_or("/");
  Environments all;
  all.common_ = request.request();
  RETURN_IF_ERROR(all.Add({}, here, InterpreterIn(request)));
  if (!request.environments_file().empty()) {
    RETURN_IF_ERROR(all.AddFile(request.environments_file()));
  }
  for (const v1::EvalEnvironment& environment : request.environments()) {
    RETURN_IF_ERROR(all.Add(environment, here));
  }
  for (const std::string& entry : request.checkouts()) {
    const size_t equals = entry.find('=');
    if (equals == std::string::npos || IsFolder(entry)) {
      all.folders_.push_back(AbsolutePath(entry, here));
      if (IsFolder(all.folders_.back())) continue;
      return InvalidArgument("the checkout `{}` is neither REPO=DIR nor a folder", entry);
    }
    const size_t at = std::min(entry.find('@'), equals);
    v1::EvalEnvironment environment;
    environment.set_repo(entry.substr(0, at));
    if (at < equals) environment.add_versions(entry.substr(at + 1, equals - at - 1));
    environment.set_checkout(entry.substr(equals + 1));
    RETURN_IF_ERROR(all.Add(environment, here));
  }
  return all;
}

template absl::StatusOr<Environments> Environments::Read(const v1::EvalRequest&);
template absl::StatusOr<Environments> Environments::Read(const v1::RewardRequest&);

std::string Environments::FindCheckout(const std::string& repo) const {
  const std::string name(BaseName(repo));
  if (repo.starts_with('/') && common_.repo().empty() && IsFolder(repo)) return repo;
  if (name.empty() || repo.starts_with('/') || HasComponent(repo, "..")) return "";
  for (const std::string& folder : folders_) {
    if (BaseName(folder) == name && Exists(folder + "/.git")) return folder;
    for (const std::string& form : {repo, fmt::format("{}__{}", Parent(repo), name), name}) {
      for (const char* ending : {"", ".git"}) {
        if (std::string path = JoinPath(folder, form + ending); IsFolder(path)) return path;
      }
    }
  }
  return "";
}

Setting Environments::For(const Problem& problem) const {
  Setting setting{.request = problem.task.request()};
  v1::Request& request = setting.request;
  request.MergeFrom(common_);
  if (std::string found = FindCheckout(request.repo_name()); !found.empty()) {
    request.set_repo(std::move(found));
  }
  for (const auto& [environment, interpreter] : environments_) {
    if (!Fits(environment, problem)) continue;
    request.MergeFrom(environment.request());
    if (!environment.checkout().empty()) request.set_repo(environment.checkout());
    if (!interpreter.empty()) setting.interpreter = interpreter;
  }
  return setting;
}

}  // namespace patchvet::eval
