// Measures that need nothing of the runner: a copy of the source itself says what ran.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "evidence/sources.h"
#include "runners/test_runner.h"

namespace patchvet::evidence {

struct ProbedRun {
  bool Hit(size_t probe) const { return marks.contains(std::to_string(probe)); }

  SuiteRun run;
  std::set<std::string> marks;
  std::string calls;  // What the watchers wrote.
};

// The probes of a run. Their files must be in a language that has a Dialect.
class Probes {
 public:
  // The number of the probe at `site`, which is in the file `path` as the run has it.
  size_t Mark(const std::string& path, const Site& site);

  // Has the watcher called at the start of `function`. False if that cannot be done.
  bool Watch(const std::string& path, Node function, size_t number);

  // The calls that the watchers make. Without any, they only record.
  void SetPlan(std::string plan) { plan_ = std::move(plan); }

  bool empty() const { return files_.empty(); }

  absl::StatusOr<ProbedRun> Run(TestEnvironment environment, const TestRunner& runner,
                                const RunRequest& request) const;

 private:
  struct Place {
    Site site;
    std::optional<size_t> probe;
    std::string watch;  // The watcher's arguments.
  };
  using Places = std::map<uint32_t, Place>;  // By node.

  Place& PlaceAt(const std::string& path, const Site& site);
  std::string Text(const Places& places, Recorder recorder) const;

  std::map<std::string, Places> files_;
  size_t probes_ = 0;
  std::string plan_;
};

// The first place within `scope` that runs when it does. It is a function, a statement or a file.
std::optional<Site> FirstSite(Node scope);

// The statement that has the first code of a line.
std::optional<Site> SiteOnLine(const syntax::Tree& tree, uint32_t line);

struct ProbedLine {
  const Source* source = nullptr;
  uint32_t line = 0;
  size_t probe = 0;  // The lines of one statement share one.
};

// Marks and returns the added lines that can be executed.
std::vector<ProbedLine> ProbeAddedLines(const std::vector<Source>& sources, Probes& probes);

}  // namespace patchvet::evidence
