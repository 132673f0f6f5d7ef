// Patchvet against what people do without it. In each round both sides run once, one after the
// other, so that they meet the same machine. Every result is checked.
#include <algorithm>
#include <chrono>
#include <functional>
#include <stdexcept>
#include <thread>

#include <benchmark/benchmark.h>

#include "base/file_system.h"
#include "base/text.h"
#include "project.h"

namespace patchvet::bench {
namespace {

constexpr int kWarmUpRounds = 3;

using Work = std::function<void()>;

void Require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

double MillisecondsOf(const Work& work) {
  // What either side leaves to the background must not be charged to the other.
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  const auto started = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - started)
      .count();
}

// Records the median and the spread, and returns the median.
double Summarise(benchmark::State& state, const std::string& name, std::vector<double> times) {
  std::ranges::sort(times);
  state.counters[name + "_p10"] = times[times.size() / 10];
  state.counters[name + "_p90"] = times[times.size() * 9 / 10];
  return state.counters[name + "_ms"] = times[times.size() / 2];
}

void Race(benchmark::State& state, const Work& ours, const Work& peer, const Work& tidy = [] {}) {
  std::vector<double> our_times;
  std::vector<double> peer_times;
  const auto round = [&] {
    our_times.push_back(MillisecondsOf(ours));
    peer_times.push_back(MillisecondsOf(peer));
    tidy();
  };
  try {
    for (int i = 0; i < kWarmUpRounds; ++i) round();
    our_times.clear();
    peer_times.clear();
    while (state.KeepRunning()) {
      round();
      state.SetIterationTime(our_times.back() / 1000);
    }
    const double our_median = Summarise(state, "ours", our_times);
    state.counters["times_faster"] = Summarise(state, "peer", peer_times) / our_median;
  } catch (const std::runtime_error& error) {
    state.SkipWithError(error.what());
  }
}

// The peer has no sandbox, and removing its worktree is not timed.
void Verdict20TestsAgainstWorktree(benchmark::State& state) {
  Project project;
  const std::string repo = project.Path("repo");
  const std::string worktree = project.Path("worktree");
  Race(
      state,
      [&] {
        const v1::Verdict verdict =
            project.engine().Verify(project.Request(), project.NextFix()).value();
        Require(verdict.outcome() == v1::Outcome::ACCEPTED && verdict.tests().passed() == 20 &&
                    verdict.tests().fixed_size() == 1,
                verdict.feedback());
      },
      [&] {
        RunOnHost({"/usr/bin/git", "-C", repo, "worktree", "add", "-q", "--detach", worktree});
        RunOnHost({"/usr/bin/git", "-C", worktree, "apply"}, project.NextFix());
        const std::string printed =
            RunOnHost({"/usr/bin/env", "-C", worktree, project.python(), "-m", "pytest"});
        Require(Contains(printed, "20 passed"), printed);
      },
      [&] { RunOnHost({"/usr/bin/git", "-C", repo, "worktree", "remove", "--force", worktree}); });
}

// The peer gets the same namespaces, but no overlay, seccomp filter or cgroups.
void TrueAgainstBubblewrap(benchmark::State& state) {
  if (!Exists("/usr/bin/bwrap")) return state.SkipWithError("bubblewrap is not installed");
  Project project;
  v1::Request request = project.Request();
  request.add_command("/bin/true");
  std::vector<std::string> peer;
  for (const std::string_view word :
       Split("/usr/bin/bwrap --unshare-all --die-with-parent --ro-bind /usr /usr --symlink usr/bin "
             "/bin --symlink usr/lib /lib "
             "--symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp --ro-bind",
             ' ')) {
    peer.emplace_back(word);
  }
  peer.insert(peer.end(), {request.repo(), request.repo(), "/bin/true"});
  Race(
      state,
      [&] { Require(project.engine().Run(request).value().exit_code() == 0, "/bin/true failed"); },
      [&] { RunOnHost(peer); });
}

// The peer only compiles the file, where a check runs every gate.
void Check1000LinesAgainstCompiling(benchmark::State& state) {
  Project project;
  Race(
      state,
      [&] {
        const v1::Verdict verdict =
            project.engine().Check(project.Request(), project.NextChangeToTheLongFile()).value();
        Require(verdict.outcome() == v1::Outcome::ACCEPTED, verdict.feedback());
      },
      [&] {
        RunOnHost({project.python(), "-m", "py_compile", project.Path("repo/shop/reports.py")});
      });
}

BENCHMARK(Verdict20TestsAgainstWorktree)
    ->Iterations(40)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond);
BENCHMARK(TrueAgainstBubblewrap)->Iterations(100)->UseManualTime()->Unit(benchmark::kMillisecond);
BENCHMARK(Check1000LinesAgainstCompiling)
    ->Iterations(40)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace patchvet::bench
