#include <algorithm>
#include <map>
#include <tuple>

#include "base/path.h"
#include "gates/built_in_gates.h"
#include "gates/rules/hits.h"
#include "gates/rules/rule_book.h"
#include "gates/syntax/file_roles.h"
#include "project/classifier.h"
#include "project/test_names.h"

namespace patchvet {
namespace {

constexpr std::string_view kUncheckedRule = "rules-not-run";

// How many hits of each identity the base has that no patched code has accounted for.
using Baseline = std::map<std::string, int>;

void DropKnown(std::vector<Hit>& hits, Baseline& baseline) {
  std::erase_if(hits, [&](const Hit& hit) {
    int& left = baseline[hit.identity];
    return left > 0 && left-- > 0;
  });
}

// Compares the hits of one patch's two sides. Lines alone cannot tell what is new: code may only
// have moved, and a changed import or a deleted line can make an untouched line a risk.
class Comparison {
 public:
  Comparison(const GateInput& input, syntax::Parser& parser, RuleBook& book,
             std::vector<RuleGroup> own_rules)
      : input_(input),
        parser_(parser),
        book_(book),
        own_rules_(std::move(own_rules)),
        kinds_(input.base, input.patched, input.project) {}

  absl::StatusOr<std::vector<v1::Finding>> Run() {
    for (const ChangedFile& file : input_.files) RETURN_IF_ERROR(AddFile(file));
    // What is left may have come from another file.
    for (const ChangedFile* file : without_hits_) {
      if (added_.empty()) break;
      ASSIGN_OR_RETURN(const Baseline baseline, BaselineOf(*file));
      Spare(baseline);
    }
    DropKnown(added_, spare_);
    for (Hit& hit : added_) {
      if (hit.finding.severity() == v1::Severity::UNSPECIFIED) continue;
      findings_.push_back(std::move(hit.finding));
    }
    return std::move(findings_);
  }

 private:
  absl::Status AddFile(const ChangedFile& file) {
    absl::StatusOr<std::vector<Hit>> hits = HitsIn(file, file.after);
    if (absl::IsAborted(hits.status())) {
      findings_.push_back(Unchecked(file, Message(hits.status())));
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(hits.status());
    if (hits->empty()) {
      without_hits_.push_back(&file);
      return absl::OkStatus();
    }
    // Of equal hits, those on untouched lines are the old ones.
    std::ranges::sort(*hits, {}, [&](const Hit& hit) {
      const v1::Finding& place = hit.finding;
      return std::tuple(file.Adds(place.line(), place.end_line()), place.line(), place.column());
    });
    ASSIGN_OR_RETURN(Baseline baseline, BaselineOf(file));
    DropKnown(*hits, baseline);
    std::ranges::move(*hits, std::back_inserter(added_));
    Spare(baseline);
    return absl::OkStatus();
  }

  absl::StatusOr<Baseline> BaselineOf(const ChangedFile& file) {
    Baseline baseline;
    // A renamed file is credited under its old name, which may have been no code, or a test.
    if (!input_.base.Mode(file.path)) return baseline;
    const absl::StatusOr<std::vector<Hit>> hits = HitsIn(file, file.before);
    if (absl::IsAborted(hits.status())) return baseline;
    RETURN_IF_ERROR(hits.status());
    for (const Hit& hit : *hits) ++baseline[hit.identity];
    return baseline;
  }

  void Spare(const Baseline& baseline) {
    for (const auto& [identity, count] : baseline) spare_[identity] += count;
  }

  absl::StatusOr<std::vector<Hit>> HitsIn(const ChangedFile& file, const File* side) {
    std::vector<Hit> hits;
    ASSIGN_OR_RETURN(const auto tree, ParseFile(file.path, side, parser_));
    if (!tree) return hits;
    HitSearch search{
        .tree = *tree, .path = file.path, .project = input_.project, .is_test = IsForTests(file)};
    if (side == file.after && file.before != nullptr) search.before = file.before->content;

    if (!tree->language().IsStub(file.path)) {
      ASSIGN_OR_RETURN(const RuleGroup built_in, book_.BuiltIn(tree->language()));
      ASSIGN_OR_RETURN(hits, FindHits(parser_, built_in, search));
    }
    for (const RuleGroup& group : own_rules_) {
      if (group.language != &tree->language()) continue;
      ASSIGN_OR_RETURN(std::vector<Hit> more, FindHits(parser_, group, search));
      std::ranges::move(more, std::back_inserter(hits));
    }
    return hits;
  }

  bool IsForTests(const ChangedFile& file) {
    return kinds_.IsTest(file.path) || IsBenchmark(RelativePath(file.path, input_.project));
  }

  // Text that stops the parser must not be a way to hide code from the rules.
  v1::Finding Unchecked(const ChangedFile& file, std::string_view why) {
    const bool is_unchanged = file.before != nullptr && file.before->content == file.after->content;
    return MakeFinding(
        {.rule = kUncheckedRule,
         .severity =
             IsForTests(file) || is_unchanged ? v1::Severity::WARNING : v1::Severity::REVIEW,
         .path = file.path,
         .message = fmt::format("The parser could not read this file ({}), so no rule has seen "
                                "it. Split the file, or nest its code less deeply.",
                                why)});
  }

  const GateInput& input_;
  syntax::Parser& parser_;
  RuleBook& book_;
  const std::vector<RuleGroup> own_rules_;
  Classifier kinds_;
  std::vector<const ChangedFile*> without_hits_;
  std::vector<Hit> added_;
  Baseline spare_;
  std::vector<v1::Finding> findings_;
};

class RulesGate final : public Gate {
 public:
  std::string_view Name() const override { return "rules"; }

  absl::StatusOr<std::vector<v1::Finding>> Check(const GateInput& input) override {
    ASSIGN_OR_RETURN(std::vector<RuleGroup> own_rules, book_.FromSettings(input.settings));
    return Comparison(input, *parser_, book_, std::move(own_rules)).Run();
  }

 private:
  std::shared_ptr<syntax::Parser> parser_ = syntax::Parser::Shared();
  RuleBook book_{*parser_};
};

}  // namespace

std::unique_ptr<Gate> MakeRulesGate() { return std::make_unique<RulesGate>(); }

std::vector<std::string> AstRuleNames(const v1::Settings& settings) {
  std::vector<std::string> names = BuiltInRuleNames();
  names.emplace_back(kUncheckedRule);
  for (const v1::RuleSettings& rule : settings.rules()) names.push_back(rule.name());
  return names;
}

}  // namespace patchvet
