// The suites of a project, and which of them each file belongs to.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "job/job.h"
#include "runners/ranking.h"
#include "runners/subprojects.h"

namespace patchvet {

class SuiteMap {
 public:
  struct Part : Subproject {
    // The one whose command runs its tests: itself, an outer one, or none.
    const Part* suite = nullptr;
    // It is unique, and empty for the main suite, which is in the project's own folder.
    std::string label;
    // It has neither a manifest nor tests, and only runs those of the parts below it.
    bool stands_in = false;
  };

  // From `base`, which `patched` can only give the first tests of a part. `changed` is sorted. All
  // must outlive this object.
  SuiteMap(const Job& job, const FileTree& base, const FileTree& patched,
           const std::vector<std::string>& changed);
  SuiteMap(const SuiteMap&) = delete;
  SuiteMap& operator=(const SuiteMap&) = delete;

  // Outer ones first. Empty where the job as it is has the only suite.
  const std::deque<Part>& parts() const { return parts_; }
  const Part* main() const { return main_; }
  // Whether the job as it is would set up and run just that suite.
  bool IsTheJobs(const Part& suite) const { return &suite == main_ && main_is_the_jobs_; }

  // Null for data, which any code may read.
  const Ecosystem* LanguageOf(std::string_view path) const;
  // The nearest around `path`, of any ecosystem if that is null.
  const Part* PartOf(std::string_view path, const Ecosystem* ecosystem) const;
  // The suite that answers for a file. Null if there is none.
  const Part* OwnerOf(std::string_view path) const;
  bool HoldsTests(const std::string& path, const Part& part, size_t seen = 0) const;

  // For what only a run shows. The first gives a suite of its own to a part that an outer suite has
  // failed to run, and the second removes a suite that found no tests. Each is false, and does
  // nothing, if the files speak against it.
  bool Separate(const Part& part);
  bool Drop(const Part& suite);

 private:
  RunnerChoice ChoiceFor(const Subproject& part) const;
  const DetectedCommand& Detect(const Subproject& part);
  bool HasOwnTests(const Part& part) const;
  bool IsSuite(const Part& part);
  bool IsCovered(const Part& inner, const Part& outer);
  bool AddRoots(std::vector<Subproject> found);
  void FindSuites();
  void NameParts();

  const Job& job_;
  const std::string& project_;
  const FileTree& base_;
  const FileTree& patched_;
  const std::vector<std::string>& changed_;
  std::optional<Toolchain> toolchain_;
  std::map<std::pair<std::string, const Ecosystem*>, DetectedCommand> commands_;
  std::deque<Part> parts_;
  std::map<std::string_view, std::vector<Part*>> by_folder_;
  const Ecosystem* usual_ = nullptr;  // The one that detection picks for the project's folder.
  const Part* main_ = nullptr;
  bool main_is_the_jobs_ = false;
};

}  // namespace patchvet
