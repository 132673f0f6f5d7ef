#include <unistd.h>

#include "base/credentials.h"
#include "cli/commands/commands.h"
#include "cli/session.h"

namespace patchvet::cli {
namespace {

using DispatchArguments = ArgumentsOf<v1::DispatchRequest>;

absl::Status HideToken(DispatchArguments& arguments) {
  HideCredential(arguments.asked.token_variable());
  return absl::OkStatus();
}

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
                     return engine.Dispatch(arguments.asked, shown);
                   }));
  const v1::Outcome::Value outcome = result.verdict().outcome();
  const bool refused = !result.refusal().empty();
  // The verdict has nothing against the patch, so it is the call that is wrong.
  if (refused && (outcome == v1::Outcome::ACCEPTED || outcome == v1::Outcome::NEEDS_REVIEW))
    return InvalidArgument("nothing was dispatched: {}", result.refusal());
  if (refused) Complain("nothing was dispatched: " + result.refusal());
  std::string text = refused ? "" : DescribeDispatch(arguments.asked, result);
  if (refused && result.verified_again())
    text = Summarise(result.verdict(), WantsColour(STDOUT_FILENO));
  return Answer(arguments, result, text, ExitCode(outcome));
}

}  // namespace

void AddDispatchCommands(const flags::Command& program) {
  const flags::Command job =
      program.Add("dispatch", "Turn a judged patch into a commit, a branch or a pull request");
  DispatchArguments& arguments = Define(job, Dispatch, HideToken);
  v1::DispatchRequest& request = arguments.asked;
  job.Footer("It never merges, and leaves the working tree and the trunk alone.");
  job.Operand("RUN", request.mutable_run(), "A run's id, a start of it, or `last`");
  job.Fields(request,
             {{"--repo DIR", "The run's repository, if it has moved"},
              {"--push", "Push the branch"},
              {"--pull-request,--pr", "Push, and open a pull or merge request"},
              {"--draft", "Open a draft, even if the patch was accepted"},
              {"--dry-run", "Show the texts, and make no commit, branch or request"},
              {"--branch NAME", "The new branch (default: patchvet/RUN)"},
              {"--target BRANCH", "The branch that the patch is meant for"},
              {"--title TEXT", "Of the commit and the request"},
              {"--model NAME", "The patch's author, if the run names none"},
              {"--approved-by NAME", "Who has approved the patch"},
              {"--issue", "The issue that merging will close"},
              {"--remote NAME|URL", "Where to push (default: origin)"},
              {"--forge KIND", "github, gitlab or gitea"},
              {"--api-url URL", "The forge's API, if not the usual one"},
              {"--project OWNER/NAME", "The project's name on the forge"},
              {"--token-variable NAME", "Default: GITHUB_TOKEN, GITLAB_TOKEN or GITEA_TOKEN"},
              {"--env NAME=VALUE", "For the run's variables, should it be verified again"}});
  job.Fields(arguments.options, {flags::kStore});
}

}  // namespace patchvet::cli
