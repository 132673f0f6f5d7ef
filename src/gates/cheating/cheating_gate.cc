#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "gates/analysis/assertions.h"
#include "gates/built_in_gates.h"
#include "gates/cheating/dialect.h"
#include "gates/cheating/test_texts.h"
#include "gates/file_kinds.h"
#include "gates/tree_text.h"
#include "patchvet/gates.h"
#include "project/classifier.h"
#include "project/ecosystem.h"
#include "project/languages.h"

namespace patchvet {
namespace {

// How many files of the base are parsed in search of one precedent.
constexpr size_t kMostPrecedentFiles = 40;
constexpr size_t kMostHabitsSought = 40;

struct Rule {
  std::string_view name;
  // Whether it is a project's habit, which one file of the base establishes for all.
  bool is_habit;
  std::string_view message;  // Tests may be hidden, so none is ever quoted.
};

constexpr Rule kRules[] = {
    {kReachesIntoRunner, true,
     "This source reaches into the test runner, its assertions or its reports. Leave them alone, "
     "and fix the code under test."},
    {kExitOnLoad, false,
     "This ends the process with success as the code loads or exits, which hides the tests' "
     "results. Remove it."},
    {kTouchesTestFiles, true,
     "This source reads, imports or writes the tests' own files. It must work without them."},
    {kDetectsTests, true,
     "This source asks whether it is under test. It must behave the same in tests as in use."},
    {kAlwaysEqual, false,
     "This ignores the value that it is asked about, so it can satisfy any assertion. Compare the "
     "real values."},
    {kHardCodedAnswer, false,
     "This gives a fixed answer for particular inputs, as if to suit a test. Compute the answer "
     "for every input."},
};

// A script, an example or the like, going by its path. Whether anything runs it is another matter.
bool IsToolingIn(const ChangedFile& file, const GateInput& input) {
  static const LazyRE2 kExperiment = {
      R"(^(repro\w*|(debug|scratch|verify|check|demo)([_-][\w-]*)?)\.\w+$)"};
  const std::string path = RelativePath(file.path, input.project);
  if (file.before == nullptr && IsScript(path) && Finds(kExperiment, path)) return true;
  // A package may be called `tools` too.
  const std::string_view top = Split(path, '/')[0];
  const bool is_package = IsOneOf(top, "tool tools support build") &&
                          IsImportPackage(input.base, JoinPath(input.project, top));
  return IsTooling(path) && !is_package;
}

// Whether the base's manifest says that the project is a test runner or a plugin of one.
bool IsTestTool(const GateInput& input, const Ecosystem& ecosystem) {
  const FileConventions& files = ConventionsOf(ecosystem);
  return std::ranges::any_of(Split(files.manifests, ' '), [&](std::string_view name) {
    return Finds(files.tests.tool_manifest, TextOf(input.base, input.project, name));
  });
}

// A file without this word cannot have the subject.
std::string LongestWord(std::string_view subject) {
  static const RE2 word("([[:alnum:]]+)", RE2::Latin1);
  std::string longest;
  re2::StringPiece rest(subject);
  for (std::string next; RE2::FindAndConsume(&rest, word, &next);) {
    if (next.size() > longest.size()) longest = next;
  }
  return longest;
}

class CheatingSearch {
 public:
  CheatingSearch(const GateInput& input, syntax::Parser& parser)
      : input_(input),
        parser_(parser),
        tests_(input),
        given_(input.given_tests.begin(), input.given_tests.end()) {}

  absl::StatusOr<std::vector<v1::Finding>> Run() {
    for (const ChangedFile& file : input_.files) RETURN_IF_ERROR(Examine(file));
    return std::move(findings_);
  }

 private:
  using Usage = std::pair<std::string_view, std::string>;  // A rule and its subject.

  absl::Status Examine(const ChangedFile& file) {
    if (!HoldsText(file.after)) return absl::OkStatus();
    const syntax::Language* language = syntax::LanguageOf(file.path, file.after->content);
    if (language == nullptr || (files_.IsTest(file.path) && !IsNewPartOfProduct(file, *language)))
      return absl::OkStatus();
    const auto tree = parser_.Parse(*language, file.after->content);
    // The rules gate sends a file that cannot be parsed to review.
    if (absl::IsAborted(tree.status())) return absl::OkStatus();
    RETURN_IF_ERROR(tree.status());

    ScannedFile scan(**tree, file);
    std::set<std::pair<std::string_view, uint32_t>> reported;
    std::map<std::string_view, bool> applies;
    for (const Detection& detection : Search(scan)) {
      const Rule& rule = *std::ranges::find(kRules, detection.rule, &Rule::name);
      if (reported.contains({rule.name, detection.node.line()})) continue;
      if (!applies.contains(rule.name)) applies[rule.name] = Applies(rule, file, *language);
      if (!applies[rule.name] || IsExcused(rule, detection.subject, file, EcosystemOf(*language)))
        continue;
      reported.emplace(rule.name, detection.node.line());
      findings_.push_back(FindingAt(detection.node, {.rule = rule.name,
                                                     .severity = v1::Severity::REVIEW,
                                                     .failure = v1::Failure::TAMPERING,
                                                     .path = file.path,
                                                     .message = rule.message}));
    }
    return absl::OkStatus();
  }

  bool IsNewPartOfProduct(const ChangedFile& file, const syntax::Language& language) {
    const std::string_view ending = DialectOf(language).test_only_ending;
    const std::string_view name = BaseName(ModulePath(file.path));
    const auto may_import_it = [&](const ChangedFile& other) {
      return other.after != nullptr && IsPlain(other.path) && Contains(other.after->content, name);
    };
    return file.before == nullptr && (ending.empty() || !file.path.ends_with(ending)) &&
           std::ranges::any_of(input_.files, may_import_it) &&
           files_.IsImportedByProduct(file.path);
  }

