#include <unistd.h>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/session.h"

namespace patchvet::cli {
namespace {

using HostArguments = ArgumentsOf<v1::CacheRequest>;

absl::Status ForOneCall(HostArguments& arguments) {
  arguments.options.set_one_shot(true);
  return absl::OkStatus();
}

absl::StatusOr<int> Doctor(Engine& engine, const HostArguments& arguments, const Call& call) {
  ASSIGN_OR_RETURN(const v1::Diagnosis diagnosis, engine.Doctor(arguments.request, call));
  return Answer(arguments, diagnosis, Summarise(diagnosis, WantsColour(STDOUT_FILENO)),
                diagnosis.health() == v1::Health::FAILED ? kExitInconclusive : 0);
}

absl::StatusOr<int> Trust(Engine& engine, const HostArguments& arguments, const Call& call) {
  ASSIGN_OR_RETURN(const v1::Grant grant, engine.Trust(arguments.request, call));
  const std::string text = grant.granted()
                               ? fmt::format("Until its patchvet.toml changes, {} may:\n  {}\n",
                                             grant.project(), Join(grant.asks(), "\n  "))
                           : arguments.request.revoke()
                               ? fmt::format("Nothing is granted to {}.\n", grant.project())
                               : fmt::format("The base of {} asks for nothing.\n", grant.project());
  return Answer(arguments, grant, Printable(text));
}

template <bool kPrune, bool kClear>
absl::StatusOr<int> ManageCache(Engine& engine, const HostArguments& arguments, const Call& call) {
  v1::CacheRequest request = arguments.asked;
  request.set_prune(kPrune);
  request.set_clear(kClear);
  ASSIGN_OR_RETURN(const v1::CacheReport report, engine.ManageCache(request, call));
  return Answer(arguments, report, Summarise(report, request));
}

void AddCache(const flags::Command& cache) {
  const auto arguments = std::make_shared<HostArguments>();
  const auto define = [&](const flags::Command& job, decltype(&Doctor) work) {
    job.Fields(Define(job, work, ForOneCall, arguments).options, {flags::kCacheSize});
    return job;
  };
  define(cache, ManageCache<false, false>);
  define(cache.Add("inspect", "List the entries (the default)"), ManageCache<false, false>);
  define(cache.Add("prune", "Remove the least recently used entries"), ManageCache<true, false>)
      .Text("--to", "SIZE", arguments->asked.mutable_prune_to(), "Down to this (default: the cap)");
  define(cache.Add("clear", "Remove all that is not in use"), ManageCache<false, true>);
}

}  // namespace

void AddHostCommands(const flags::Command& program) {
  const flags::Command doctor =
      program.Add("doctor", "Show what this host can enforce, and what was detected");
  Arguments& examined = Define(doctor, Doctor, ForOneCall);
  doctor.Fields(examined.request,
                {{"--test-command CMD", "How to run the tests (default: detected)"}});
  AddFlags(doctor, JobKind::RUN, {FieldGroup::OPERAND, FieldGroup::SANDBOX}, examined);

  const flags::Command trust =
      program.Add("trust", "Grant what the project's patchvet.toml asks for, until it changes");
  Arguments& trusted = Define(trust, Trust, ForOneCall);
  AddFlags(trust, JobKind::TRUST, {FieldGroup::OPERAND}, trusted);
  trust.Fields(trusted.request, {{"--base REV", "The revision that has the file (default: HEAD)"},
                                 {"--since REV", "Or where HEAD forked from this revision"}});

  AddCache(program.Add("cache", "Show what the cache holds, or make it smaller"));
}

}  // namespace patchvet::cli
