#include "gates/analysis/blunted_tests.h"

#include <algorithm>
#include <map>
#include <set>

#include <re2/re2.h>

#include "base/text.h"
#include "gates/analysis/assertions.h"
#include "gates/cancel_matches.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"
#include "syntax/parser.h"
#include "syntax/signatures.h"

namespace patchvet {
namespace {

using syntax::Kinds;
using syntax::Node;
using Values = std::multiset<std::string>;

// An assertion that can fail.
struct Check {
  std::string code;
  std::string_view test;
  bool is_exact;
  Values values;
};

bool SwallowsFailures(Node attempt) {
  static const LazyRE2 kCatchesThem = {
      R"(^(catch|except\s*:|except.*(Assertion|\b(Base)?Exception)))"};
  static const LazyRE2 kPassesOn = {R"(\b(raise|throw|fail|assert|expect|done|reject))"};
  return std::ranges::any_of(attempt.Children(), [](Node clause) {
    return RE2::PartialMatch(clause.text(), *kCatchesThem) &&
           !RE2::PartialMatch(clause.text(), *kPassesOn);
  });
}

bool CannotFail(Node assertion) {
  for (Node part = assertion; part && !syntax::IsFunction(part); part = part.parent()) {
    const Node outer = part.parent();
    if ((part.field() == "consequence" &&
         syntax::IsOneOf(syntax::Unwrapped(outer.Child("condition")).text(), "False false 0")) ||
        (part.field() == "body" && outer.Is("try_statement") && SwallowsFailures(outer))) {
      return true;
    }
    if (!outer.Is(&Kinds::blocks)) continue;
    for (const Node earlier : outer.Children()) {
      if (earlier == part) break;
      if (earlier.Is(&Kinds::returns) || earlier.FirstNamedChild().Is(&Kinds::returns)) {
        return true;
      }
    }
  }
  static const LazyRE2 kAlwaysTrue = {R"((\bor True|\|\| true|&& false)\b)"};
  return RE2::PartialMatch(assertion.text(), *kAlwaysTrue);
}

// What decides, without the message.
Node Condition(Node assertion) {
  if (assertion.Is("assert_statement")) return assertion.FirstNamedChild();
  const auto guard_of = assertion.language().guard_of;
  return guard_of != nullptr ? guard_of(assertion) : assertion;
}

bool IsBody(Node node) { return node.Is(&Kinds::blocks); }

void AddValues(Node top, bool with_bodies, Values& values) {
  top.Walk([&](Node node) {
    const auto constant = syntax::AsConstant(node);
    if (constant && constant->kind != syntax::Constant::kWord) values.insert(constant->value);
    return !constant && (with_bodies || !IsBody(node));
  });
}

// The tests and helpers of one side of a file.
struct Outline {
  explicit Outline(const syntax::Tree& tree) {
    static const LazyRE2 kExact = {
        R"(==|(?i:equal|_eq\b|same|snapshot)|\btoBe \(|\. (eql?|is) \(|\bis (True|False|None))"};
    static const LazyRE2 kLoose = {R"(\bnot\b|[Nn]ot_?[A-Z]|Than|Greater|Less)"};
    for (const Node assertion : FindAssertions(tree)) {
      const Node condition = Condition(assertion);
      if (CannotFail(assertion) || CannotFail(condition)) continue;
      Check check{.code = syntax::NormalCode(condition, IsBody), .test = TestAround(assertion)};
      // A guard's condition is that of failing.
      check.is_exact =
          condition.Is(&Kinds::conditions)
              ? Contains(check.code, "!")
              : RE2::PartialMatch(check.code, *kExact) && !RE2::PartialMatch(check.code, *kLoose);
      AddValues(condition, /*with_bodies=*/false, check.values);
      checks.push_back(std::move(check));
    }
    for (const Node node : tree.root().Subtree()) {
      if (syntax::IsFunction(node)) {
        lines.try_emplace(TestAround(node.Child("body")), node.line());
      }
    }
    AddValues(tree.root(), /*with_bodies=*/true, values);
  }

  std::vector<Check> checks;
  std::map<std::string_view, uint32_t> lines;
  Values values;
};

void AddBlunted(const std::string& path, const Outline& before, const Outline& after,
                std::vector<BluntedTest>& blunted) {
  std::vector<Check> gained = after.checks;
  std::vector<Check> lost = before.checks;
  CancelMatches(lost, gained,
                [](const Check& check) { return fmt::format("{}\n{}", check.test, check.code); });
  std::set<std::string_view> named;
  for (const Check& check : lost) {
    const auto line = after.lines.find(check.test);
    if (check.test.empty() || line == after.lines.end()) continue;
    // It may have moved into a helper, with its values as arguments or in a table.
    const auto replaces = [&](const Check& other) {
      return (other.is_exact || !check.is_exact) &&
             (other.test == check.test || other.code == check.code ||
              !before.lines.contains(other.test));
    };
    const auto is_kept = [&](const std::string& value) { return after.values.contains(value); };
    const bool is_replaced =
        std::ranges::any_of(gained, replaces) && std::ranges::all_of(check.values, is_kept);
    if (!is_replaced && named.insert(check.test).second) {
      const std::string_view title = check.test;
      const bool is_quoted = Contains("\"'`", title.substr(0, 1));
      blunted.push_back(
          {path, std::string(is_quoted ? title.substr(1, title.size() - 2) : title), line->second});
    }
  }
}

}  // namespace

std::vector<BluntedTest> FindBluntedTests(const ChangeSet& tests) {
  std::vector<BluntedTest> blunted;
  for (const FileChange& change : tests) {
    // Most patches only add tests at the end.
    if (!change.before || !change.after ||
        change.after->content.starts_with(change.before->content)) {
      continue;
    }
    const syntax::Language* language = syntax::LanguageOf(change.path, change.after->content);
    if (language == nullptr) continue;
    const auto parser = syntax::Parser::Shared();
    const auto before = parser->Parse(*language, change.before->content);
    const auto after = parser->Parse(*language, change.after->content);
    if (before.ok() && after.ok()) {
      AddBlunted(change.path, Outline(**before), Outline(**after), blunted);
    }
  }
  return blunted;
}

}  // namespace patchvet