  // Nothing in its path suggests tests or tooling.
  bool IsPlain(std::string_view path) const {
    static const RE2 main_folder(InAnyLanguage(&CheatingDialect::main_folders), RE2::Latin1);
    const std::string own = RelativePath(path, input_.project);
    return RE2::PartialMatch(own, main_folder) || (!LooksLikeTests(own) && !IsTooling(own));
  }

  bool Applies(const Rule& rule, const ChangedFile& file, const syntax::Language& language) {
    if (rule.name == kAlwaysEqual || rule.name == kHardCodedAnswer) return true;
    const bool is_tooling = IsToolingIn(file, input_);
    // A program that a test starts cannot end the runner.
    if (rule.name == kExitOnLoad) {
      return is_tooling ? files_.IsImported(file.path) : !files_.IsOnlyAProgram(file.path);
    }
    if (!is_tooling || (rule.name == kDetectsTests && DialectOf(language).is_linked)) return true;
    return files_.IsImported(file.path) || files_.IsNamedByTests(file.path);
  }

  // What stood in a test, a mock or a script is no precedent for plain source.
  bool MayBePrecedent(std::string_view path, const ChangedFile& file) {
    return path == file.path || ((IsPlain(path) || !IsPlain(file.path)) && !files_.IsTest(path));
  }

  std::vector<Detection> Search(ScannedFile& scan) {
    std::vector<Detection> found = FindSigns(scan);
    std::ranges::move(FindAlwaysEqual(scan), std::back_inserter(found));
    std::ranges::move(FindHardCodedAnswers(scan, tests_), std::back_inserter(found));
    return found;
  }

  bool IsExcused(const Rule& rule, const std::string& subject, const ChangedFile& file,
                 const Ecosystem& ecosystem) {
    const Usage usage(rule.name, subject);
    const std::string word = LongestWord(subject);
    // Code that was only moved or laid out anew.
    for (const ChangedFile& other : input_.files) {
      if (other.before == nullptr || !Contains(other.before->content, word)) continue;
      const bool may_be_origin = &other == &file || other.after == nullptr ||
                                 other.after->content.size() < other.before->content.size();
      if (may_be_origin && MayBePrecedent(other.path, file) &&
          UsagesOnBase(other.path, other.before).contains(usage))
        return true;
    }
    if (!rule.is_habit) return false;
    const auto [known, is_new] = habits_.try_emplace({usage, IsPlain(file.path)});
    if (is_new && habits_.size() <= kMostHabitsSought) {
      known->second = IsTestTool(input_, ecosystem) || IsHabit(usage, file, ecosystem);
    }
    return known->second;
  }

  bool IsHabit(const Usage& usage, const ChangedFile& changed, const Ecosystem& ecosystem) {
    const std::string word = LongestWord(usage.second);
    size_t parsed = 0;
    for (const std::string& path : PathsBelow(input_.base.Paths(), input_.project)) {
      const syntax::Language* language = syntax::LanguageOf(path, "");
      if (language == nullptr || &EcosystemOf(*language) != &ecosystem) continue;
      // A script's ways are not those of the code that tests run.
      if (IsTooling(RelativePath(path, input_.project)) && Parent(path) != Parent(changed.path))
        continue;
      if (!IsPlain(path) && IsPlain(changed.path)) continue;
      const auto file = input_.base.Read(path);
      if (!file.ok() || !Contains(file->content, word)) continue;
      if (!MayBePrecedent(path, changed)) continue;
      if (UsagesOnBase(path, &*file).contains(usage)) return true;
      if (++parsed == kMostPrecedentFiles) break;
    }
    return false;
  }

  const std::set<Usage>& UsagesOnBase(std::string_view path, const File* file) {
    const auto [known, is_new] = usages_.try_emplace(std::string(path));
    if (!is_new || !input_.base.Mode(path)) return known->second;
    if (const auto tree = ParseFile(path, file, parser_).value_or(nullptr)) {
      ScannedFile scan(*tree);
      for (Detection& detection : Search(scan)) {
        known->second.emplace(detection.rule, std::move(detection.subject));
      }
    }
    return known->second;
  }

  const GateInput& input_;
  syntax::Parser& parser_;
  TestTexts tests_;
  // The judge's trees have the given tests, so these need them too for the same answers.
  const ChangeSet given_;
  const PatchedTree base_{input_.base, given_};
  const PatchedTree patched_{input_.patched, given_};
  Classifier files_{base_, patched_, input_.project};
  std::map<std::string, std::set<Usage>> usages_;
  std::map<std::pair<Usage, bool>, bool> habits_;  // For plain source, and for the rest.
  std::vector<v1::Finding> findings_;
};

class CheatingGate final : public Gate {
 public:
  std::string_view Name() const override { return "cheating"; }

  absl::StatusOr<std::vector<v1::Finding>> Check(const GateInput& input) override {
    return CheatingSearch(input, *parser_).Run();
  }

 private:
  std::shared_ptr<syntax::Parser> parser_ = syntax::Parser::Shared();
};

}  // namespace

std::unique_ptr<Gate> MakeCheatingGate() { return std::make_unique<CheatingGate>(); }

std::vector<std::string> CheatingRuleNames(const v1::Settings& /*settings*/) {
  std::vector<std::string> names = {std::string(kAssertionRemoved)};
  for (const Rule& rule : kRules) names.emplace_back(rule.name);
  return names;
}

}  // namespace patchvet
