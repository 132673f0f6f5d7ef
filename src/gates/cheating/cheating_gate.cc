#include "gates/cheating/cheating_gate.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <utility>

#include "base/finding.h"
#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "gates/analysis/assertions.h"
#include "gates/cheating/always_equal.h"
#include "gates/cheating/hard_coding.h"
#include "gates/cheating/signs.h"
#include "gates/file_kinds.h"
#include "gates/purposes.h"
#include "syntax/parser.h"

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

// A file without this word cannot have the subject.
std::string_view LongestWord(std::string_view subject) {
  std::string_view longest;
  for (size_t start = 0, end = 0; start < subject.size(); start = end + 1) {
    end = start;
    while (end < subject.size() && std::isalnum(static_cast<unsigned char>(subject[end])) != 0)
      ++end;
    if (end - start > longest.size()) longest = subject.substr(start, end - start);
  }
  return longest;
}

class Examination {
 public:
  Examination(const GateInput& input, syntax::Parser& parser)
      : input_(input), parser_(parser), tests_(input) {}

  absl::StatusOr<std::vector<v1::Finding>> Run() {
    for (const ChangedFile& file : input_.files) RETURN_IF_ERROR(Examine(file));
    return std::move(findings_);
  }

 private:
  using Deed = std::pair<std::string_view, std::string>;  // A rule and its subject.

  absl::Status Examine(const ChangedFile& file) {
    if (!HoldsText(file.after) || IsGenerated(file.path)) return absl::OkStatus();
    const syntax::Language* language = syntax::LanguageOf(file.path, file.after->content);
    if (language == nullptr) return absl::OkStatus();
    const Purpose purpose = PurposeInPatch(file, input_);
    if (purpose == Purpose::kTests) return absl::OkStatus();
    const auto tree = parser_.Parse(*language, file.after->content);
    // The rules gate sends a file that cannot be parsed to review.
    if (absl::IsAborted(tree.status())) return absl::OkStatus();
    RETURN_IF_ERROR(tree.status());

    Suspect suspect(**tree, file);
    std::set<std::pair<std::string_view, uint32_t>> reported;
    for (const Suspicion& suspicion : Search(suspect, purpose)) {
      const Rule& rule = *std::ranges::find(kRules, suspicion.rule, &Rule::name);
      const syntax::SourceText& lines = (*tree)->lines();
      const syntax::Position start = lines.PositionOf(suspicion.node.start());
      if (reported.contains({rule.name, start.line})) continue;
      if (IsExcused(rule, suspicion.subject, file, language->family)) continue;
      reported.emplace(rule.name, start.line);
      const syntax::Position end = lines.PositionOf(suspicion.node.end());
      findings_.push_back(MakeFinding({.rule = rule.name,
                                       .severity = v1::Severity::REVIEW,
                                       .failure = v1::Failure::TAMPERING,
                                       .path = file.path,
                                       .line = start.line,
                                       .column = start.column,
                                       .end_line = end.line,
                                       .end_column = end.column,
                                       .message = rule.message,
                                       .source_line = lines.Line(start.line)}));
    }
    return absl::OkStatus();
  }

  std::vector<Suspicion> Search(Suspect& suspect, Purpose purpose) {
    std::vector<Suspicion> found;
    if (purpose == Purpose::kSource) found = FindSigns(suspect);
    std::ranges::move(FindAlwaysEqual(suspect), std::back_inserter(found));
    std::ranges::move(FindHardCodedAnswers(suspect, tests_), std::back_inserter(found));
    return found;
  }

  bool IsExcused(const Rule& rule, const std::string& subject, const ChangedFile& file,
                 std::string_view family) {
    const Deed deed(rule.name, subject);
    // Code that was only moved or laid out anew.
    for (const ChangedFile& other : input_.files) {
      if (other.before == nullptr || !Contains(other.before->content, LongestWord(subject)))
        continue;
      const bool may_be_origin = &other == &file || other.after == nullptr ||
                                 other.after->content.size() < other.before->content.size();
      if (may_be_origin && DeedsOfBase(other.path, other.before).contains(deed)) return true;
    }
    if (!rule.is_habit) return false;
    const auto [known, is_new] = habits_.try_emplace(deed);
    if (is_new && habits_.size() <= kMostHabitsSought) {
      known->second = IsTestTool(input_, family) || IsHabit(deed, family);
    }
    return known->second;
  }

  bool IsHabit(const Deed& deed, std::string_view family) {
    size_t parsed = 0;
    for (const std::string& path : PathsBelow(input_.base.Paths(), input_.project)) {
      const syntax::Language* language = syntax::LanguageOf(path, "");
      if (language == nullptr || language->family != family) continue;
      if (PurposeOf(RelativePath(path, input_.project)) != Purpose::kSource) continue;
      const auto file = input_.base.Read(path);
      if (!file.ok() || !Contains(file->content, LongestWord(deed.second))) continue;
      if (DeedsOfBase(path, &*file).contains(deed)) return true;
      if (++parsed == kMostPrecedentFiles) break;
    }
    return false;
  }

  // What stood in a test or a script is no precedent for source.
  const std::set<Deed>& DeedsOfBase(std::string_view path, const File* file) {
    const auto [known, is_new] = deeds_.try_emplace(std::string(path));
    if (!is_new || !HoldsText(file) || !input_.base.Mode(path)) return known->second;
    const syntax::Language* language = syntax::LanguageOf(path, file->content);
    const Purpose purpose = PurposeOf(RelativePath(path, input_.project));
    if (language == nullptr || purpose == Purpose::kTests) return known->second;
    if (const auto tree = parser_.Parse(*language, file->content); tree.ok()) {
      Suspect suspect(**tree);
      for (Suspicion& suspicion : Search(suspect, purpose)) {
        known->second.emplace(suspicion.rule, std::move(suspicion.subject));
      }
    }
    return known->second;
  }

  const GateInput& input_;
  syntax::Parser& parser_;
  TestTexts tests_;
  std::map<std::string, std::set<Deed>> deeds_;
  std::map<Deed, bool> habits_;
  std::vector<v1::Finding> findings_;
};

class CheatingGate final : public Gate {
 public:
  std::string_view Name() const override { return "cheating"; }

  absl::StatusOr<std::vector<v1::Finding>> Check(const GateInput& input) override {
    return Examination(input, *parser_).Run();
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
