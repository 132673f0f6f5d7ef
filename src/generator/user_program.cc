#include "generator/user_program.h"

#include "base/credentials.h"
#include "base/json.h"
#include "base/run_program.h"
#include "base/secrets.h"
#include "base/text.h"
#include "patchvet/generator.h"

namespace patchvet {
namespace {

class CommandGenerator final : public Generator {
 public:
  explicit CommandGenerator(std::string command) : command_(std::move(command)) {}

  absl::StatusOr<v1::Reply> Generate(const v1::GeneratorRequest& request,
                                     const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(const std::string question, ToJson(request));
    ASSIGN_OR_RETURN(const std::string printed, RunUserProgram({command_}, question + '\n', stop));
    v1::Reply reply;
    reply.set_text(ToValidUtf8(Secrets::OfHost().Mask(DecodeSavedText(printed), TextKind::kPatch)));
    return reply;
  }

 private:
  std::string command_;
};

}  // namespace

absl::StatusOr<std::string> RunUserProgram(const UserProgram& program, std::string_view input,
                                           const std::stop_token& stop) {
  constexpr const char* kInFolder = R"([ -z "$1" ] || cd -- "$1" && exec /bin/sh -c "$2")";
  HostProgram shell{.name = "the generator",
                    .argv = {"/bin/sh", "-c", kInFolder, "sh", program.folder, program.command},
                    .env = EnvironmentForGenerators(),
                    .input = input,
                    .descendants = HostProgram::Descendants::kKill,
                    .hide_credentials = true,
                    .timeout = std::chrono::minutes(30),
                    .max_output = 64 << 20};
  shell.env.insert(shell.env.end(), program.more_env.begin(), program.more_env.end());
  ASSIGN_OR_RETURN(ProgramOutput ran, RunProgram(shell, stop));
  if (ran.exit_code == 0) return std::move(ran.output);
  return Unavailable("the generator {}: {}",
                     ran.exit_code ? fmt::format("exited with {}", *ran.exit_code) : "was killed",
                     Abbreviate(Trim(Secrets::OfHost().Mask(ran.errors)), 800));
}

std::shared_ptr<Generator> MakeCommandGenerator(std::string command) {
  return std::make_shared<CommandGenerator>(std::move(command));
}

}  // namespace patchvet
