#include "job/suite_map.h"

#include <algorithm>
#include <set>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "project/file_conventions.h"
#include "project/test_code.h"
#include "project/test_names.h"
#include "runners/ranking.h"
#include "syntax/language.h"

namespace patchvet {
namespace {

// Only a file's text tells a suite that has no manifest from samples of its language.
bool DefinesSomeTest(const FileTree& tree, std::string_view project, const Ecosystem& ecosystem) {
  return std::ranges::any_of(PathsBelow(tree.Paths(), project), [&](const std::string& path) {
    if (FamilyOf(path) != ecosystem.name || !IsNamedAsTest(path)) return false;
    const std::string own = RelativePath(path, project);
    return !IsAside(Parent(own)) && !IsTestData(own) &&
           DefinesTests(path, tree.Read(path).value_or(File{}).content);
  });
}

}  // namespace

SuiteMap::SuiteMap(const Job& job, const FileTree& base, const FileTree& patched,
                   const std::vector<std::string>& changed)
    : job_(job), project_(job.place().folder), base_(base), patched_(patched), changed_(changed) {
  if (!job.settings.test_command.empty() || !AddRoots(FindSubprojects(base, project_, changed))) {
    return;
  }
  for (Part& part : parts_) by_folder_[part.folder].push_back(&part);
  FindSuites();
  if (std::ranges::none_of(parts_, [](const Part& part) { return part.suite != nullptr; })) {
    by_folder_.clear();
    parts_.clear();
  }
  NameParts();
}

void SuiteMap::NameParts() {
  std::vector<Part*>& roots = by_folder_[project_];
  for (Part* root : roots) {
    if (root->suite == root && (main_ == nullptr || root->ecosystem == usual_)) main_ = root;
    root->stands_in = !root->has_manifest && !HasOwnTests(*root) &&
                      std::ranges::count(parts_, root, &Part::suite) > 1;
  }
  main_is_the_jobs_ = main_ != nullptr && main_->ecosystem == usual_ && roots.size() == 1;
  std::erase_if(roots, [](const Part* root) { return root->stands_in; });
  std::set<std::string> labels = {""};
  for (Part& part : parts_) {
    if (&part == main_) continue;
    part.label = RelativePath(part.folder, project_);
    while (!labels.insert(part.label).second) {
      part.label = JoinPath(part.label, part.ecosystem->name);
    }
  }
}

// Those of the project's folder go first, the likeliest at the front. False if there is no need to
// look further than the job's own detection does.
bool SuiteMap::AddRoots(std::vector<Subproject> found) {
  std::set<const Ecosystem*> unmarked;  // Of changed code.
  for (const std::string& path : PathsBelow(changed_, project_)) {
    const Ecosystem* language = LanguageOf(path);
    const auto has_it = [&](const Subproject& part) {
      return part.ecosystem == language && IsWithin(path, part.folder);
    };
    if (language != nullptr && std::ranges::none_of(found, has_it)) unmarked.insert(language);
  }
  const std::vector<const Ecosystem*> ranked = RankSuites(base_, project_);
  const auto is_usual = [&](const Subproject& part) {
    return part.folder == project_ && part.ecosystem == ranked.front();
  };
  if (unmarked.size() == unmarked.count(ranked.front()) && std::ranges::all_of(found, is_usual)) {
    return false;
  }
  for (const Ecosystem* ecosystem : ranked) {
    const auto marked = std::ranges::find_if(found, [&](const Subproject& part) {
      return part.folder == project_ && part.ecosystem == ecosystem;
    });
    const Subproject root = marked != found.end() ? *marked : Subproject{project_, ecosystem};
    if (usual_ == nullptr && !Detect(root).command.empty()) usual_ = ecosystem;
    if (ecosystem == usual_ || marked != found.end() ||
        (unmarked.contains(ecosystem) && DefinesSomeTest(base_, project_, *ecosystem))) {
      parts_.push_back({root});
    }
  }
  for (Subproject& part : found) {
    if (part.folder != project_) parts_.push_back({std::move(part)});
  }
  return true;
}

void SuiteMap::FindSuites() {
  for (Part& part : parts_) {
    part.suite = &part;
    for (const Part* outer = &part; outer != nullptr && outer->folder != project_;) {
      outer = PartOf(outer->folder, part.ecosystem);
      if (outer != nullptr && outer->suite == outer && IsCovered(part, *outer)) part.suite = outer;
    }
  }
  std::set<const Part*> with_tests;
  for (const Part& part : parts_) {
    if (!with_tests.contains(part.suite) && HasOwnTests(part)) with_tests.insert(part.suite);
  }
  std::erase_if(with_tests, [&](const Part* suite) { return !IsSuite(*suite); });
  // The usual command may run tests that no file's name shows, unless it only stands for others.
  const auto is_usual = [&](const Part* suite) { return suite->ecosystem == usual_; };
  if (usual_ != nullptr && std::ranges::none_of(with_tests, is_usual)) {
    const Part& usual = *std::ranges::find(parts_, usual_, &Part::ecosystem);
    if (usual.has_manifest || with_tests.empty()) with_tests.insert(&usual);
  }
  for (Part& part : parts_) {
    if (!with_tests.contains(part.suite)) part.suite = nullptr;
  }
}

// For a part with files that look like tests.
bool SuiteMap::IsSuite(const Part& part) {
  const auto is_sure = [&] { return DefinesSomeTest(base_, part.folder, *part.ecosystem); };
  if (Detect(part).command.empty()) {
    // Tests that nothing runs must not go unnoticed, unless an outer suite may well run them.
    return part.has_manifest && !ConventionsOf(*part.ecosystem).manifests_are_build_scripts &&
           PartOf(part.folder, part.ecosystem) == nullptr && is_sure();
  }
  const bool is_usual = part.folder == project_ && part.ecosystem == usual_;
  return is_usual || part.has_manifest || by_folder_[part.folder].size() == 1 || is_sure();
}

RunnerChoice SuiteMap::ChoiceFor(const Subproject& part) const {
  return {.base = base_,
          .patched = patched_,
          .root = job_.place().root,
          .project = part.folder,
          .ecosystem = part.ecosystem};
}

const DetectedCommand& SuiteMap::Detect(const Subproject& part) {
  const auto [entry, is_new] = commands_.try_emplace({part.folder, part.ecosystem});
  if (!is_new) return entry->second;
  if (!toolchain_) toolchain_.emplace(job_.place().root, project_, base_);
  return entry->second = DetectCommand(ChoiceFor(part), *toolchain_);
}

bool SuiteMap::IsCovered(const Part& inner, const Part& outer) {
  const auto& [command, kind] = Detect(outer);
  if (command.empty()) return false;
  const auto covers =
      kind->covers != nullptr ? kind->covers : outer.ecosystem->runners().front().covers;
  return covers != nullptr && covers(ChoiceFor(outer), command, inner.folder);
}

bool SuiteMap::HoldsTests(const std::string& path, const Part& part, size_t seen) const {
  if (!syntax::IsOneOf(Extension(path), ConventionsOf(*part.ecosystem).sources)) return false;
  const auto holds_tests = part.ecosystem->runners().front().holds_tests;
  if (holds_tests != nullptr) return holds_tests(path, part.folder, patched_, seen);
  // The folder of a package of tests says so too.
  return IsTestFile(path, part.folder, base_) ||
         (part.folder != project_ && ReadFolderName(part.folder) == FolderName::kTests);
}

bool SuiteMap::HasOwnTests(const Part& part) const {
  size_t seen = 0;
  const auto is_own_test = [&](const std::string& path) {
    if (FamilyOf(path) != part.ecosystem->name || PartOf(path, part.ecosystem) != &part) {
      return false;
    }
    if (!HoldsTests(path, part, seen++)) return false;
    const std::string own = RelativePath(path, part.folder);
    return !IsAside(own.substr(0, own.find('/'))) && !IsTestData(own);
  };
  return std::ranges::any_of(PathsBelow(base_.Paths(), part.folder), is_own_test) ||
         std::ranges::any_of(PathsBelow(changed_, part.folder), is_own_test);
}

const Ecosystem* SuiteMap::LanguageOf(std::string_view path) const {
  const bool is_sample = !IsNamedAsTest(path) && IsTestData(RelativePath(path, project_));
  return is_sample ? nullptr : EcosystemOfFile(path);
}

const SuiteMap::Part* SuiteMap::PartOf(std::string_view path, const Ecosystem* ecosystem) const {
  for (std::string_view folder = path; !folder.empty();) {
    folder = Parent(folder);
    const auto there = by_folder_.find(folder);
    if (there == by_folder_.end()) continue;
    for (const Part* part : there->second) {
      if (ecosystem == nullptr || part->ecosystem == ecosystem) return part;
    }
  }
  return nullptr;
}

const SuiteMap::Part* SuiteMap::OwnerOf(std::string_view path) const {
  const Ecosystem* language = LanguageOf(path);
  const Part* own = PartOf(path, language);
  // Another language's suite may well be what builds and tests compiled code.
  const bool suits_any = language == nullptr || !ConventionsOf(*language).compiled_sources.empty();
  const Part* other = nullptr;
  for (std::string_view folder = own != nullptr ? own->folder : Parent(path);;
       folder = Parent(folder)) {
    if (const auto there = by_folder_.find(folder); there != by_folder_.end()) {
      for (const Part* part : there->second) {
        if (part->ecosystem == language && part->suite != nullptr) return part->suite;
        if (other == nullptr) other = part->suite;
      }
    }
    if (folder.empty() || (suits_any && other != nullptr)) return other;
  }
}

bool SuiteMap::Separate(const Part& part) {
  if (!HasOwnTests(part) || Detect(part).command.empty()) return false;
  for (Part* each : by_folder_[part.folder]) {
    if (each == &part) each->suite = each;
  }
  return true;
}

bool SuiteMap::Drop(const Part& suite) {
  if (DefinesSomeTest(base_, suite.folder, *suite.ecosystem)) return false;
  for (Part& part : parts_) {
    if (part.suite == &suite) part.suite = nullptr;
  }
  return true;
}

}  // namespace patchvet
