#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/path.h"
#include "base/status.h"
#include "gates/built_in_gates.h"
#include "gates/rules/rule_book.h"
#include "gates/severities.h"
#include "gates/syntax/file_roles.h"
#include "project/classifier.h"
#include "project/test_names.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"

namespace patchvet {
namespace {

using syntax::Kinds;
using syntax::Node;
using Match = syntax::Query::Match;

constexpr size_t kLongestIdentity = 2000;
constexpr std::string_view kUncheckedRule = "rules-not-run";

// One match of one rule.
struct Hit {
  // Equal for the same code, wherever it stands and however it is laid out.
  std::string identity;
  v1::Finding finding;
};

struct HitSearch {
  const syntax::Tree& tree;
  std::string_view path;
  std::string_view project;
  bool is_test = false;  // Or a benchmark.
  // The file's text on the base, if it has any and `tree` is the patched side.
  std::string_view before;
};

std::string_view Setting(const Match& match, std::string_view key) {
  const auto found = match.pattern->settings.find(key);
  if (found == match.pattern->settings.end()) return {};
  return found->second;
}

// Options and callbacks of a call can change without making it a new risk.
bool IsBesideThePoint(Node part, Node call) {
  return part.parent() == call.Child("arguments") && part != part.parent().FirstNamedChild() &&
         part.Is(&Kinds::keyword_arguments, &Kinds::objects, &Kinds::functions);
}

// Without what a formatter changes: space, comments, the kind of quotes and optional separators.
std::string Tokens(Node node, bool is_built_in) {
  const Node call = is_built_in && syntax::IsCall(node) ? node : Node();
  std::string tokens = syntax::JoinTokens(node, kLongestIdentity, [&](Node part) {
    return (call && IsBesideThePoint(part, call)) || syntax::IsOneOf(part.text(), ", ; ( )");
  });
  std::ranges::replace(tokens, '\'', '"');
  return tokens;
}

// Such as "Cart.total.": the names of `definition` and of the definitions around it.
std::string QualifiedName(Node definition) {
  std::string name;
  for (Node node = definition; node; node = node.parent()) {
    if (node.Child("body")) name.insert(0, fmt::format("{}.", node.Child("name").text()));
  }
  return name;
}

bool Covers(const Rule& rule, std::string_view path) {
  if (rule.settings == nullptr) return true;
  const auto matches = [&](const std::string& glob) { return GlobMatches(glob, path); };
  return (rule.settings->paths().empty() || std::ranges::any_of(rule.settings->paths(), matches)) &&
         std::ranges::none_of(rule.settings->exclude(), matches);
}

class HitMaker {
 public:
  HitMaker(syntax::Parser& parser, const HitSearch& search)
      : parser_(parser), search_(search), own_path_(RelativePath(search.path, search.project)) {}

  std::optional<Hit> Make(const Rule& rule, const Match& match) {
    if (match.captures.empty() || !Covers(rule, own_path_)) return std::nullopt;
    const Node node = match.Get("match") ? match.Get("match") : match.captures[0].node;
    const bool is_built_in = rule.settings == nullptr;
    // Tests do on purpose what would be a risk in the product.
    const bool lenient = is_built_in && (search_.is_test || syntax::IsInInlineTests(node));
    auto severity = ParseSeverity(Setting(match, "severity")).value_or(rule.severity);
    const auto if_rewritten = ParseSeverity(Setting(match, "if-rewritten"));
    if (if_rewritten && BaseDefines(node)) severity = *if_rewritten;
    if (lenient) severity = std::min(severity, v1::Severity::WARNING);

    const Node essence = match.Get("identity") ? match.Get("identity") : node;
    const std::string_view message = Setting(match, "message");
    return Hit{
        .identity = fmt::format("{} {} {}", rule.name, lenient, Tokens(essence, is_built_in)),
        .finding = FindingAt(node, {.rule = rule.name,
                                    .severity = severity,
                                    .path = search_.path,
                                    .message = message.empty() ? rule.message : message})};
  }

 private:
  bool BaseDefines(Node definition) {
    if (!base_definitions_) {
      base_definitions_.emplace();
      const auto base = parser_.Parse(search_.tree.language(), search_.before);
      for (const Node node : (base.ok() ? (*base)->root() : Node()).Subtree()) {
        if (node.field() == "body") base_definitions_->insert(QualifiedName(node.parent()));
      }
    }
    return base_definitions_->contains(QualifiedName(definition));
  }

  syntax::Parser& parser_;
  const HitSearch& search_;
  std::string own_path_;
  std::optional<std::set<std::string>> base_definitions_;
};

// Errors are the Parser's.
absl::StatusOr<std::vector<Hit>> FindHits(syntax::Parser& parser, const RuleGroup& group,
                                          const HitSearch& search) {
  ASSIGN_OR_RETURN(const std::vector<Match> matches, group.query->Run(parser, search.tree));
  HitMaker maker(parser, search);
  // Where several patterns of a rule match the same code, the most severe one speaks.
  std::map<std::tuple<uint32_t, uint32_t, std::string_view>, Hit> by_place;
  for (const Match& match : matches) {
    const Rule& rule = group.RuleOf(match);
    std::optional<Hit> hit = maker.Make(rule, match);
    if (!hit) continue;
    Hit& kept = by_place[{hit->finding.line(), hit->finding.column(), rule.name}];
    if (hit->finding.severity() >= kept.finding.severity()) kept = *std::move(hit);
  }
  std::vector<Hit> hits;
  hits.reserve(by_place.size());
  for (auto& [place, hit] : by_place) hits.push_back(std::move(hit));
  return hits;
}

// How many hits of each identity the base has that no patched code has accounted for.
using Baseline = std::map<std::string, int>;

void DropKnown(std::vector<Hit>& hits, Baseline& baseline) {
  std::erase_if(hits, [&](const Hit& hit) {
    int& left = baseline[hit.identity];
    return std::exchange(left, std::max(left - 1, 0)) > 0;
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
