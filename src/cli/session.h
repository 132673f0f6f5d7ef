// What the commands share.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "cli/terminal.h"
#include "flags/groups.h"
#include "patchvet/engine.h"

namespace patchvet::cli {

using v1::FieldGroup;
using v1::JobKind;

inline constexpr int kExitInconclusive = 4;

// What the usual flags fill. A command with more of its own derives from it.
struct Arguments {
  std::string format = "text";
  v1::EngineOptions options;
  v1::Request request;

  bool json() const { return format == "json"; }
};

// For a command whose flags fill one other message.
template <typename Message>
struct ArgumentsOf : Arguments {
  Message asked;
};

void AddJson(const flags::Command& job, Arguments& arguments);

// As flags::AddRequestFlags.
void AddFlags(const flags::Command& job, v1::JobKind::Value kind,
              const std::vector<v1::FieldGroup::Value>& groups, Arguments& arguments);

// What reports and comparisons know a single run by.
void AddRunNames(const flags::Command& job, v1::Request& request);

// Runs `work` with an engine, and a call that Ctrl-C cancels. Read standard input before this,
// while Ctrl-C still ends the wait.
absl::StatusOr<int> WithEngine(
    const v1::EngineOptions& options,
    const std::function<absl::StatusOr<int>(Engine&, const Call&)>& work);

// Gives `job` the flag --json, and has it do `prepare` and then `work`, which gets an engine. The
// arguments, for the other flags to fill, live as long as the command.
template <typename Own>
Own& Define(const flags::Command& job,
            absl::StatusOr<int> (*work)(Engine&, const Own&, const Call&),
            absl::Status (*prepare)(Own&) = nullptr,
            const std::shared_ptr<Own>& own = std::make_shared<Own>()) {
  AddJson(job, *own);
  job.Does([=]() -> absl::StatusOr<int> {
    if (prepare != nullptr) RETURN_IF_ERROR(prepare(*own));
    return WithEngine(own->options,
                      [&](Engine& engine, const Call& call) { return work(engine, *own, call); });
  });
  return *own;
}

// `work` with a line of progress, which is gone by the time that anything else is printed.
auto WithProgress(Call call, const auto& work) {
  ProgressLine line;
  if (line.shown()) call.on_progress = [&](const v1::Progress& progress) { line.Update(progress); };
  return work(call);
}

// Whether the verdict's run is in the store. If it should be and is not, this says why on standard
// error.
bool ConfirmRecorded(const v1::EngineOptions& options, const v1::Verdict& verdict);

int ExitCode(v1::Outcome::Value outcome);

absl::Status Print(std::string_view text);
absl::Status PrintJson(const google::protobuf::Message& message);

// Prints `message` or `text`, as the arguments ask, and gives `exit_code`.
absl::StatusOr<int> Answer(const Arguments& arguments, const google::protobuf::Message& message,
                           std::string_view text, int exit_code = 0);

// One line on standard error.
void Complain(std::string_view message);

}  // namespace patchvet::cli
