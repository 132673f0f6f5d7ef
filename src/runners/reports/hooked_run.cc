#include "runners/reports/hooked_run.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include <nlohmann/json.hpp>

#include "base/path.h"
#include "base/trees.h"
#include "runners/exit_code_runner.h"
#include "runners/reports/events.h"
#include "runners/reports/finishing.h"

namespace patchvet {
namespace {

using nlohmann::json;

constexpr uint64_t kMemoryOfAWorker = uint64_t{512} << 20;
// Watching for a hang costs a thread in each process, so long runs leave that to their reruns.
constexpr std::chrono::seconds kLongestWatchedRun(60);
constexpr int kMostListings = 8;
constexpr std::chrono::seconds kShortestListing(20);

class HookedRun {
 public:
  HookedRun(const Workbench& bench, const RunRequest& request, const HookedCommand& hooked)
      : bench_(bench),
        request_(request),
        hooked_(hooked),
        patched_(bench.base, request.changes),
        policy_(bench.policy),
        folder_(JoinPath(bench.root, bench.project)) {
    policy_.limits.wall = request.timeout.value_or(policy_.limits.wall);
  }

  absl::StatusOr<SuiteRun> Run() {
    ASSIGN_OR_RETURN(SuiteRun suite, Once(bench_, Orders()));
    if (cut_short_ && request_.selection.exact.empty()) RETURN_IF_ERROR(ListTheRest(suite));
    return suite;
  }

 private:
  std::vector<std::string> FromTheProject(std::vector<std::string> patterns) const {
    for (std::string& pattern : patterns) {
      if (!pattern.starts_with('/')) continue;
      const std::string path = pattern.substr(0, pattern.find("::"));
      pattern.replace(0, path.size(), IsWithin(folder_, path) ? "" : RelativePath(path, folder_));
    }
    return patterns;
  }

  json Orders() const {
    const Selection& selection = request_.selection;
    const std::chrono::milliseconds limit =
        std::min(policy_.limits.wall, policy_.limits.cpu.value_or(policy_.limits.wall));
    const auto stack_at = std::chrono::duration_cast<std::chrono::milliseconds>(
        std::chrono::system_clock::now().time_since_epoch() + limit * 2 / 3);
    const bool watched = limit <= kLongestWatchedRun || request_.timeout;
    return {
        {"project", bench_.project},
        {"only", FromTheProject(selection.only)},
        {"required", FromTheProject(selection.required)},
        {"exact", selection.exact},
        {"tolerated", request_.fail_fast_except ? json(*request_.fail_fast_except) : json()},
        {"plant", request_.plant},
        {"list_only", false},
        {"avoid", json::array()},
        {"stack_at", watched ? stack_at.count() : 0},
        {"workers", std::max<uint64_t>(policy_.limits.memory / kMemoryOfAWorker, 2)},
        {"modules", hooked_.modules},
        {"node_test", hooked_.node_test},
    };
  }

  absl::StatusOr<SuiteRun> Once(const Workbench& bench, const json& orders) {
    const std::string path = JoinPath(kSandboxRunFolder, "orders.json");
    const File file{.content = orders.dump(-1, ' ', false, json::error_handler_t::replace)};
    Command command = bench_.CommandOn(request_.changes, hooked_.argv);
    command.writes.push_back({path, &file});
    for (const std::string& variable : hooked_.env) {
      const std::string_view name = std::string_view(variable).substr(0, variable.find('=') + 1);
      std::erase_if(command.env, [&](const std::string& old) { return old.starts_with(name); });
      command.env.push_back(variable);
    }
    command.env.push_back("PATCHVET_ORDERS=" + path);
    command.env.push_back("PATCHVET_WORKSPACE=" + bench_.root);

    ASSIGN_OR_RETURN(SandboxedProcess process, bench_.sandbox->get().Start(policy_, command));
    EventReport report(bench_, request_, patched_);
    ASSIGN_OR_RETURN(v1::RunResult run,
                     bench.Await(process, [&](std::string_view bytes) { report.Read(bytes); }));
    if (request_.plant) HidePlantedTest(hooked_.planted, run);
    cut_short_ = report.WasCutShort();
    SuiteRun suite = report.IsEmpty() && !hooked_.fallback_id.empty()
                         ? AsOneTest(hooked_.fallback_id, std::move(run), policy_.limits)
                         : std::move(report).Finish(std::move(run), policy_.limits);
    suite.set_id_root(folder_);
    return suite;
  }

  static std::set<std::string> FilesOf(const SuiteRun& suite) {
    std::set<std::string> files;
    for (const auto* results : {&suite.results(), &suite.problems()}) {
      for (const v1::TestResult& result : *results) {
        if (!result.id().empty()) files.insert(result.id().substr(0, result.id().find("::")));
      }
    }
    return files;
  }

  static void AddListed(const SuiteRun& rest, SuiteRun& suite) {
    std::set<std::string> known;
    for (const v1::TestResult& result : suite.results()) known.insert(result.id());
    for (const v1::TestResult& result : rest.results()) {
      if (!known.contains(result.id())) *suite.add_results() = result;
    }
    for (const v1::TestResult& problem : rest.problems()) {
      if (!problem.id().empty()) *suite.add_problems() = problem;
    }
    suite.mutable_files()->insert(rest.files().begin(), rest.files().end());
    suite.mutable_examples()->insert(rest.examples().begin(), rest.examples().end());
  }

  absl::Status ListTheRest(SuiteRun& suite) {
    // What was overdue is the test that hung. Listing the others gets a limit of its own.
    Workbench bench = bench_;
    if (std::exchange(bench.overdue, {}).stop_requested()) {
      const auto used = std::chrono::ceil<std::chrono::milliseconds>(
          std::chrono::duration<double>(suite.run().seconds()));
      policy_.limits.wall = std::min(policy_.limits.wall, used + kShortestListing);
    }
    for (int listings = 1;; ++listings) {
      const std::set<std::string> seen = FilesOf(suite);
      json orders = Orders();
      orders.update({{"list_only", true}, {"plant", false}, {"avoid", seen}});
      ASSIGN_OR_RETURN(const SuiteRun rest, Once(bench, orders));
      AddListed(rest, suite);
      const bool stopped = rest.run().stopped_by() != v1::StoppedBy::NONE;
      if (!cut_short_ && !stopped) return absl::OkStatus();
      if (!stopped && listings < kMostListings && FilesOf(suite) != seen) continue;

      // Whatever tests there are beyond this, they fail with it.
      suite.set_listed(false);
      const auto of_the_run = [](const v1::TestResult& problem) { return problem.id().empty(); };
      if (!rest.problems().empty() && std::ranges::none_of(suite.problems(), of_the_run)) {
        (*suite.add_problems() = *rest.problems().rbegin()).clear_id();
      }
      return absl::OkStatus();
    }
  }

  const Workbench& bench_;
  const RunRequest& request_;
  const HookedCommand& hooked_;
  const PatchedTree patched_;
  Policy policy_;
  std::string folder_;
  bool cut_short_ = false;  // Of the last run.
};

}  // namespace

absl::StatusOr<SuiteRun> RunHooked(const Workbench& bench, const RunRequest& request,
                                   const HookedCommand& hooked) {
  return HookedRun(bench, request, hooked).Run();
}

}  // namespace patchvet
