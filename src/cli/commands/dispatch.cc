#include <unistd.h>

#include "base/credentials.h"
#include "base/file_system.h"
#include "cli/commands/commands.h"
#include "cli/session.h"

namespace patchvet::cli {
namespace {

struct DispatchArguments : Arguments {
  v1::DispatchRequest dispatch;
};

std::string DescribeDispatch(const v1::DispatchRequest& request, const v1::Dispatch& result) {
  std::string text;
  if (result.verified_again())
    text += fmt::format("Verified again on {}, as run {}.\n", result.target(),
                        result.verdict().run_id());
  if (request.dry_run() && result.commit().empty()) {
    text += fmt::format("Would commit to {}, for {}:\n\n{}", result.branch(), result.target(),
                        result.message());
  } else {
    text += fmt::format("{} {} on {}{}.\n", result.created() ? "Committed" : "Already committed as",
                        result.commit().substr(0, 12), result.branch(),
                        result.pushed() ? ", and pushed" : "");
  }
  if (result.has_pull_request()) {
    const v1::PullRequest& pull = result.pull_request();
    text += fmt::format("{}{}: {}\n", pull.created() ? "Opened" : "Already " + pull.state(),
                        pull.draft() ? " as a draft" : "", pull.url());
  } else if (request.pull_request()) {
    text += "\nWould open a request:\n\n" + result.body();
  }
  for (const std::string& note : result.notes()) text += note + '\n';
  return Printable(text);
}

absl::StatusOr<int> Dispatch(Engine& engine, const DispatchArguments& arguments, const Call& call) {
  ASSIGN_OR_RETURN(const v1::Dispatch result, WithProgress(call, [&](const Call& shown) {
                     return engine.Dispatch(arguments.dispatch, shown);
                   }));
  const v1::Outcome::Value outcome = result.verdict().outcome();
  const bool refused = !result.refusal().empty();
  // The verdict has nothing against the patch, so it is the call that is wrong.
  if (refused && (outcome == v1::Outcome::ACCEPTED || outcome == v1::Outcome::NEEDS_REVIEW))
    return InvalidArgument("nothing was dispatched: {}", result.refusal());
  if (refused) Complain("nothing was dispatched: " + result.refusal());
  if (arguments.json()) {
    RETURN_IF_ERROR(PrintJson(result));
  } else if (!refused) {
    RETURN_IF_ERROR(WriteAll(STDOUT_FILENO, DescribeDispatch(arguments.dispatch, result)));
  } else if (result.verified_again()) {
    RETURN_IF_ERROR(
        WriteAll(STDOUT_FILENO, Summarise(result.verdict(), WantsColour(STDOUT_FILENO))));
  }
  return ExitCode(outcome);
}

}  // namespace

void AddDispatchCommands(const flags::Command& program) {
  const auto arguments = std::make_shared<DispatchArguments>();
  v1::DispatchRequest& request = arguments->dispatch;
  const flags::Command job =
      program.Add("dispatch", "Turn a judged patch into a commit, a branch or a pull request");
  job.Footer("It never merges, and leaves the working tree and the trunk alone.");
  job.Operand("RUN", request.mutable_run(), "A run's id, a start of it, or `last`");
  job.Text("--repo", "DIR", request.mutable_repo(), "The run's repository, if it has moved");
  AddJson(job, *arguments);
  job.Switch("--push", [&request] { request.set_push(true); }, "Push the branch");
  job.Switch(
      "--pull-request,--pr", [&request] { request.set_pull_request(true); },
      "Push, and open a pull or merge request");
  job.Switch(
      "--draft", [&request] { request.set_draft(true); },
      "Open a draft, even if the patch was accepted");
  job.Switch(
      "--dry-run", [&request] { request.set_dry_run(true); },
      "Show the texts, and make no commit, branch or request");
  job.Text("--branch", "NAME", request.mutable_branch(), "The new branch (default: patchvet/RUN)");
  job.Text("--target", "BRANCH", request.mutable_target(),
           "The branch that the patch is meant for");
  job.Text("--title", "TEXT", request.mutable_title(), "Of the commit and the request");
  job.Text("--model", "NAME", request.mutable_model(), "The patch's author, if the run names none");
  job.Text("--approved-by", "NAME", request.mutable_approved_by(), "Who has approved the patch");
  job.Count(
      "--issue", [&request](uint32_t number) { request.set_issue(number); },
      "The issue that merging will close");
  job.Text("--remote", "NAME|URL", request.mutable_remote(), "Where to push (default: origin)");
  job.Text("--forge", "KIND", request.mutable_forge(), "github, gitlab or gitea");
  job.Text("--api-url", "URL", request.mutable_api_url(), "The forge's API, if not the usual one");
  job.Text("--project", "OWNER/NAME", request.mutable_project(), "The project's name on the forge");
  job.Text("--token-variable", "NAME", request.mutable_token_variable(),
           "Default: GITHUB_TOKEN, GITLAB_TOKEN or GITEA_TOKEN");
  job.List("--env", "NAME=VALUE", request.mutable_env(),
           "For the run's variables, should it be verified again");
  flags::AddStore(job, arguments->options);
  job.Does([arguments] {
    HideCredential(arguments->dispatch.token_variable());
    return WithEngine(arguments->options, [&](Engine& engine, const Call& call) {
      return Dispatch(engine, *arguments, call);
    });
  });
}

}  // namespace patchvet::cli
