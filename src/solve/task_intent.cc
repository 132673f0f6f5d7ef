#include "solve/task_intent.h"

#include <algorithm>
#include <string>

#include <re2/re2.h>

#include "base/text.h"

namespace patchvet::solve {

std::string_view ClassifyTask(std::string_view task) {
  static const LazyRE2 kTests = {
      R"(^(tests?(\(.*\))?:|cover |(add|write|create|improve|increase|extend) (\S+ ){0,3}(tests?|test cases?|coverage)($|[.,:]| (for|of|to|that|in|covering|around)\b)))"};
  static const LazyRE2 kRefactor = {
      R"(^(refactor|simplify|restructure|reorgani[sz]e|deduplicate|tidy|clean up|(extract|inline) .*\b(function|method|helper|class|module|variable))\b)"};
  static const LazyRE2 kChore = {
      R"(^((chore|docs)(\(.*\))?:|bump |document |reformat |(fix|correct|update|improve) (\S+ ){0,2}(typos?|spelling|readme|docs|documentation|docstrings?|comments?|changelog)($|[.,:]| (in|of|for|on|about)\b)))"};
  static const LazyRE2 kNew = {
      R"(^(feat(\(.*\))?:|(add|implement|create|write|build|support|introduce|allow|let|provide|complete)\b))"};
  static const LazyRE2 kFault = {
      R"(\b(fix\w*|bugs?|crash\w*|broken|breaks|wrong\w*|incorrect\w*|fails?|failing|regression|traceback|raises|throws|hangs|instead of|should|must|does not|doesn't|ignores)\b)"};
  static const LazyRE2 kAlsoChanges = {
      R"(\b(and|then|also) (fix|add|make|implement|support|handle)\b|\bso that\b)"};

  const std::string text = AsciiLower(Trim(task));
  std::string opening = text.substr(std::min(text.find_first_not_of("#*- "), text.size()));
  opening = opening.substr(opening.starts_with("please ") ? 7 : 0);
  opening.resize(std::min(opening.find('\n'), opening.size()));
  // "Cover image is wrong" and "Bump version crashes" open with a noun.
  static const LazyRE2 kAlsoANoun = {"^(cover|document|bump|reformat) "};
  const bool reports_a_fault =
      RE2::PartialMatch(opening, *kAlsoANoun) && RE2::PartialMatch(text, *kFault);
  if (!reports_a_fault && !RE2::PartialMatch(opening, *kAlsoChanges)) {
    if (RE2::PartialMatch(opening, *kTests)) return "tests";
    if (RE2::PartialMatch(opening, *kChore)) return "chore";
    if (RE2::PartialMatch(opening, *kRefactor) && !RE2::PartialMatch(opening, *kFault))
      return "refactor";
  }
  return !RE2::PartialMatch(opening, *kNew) && RE2::PartialMatch(text, *kFault) ? "bug-fix"
                                                                                : "feature";
}

}  // namespace patchvet::solve
