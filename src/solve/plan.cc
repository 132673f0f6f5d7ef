#include "solve/plan.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "config/grants.h"
#include "evidence/options.h"
#include "solve/task_intent.h"
#include "verify/intent.h"

namespace patchvet::solve {
namespace {

using evidence::kLongestTask;

constexpr size_t kLargestTemplate = 256 << 10;
constexpr uint32_t kMostAttempts = 100;
constexpr uint32_t kMostCandidates = 256;
constexpr std::string_view kFormats[] = {"search-replace", "whole-file", "diff"};

// The request's value, unless that is unset.
template <typename T>
T Either(const T& requested, const T& in_file) {
  return requested != T() ? requested : in_file;
}

absl::StatusOr<Templates::Texts> ReadTemplates(const Job& job) {
  const v1::Request& request = job.request;
  const std::string folder = Either(request.templates(), job.settings.file.solve().templates());
  Templates::Texts texts;
  if (folder.empty()) return texts;
  const auto add = [&](std::string_view path, absl::StatusOr<std::string> text) {
    if (!text.ok()) return InvalidArgument("cannot read a template: {}", Message(text.status()));
    texts[AsciiLower(BaseName(path).substr(0, BaseName(path).size() - 3))] = *std::move(text);
    return absl::OkStatus();
  };
  const auto is_template = [](std::string_view path) {
    return AsciiLower(Extension(path)) == ".md";
  };
  if (request.templates().empty() && request.config().empty()) {  // A repository has only its own.
    for (const std::string& path :
         PathsBelow(job.base->Paths(), NormalPath(JoinPath(job.place().folder, folder)))) {
      if (is_template(path))
        RETURN_IF_ERROR(add(path, job.base->Read(path).value_or(File()).content));
    }
  } else {
    const std::string here = RealPath(".").value_or("/");
    const std::string host_folder =
        AbsolutePath(folder, request.templates().empty()
                                 ? std::string(Parent(AbsolutePath(request.config(), here)))
                                 : here);
    for (const std::string& name : ListFolder(host_folder)) {
      if (is_template(name))
        RETURN_IF_ERROR(add(name, ReadFile(JoinPath(host_folder, name), kLargestTemplate)));
    }
  }
  if (texts.empty()) return InvalidArgument("there is no template (NAME.md) in {}", folder);
  return texts;
}

absl::Status KeepFromTheSandbox(const Job& job, std::string_view key) {
  if (std::ranges::count(job.settings.private_variables, key) == 0) return absl::OkStatus();
  return InvalidArgument("{} is a model's key, so `solve` does not give it to the sandbox", key);
}

absl::StatusOr<std::shared_ptr<Generator>> MakeModels(const Job& job,
                                                      std::vector<v1::ModelSettings> models,
                                                      bool needs_prices) {
  const v1::Request& request = job.request;
  const auto& listed = job.settings.file.models();
  std::vector<std::shared_ptr<Generator>> generators;
  for (v1::ModelSettings& model : models) {
    if (model.base_url().empty()) model.set_base_url(request.base_url());
    if (model.effort().empty()) model.set_effort(request.effort());
    // A file that the caller names or trusts may say more about a model that a flag names.
    if (const auto entry = std::ranges::find(listed, model.name(), &v1::ModelSettings::name);
        entry != listed.end() && job.settings.generator_refusal.ok()) {
      v1::ModelSettings whole = *entry;
      whole.MergeFrom(model);
      model = std::move(whole);
    }
    if (needs_prices && model.input_price() <= 0 && model.output_price() <= 0) {
      return InvalidArgument(
          "a cost budget needs the `input_price` and `output_price` of {}, under [[models]]",
          model.name());
    }
    RETURN_IF_ERROR(KeepFromTheSandbox(job, model.key_variable()));
    ASSIGN_OR_RETURN(generators.emplace_back(), MakeModelGenerator(model));
  }
  return MakeRotation(std::move(generators));
}

absl::Status ReadGenerator(const Job& job, bool callers_generator, Plan& plan) {
  const v1::Request& request = job.request;
  std::string command = request.generator_command();
  plan.agent_command = request.agent_command();
  std::vector<v1::ModelSettings> models(request.models().begin(), request.models().end());
  if (!request.model().empty()) models.emplace(models.begin())->set_name(request.model());
  const auto kinds = [&] {
    return std::ranges::count(std::array{callers_generator, !command.empty(),
                                         !plan.agent_command.empty(), !models.empty()},
                              true);
  };
  for (const char* key : {"OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", "ANTHROPIC_API_KEY"})
    RETURN_IF_ERROR(KeepFromTheSandbox(job, key));
  // The repository decides how much is spent, wherever it raises a default and the caller does not.
  const Plan usual;
  const bool spends_more =
      plan.attempts > std::max(usual.attempts, request.attempts()) ||
      plan.candidates > std::max(usual.candidates, request.candidates()) ||
      plan.context_tokens > std::max<size_t>(usual.context_tokens, request.context_tokens());
  if (kinds() == 0 || spends_more) RETURN_IF_ERROR(job.settings.generator_refusal);
  if (kinds() == 0) {
    const v1::Settings& file = job.settings.file;
    command = file.solve().generator_command();
    plan.agent_command = file.solve().agent_command();
    models.assign(file.models().begin(), file.models().end());
  }
  if (kinds() != 1)
    return InvalidArgument(
        "`solve` needs {}one generator: --model, --generator-command, --agent-command, or a "
        "callback",
        kinds() == 0 ? "" : "only ");
  if (models.empty() && !request.base_url().empty())
    return InvalidArgument("a base URL needs a model's name");
  if (models.empty() && !callers_generator && plan.cost_budget > 0)
    return InvalidArgument("a command reports no cost, so it cannot have a cost budget");
  if (!command.empty()) plan.generator = MakeCommandGenerator(command);
  if (!plan.agent_command.empty()) plan.format = "agent";
  if (!models.empty()) {
    ASSIGN_OR_RETURN(plan.generator, MakeModels(job, std::move(models), plan.cost_budget > 0));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Plan> Plan::Read(const Job& job, bool callers_generator) {
  const v1::Request& request = job.request;
  const v1::SolveSettings& file = job.settings.file.solve();
  if (request.task().size() > kLongestTask)
    return InvalidArgument("the task is longer than {}", FormatSize(kLongestTask));
  Plan plan;
  plan.task = Trim(Join(Lines(DecodeSavedText(request.task())), "\n"));
  if (plan.task.empty()) return InvalidArgument("`solve` needs a task");
  RETURN_IF_ERROR(ReadIntent(request.intent()).status());
  plan.intent =
      request.intent().empty() ? ClassifyTask(plan.task) : AsciiLower(Trim(request.intent()));
  std::ranges::replace(plan.intent, '_', '-');
  if (plan.intent.starts_with("bug")) plan.intent = "bug-fix";
  plan.attempts = Either(Either(request.attempts(), file.attempts()), plan.attempts);
  plan.candidates = Either(Either(request.candidates(), file.candidates()), plan.candidates);
  if (plan.attempts > kMostAttempts || plan.candidates > kMostCandidates)
    return InvalidArgument("there may be {} attempts and {} candidates at most", kMostAttempts,
                           kMostCandidates);
  plan.generate_tests = request.generate_tests() || file.generate_tests();
  plan.token_budget = Either(request.token_budget(), file.token_budget());
  plan.cost_budget = Either(request.cost_budget(), file.cost_budget());
  if (!std::isfinite(plan.cost_budget) || plan.cost_budget < 0)
    return InvalidArgument("the cost budget must be a number above 0");
  plan.context_tokens =
      Either<size_t>(Either(request.context_tokens(), file.context_tokens()), plan.context_tokens);
  plan.format = AsciiLower(Either(request.edit_format(), file.edit_format()));
  if (!plan.format.empty() && std::ranges::count(kFormats, plan.format) == 0)
    return InvalidArgument("`{}` is no edit format; known: {}", plan.format, Join(kFormats, ", "));
  if (const std::string time = Either(request.time_budget(), file.time_budget()); !time.empty()) {
    ASSIGN_OR_RETURN(plan.time_budget, ParseDuration(time, "`time_budget`"));
  }

  ASSIGN_OR_RETURN(const Templates::Texts texts, ReadTemplates(job));
  ASSIGN_OR_RETURN(plan.templates, Templates::Load(texts));
  std::map<std::string, std::string> remedies(request.remedies().begin(), request.remedies().end());
  remedies.insert(file.remedies().begin(), file.remedies().end());
  ASSIGN_OR_RETURN(plan.router, Router::Create(remedies, plan.templates.Remedies()));
  RETURN_IF_ERROR(ReadGenerator(job, callers_generator, plan));
  return plan;
}

}  // namespace patchvet::solve
