#include "service/worker/models.h"

#include <algorithm>

#include "base/file_system.h"
#include "base/settings.h"

namespace patchvet::service {
namespace {

// As `solve` reads them: the caller's own file may say more about a model.
absl::StatusOr<std::vector<v1::ModelSettings>> ModelsOf(const v1::Request& request) {
  std::vector<v1::ModelSettings> models(request.models().begin(), request.models().end());
  if (!request.model().empty()) models.emplace(models.begin())->set_name(request.model());
  v1::Settings file;
  if (!models.empty() && !request.config().empty()) {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(request.config(), kLargestSettingsFile));
    ASSIGN_OR_RETURN(file, ParseSettings(text, request.config()));
  }
  for (v1::ModelSettings& model : models) {
    if (const auto entry = std::ranges::find(file.models(), model.name(), &v1::ModelSettings::name);
        entry != file.models().end()) {
      model.MergeFrom(std::exchange(model, *entry));
    }
    if (model.base_url().empty()) model.set_base_url(request.base_url());
    if (request.cost_budget() > 0 && model.input_price() <= 0 && model.output_price() <= 0) {
      return InvalidArgument("a cost budget needs the `input_price` and `output_price` of {}",
                             model.name());
    }
  }
  return models;
}

}  // namespace

class GuardedModels::Guard final : public Generator {
 public:
  Guard(GuardedModels& all, std::string name, std::shared_ptr<Generator> model)
      : all_(all), name_(std::move(name)), model_(std::move(model)) {}

  absl::StatusOr<v1::Reply> Generate(const v1::GeneratorRequest& request,
                                     const std::stop_token& stop) override {
    const absl::Status admitted = all_.breakers_.Admit(name_);
    absl::StatusOr<v1::Reply> reply = admitted.ok() ? model_->Generate(request, stop) : admitted;
    if (admitted.ok()) all_.breakers_.Record(name_, reply.status());
    if (absl::IsUnavailable(reply.status())) all_.unreachable_ = true;
    return reply;
  }

 private:
  GuardedModels& all_;
  const std::string name_;
  const std::shared_ptr<Generator> model_;
};

absl::StatusOr<std::unique_ptr<GuardedModels>> GuardedModels::Take(v1::Request& request,
                                                                   Breakers& breakers,
                                                                   OnOutage on_outage) {
  ASSIGN_OR_RETURN(const std::vector<v1::ModelSettings> models, ModelsOf(request));
  if (models.empty()) return nullptr;
  std::unique_ptr<GuardedModels> all(new GuardedModels(breakers, std::move(on_outage)));
  std::vector<std::shared_ptr<Generator>> guards;
  for (const v1::ModelSettings& model : models) {
    ASSIGN_OR_RETURN(std::shared_ptr<Generator> generator, MakeModelGenerator(model));
    const std::string host = HostOf(model.base_url());
    all->names_.push_back("model " + model.name() + (host.empty() ? "" : " at " + host));
    guards.push_back(std::make_shared<Guard>(*all, all->names_.back(), std::move(generator)));
  }
  all->rotation_ = MakeRotation(std::move(guards));
  request.clear_model();
  request.clear_models();
  request.clear_base_url();
  return all;
}

absl::Status GuardedModels::Check() const {
  absl::Status open;
  for (const std::string& name : names_) {
    open = breakers_.Check(name);
    if (open.ok()) break;
  }
  return open;
}

absl::StatusOr<v1::Reply> GuardedModels::Generate(const v1::GeneratorRequest& request,
                                                  const std::stop_token& stop) {
  absl::StatusOr<v1::Reply> reply = rotation_->Generate(request, stop);
  if (reply.ok()) answered_ = true;
  if (absl::IsUnavailable(reply.status()) && unreachable_ && !answered_) on_outage_(reply.status());
  return reply;
}

}  // namespace patchvet::service
