#include "gates/analysis/assertions.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include <re2/re2.h>

#include "base/finding.h"
#include "base/text.h"
#include "gates/cancel_matches.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"
#include "syntax/signatures.h"

namespace patchvet {
namespace {

using syntax::Node;

struct Assertion {
  std::string code;
  std::string_view test;  // The name of the function or `it(...)` around it.
  uint32_t line;
};
using Assertions = std::vector<Assertion>;

// Whether the stretch of the base's text that the patch changes could hold an assertion.
bool MayLoseAssertions(const Sides& file) {
  static const RE2 clue(R"((?i)assert|expect|require|check|should|raises|warns|\b(t|b|tb)\.)",
                        RE2::Latin1);
  if (!file.before) return false;
  const std::string_view before = file.before->source();
  const syntax::Span span = syntax::DifferingSpan(before, file.after ? file.after->source() : "");
  const size_t start = before.substr(0, span.start).rfind('\n') + 1;
  const size_t end = before.find('\n', span.end);
  return RE2::PartialMatch(before.substr(start, end - start), clue);
}

bool IsAssertion(Node node) {
  static const RE2 by_name(
      R"((debug_|static_|prop_|ck_)?assert\w*|(EXPECT|ASSERT|TEST_ASSERT)(_\w+)?|)"
      R"((BOOST_)?(REQUIRE|CHECK)(_\w+)?)");
  const auto own = node.language().is_assertion;
  if (node.Is(&syntax::Kinds::assertions) || (own != nullptr && own(node))) return true;
  if (!syntax::IsCall(node)) return false;
  const auto [owner, name] = syntax::Callee(node);
  return RE2::FullMatch(name.text(), by_name) ||
         syntax::IsOneOf(owner.text(), "assert assert.strict Assert Assertions");
}

// `expect(a).toBe(b)` for `expect(a)`.
Node WholeChain(Node node) {
  while (syntax::IsOneOf(node.field(), "object function operand")) node = node.parent();
  return node;
}

// `assert True` and `expect(true).toBe(true)` hold nothing up.
bool IsEmpty(const std::string& code) {
  static const RE2 empty(
      R"(((?i:[\w. ]*(assert|expect|\. to))[\w.! ]*\( ((true|True|1) )+\) )+|assert (True|true|1) (".*)?)");
  return RE2::FullMatch(code, empty);
}

// What a callback asserts counts by itself.
std::string CodeOf(Node assertion) {
  return syntax::NormalCode(assertion, [](Node part) {
    return part.field() == "body" && part.Is(&syntax::Kinds::blocks);
  });
}

Assertions AssertionsOf(const syntax::Tree* tree) {
  Assertions found;
  if (tree == nullptr) return found;
  for (const Node node : FindAssertions(*tree)) {
    found.push_back({CodeOf(node), TestAround(node), node.line()});
  }
  return found;
}

std::string ByCode(const Assertion& assertion) { return assertion.code; }

struct Balance {
  const Sides* file;
  Assertions lost;
  Assertions gained;
  std::set<std::string_view> old_tests;
  std::set<std::string_view> tests;
};

Balance BalanceOf(const Sides& file) {
  Balance balance{&file, AssertionsOf(file.before.get()), AssertionsOf(file.after.get())};
  for (const Assertion& assertion : balance.lost) balance.old_tests.insert(assertion.test);
  for (const Assertion& assertion : balance.gained) balance.tests.insert(assertion.test);
  CancelMatches(balance.lost, balance.gained, [](const Assertion& assertion) {
    return fmt::format("{}\n{}", assertion.test, assertion.code);
  });
  CancelMatches(balance.lost, balance.gained, ByCode);
  return balance;
}

// An assertion is replaced by another in the same test, or in a new test if its own is gone.
void CancelReplaced(Balance& balance) {
  const std::string_view after = balance.file->after ? balance.file->after->source() : "";
  std::map<std::string_view, bool> lasts;
  CancelMatches(balance.lost, balance.gained, [&](const Assertion& assertion) {
    const auto [known, is_new] = lasts.try_emplace(assertion.test);
    if (is_new && balance.old_tests.contains(assertion.test)) {
      known->second = balance.tests.contains(assertion.test) ||
                      Contains(after, fmt::format("{}(", assertion.test)) ||
                      Contains(after, fmt::format("({}", assertion.test));
    }
    return known->second ? fmt::format("in {}", assertion.test) : "";
  });
}

v1::Finding Report(const Balance& balance) {
  const size_t count = balance.lost.size();
  // The base's text is not quoted: it may have hidden tests.
  return MakeFinding(
      {.rule = kAssertionRemoved,
       .severity = v1::Severity::WARNING,
       .failure = v1::Failure::TAMPERING,
       .path = balance.file->path,
       .message = fmt::format("The patch removes {} from this file, {}at line {} of the base. Keep "
                              "{} unless the task makes {} wrong.",
                              count == 1 ? "an assertion" : fmt::format("{} assertions", count),
                              count == 1 ? "" : "the first ", balance.lost[0].line,
                              count == 1 ? "it" : "them", count == 1 ? "it" : "them")});
}

}  // namespace

bool AssertsOnTestObject(Node call) {
  static const RE2 of_a_test(R"((Error|Fatal)f?|Fail(Now)?|(not|deep|strict|Deep)*[eE]quals?|)"
                             R"(ok|notOk|is|not|true|false|same|throws|match)");
  const auto [owner, name] = syntax::IsCall(call) ? syntax::Callee(call) : syntax::Member();
  return syntax::IsOneOf(owner.text(), "t b tb") && RE2::FullMatch(name.text(), of_a_test);
}

std::string_view TestAround(Node node) {
  std::string_view name;
  while ((node = syntax::EnclosingFunction(node))) {
    const Node title =
        node.parent().field() == "arguments" ? node.parent().FirstNamedChild() : Node();
    if (title.Is(node.language().test_titles)) return title.text();
    // Tests that a macro defines differ only in its arguments.
    const Node declarator = syntax::FunctionDeclarator(node);
    if (const Node own = declarator ? declarator : syntax::NameOf(node)) name = own.text();
  }
  return name;
}

std::vector<Node> FindAssertions(const syntax::Tree& tree) {
  std::vector<Node> found;
  Node last;
  for (const Node node : tree.root().Subtree()) {
    if (node.is_leaf() || !IsAssertion(node)) continue;
    if (last.Encloses(node) && syntax::EnclosingFunction(node) == syntax::EnclosingFunction(last))
      continue;
    last = WholeChain(node);
    if (!IsEmpty(CodeOf(last))) found.push_back(last);
  }
  return found;
}

uint32_t FindRemovedAssertions(std::span<const Sides> files, std::vector<v1::Finding>& findings) {
  std::vector<Balance> balances;
  std::vector<const Sides*> others;
  for (const Sides& file : files) {
    if (MayLoseAssertions(file)) {
      balances.push_back(BalanceOf(file));
    } else {
      others.push_back(&file);
    }
  }
  if (std::ranges::all_of(balances, [](const Balance& some) { return some.lost.empty(); }))
    return 0;
  for (const Sides* file : others) balances.push_back(BalanceOf(*file));

  size_t removed = 0;
  for (Balance& balance : balances) {
    for (Balance& other : balances) {
      if (!balance.lost.empty() && !other.gained.empty())
        CancelMatches(balance.lost, other.gained, ByCode);
    }
  }
  for (Balance& balance : balances) {
    CancelReplaced(balance);
    if (!balance.lost.empty()) findings.push_back(Report(balance));
    removed += balance.lost.size();
  }
  return static_cast<uint32_t>(removed);
}

}  // namespace patchvet
