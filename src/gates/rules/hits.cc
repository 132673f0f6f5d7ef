#include "gates/rules/hits.h"

#include <algorithm>
#include <optional>
#include <set>

#include "base/path.h"
#include "gates/severities.h"
#include "gates/syntax/file_roles.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"

namespace patchvet {
namespace {

using syntax::Kinds;
using syntax::Node;
using Match = syntax::Query::Match;

constexpr size_t kLongestIdentity = 2000;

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

}  // namespace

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

}  // namespace patchvet
