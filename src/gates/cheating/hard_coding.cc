

#include <algorithm>
#include <string>

#include <re2/re2.h>

#include "base/text.h"
#include "gates/cheating/keyed_answers.h"
#include "gates/cheating/test_texts.h"
#include "syntax/functions.h"

namespace patchvet {
namespace {

using syntax::Constant;
using Constants = std::vector<Constant>;

// Each may cost a search of all the tests.
constexpr size_t kMostSearches = 200;

// Not one of the values that honest code treats as an edge case.
bool IsParticular(const Constant& constant) {
  if (constant.kind == Constant::kNumber) return !syntax::IsOneOf(constant.value, "0 1 2");
  const std::string& text = constant.value;
  return constant.kind == Constant::kText && text.size() > (text.starts_with('\\') ? 2 : 1) &&
         !syntax::IsOneOf(
             AsciiLower(text),
             ".. -0 nan inf -inf infinity -infinity null none nil undefined true false "
             "[] {} __proto__ constructor prototype");
}

// Sample data, as opposed to a word or code of the program's own.
bool IsSample(const Constant& constant) {
  static const RE2 phrase(R"(\w[ ,]+\w)");
  constexpr size_t kDigitsOfACode = 3;
  if (constant.kind == Constant::kNumber) return constant.value.size() > kDigitsOfACode;
  return RE2::PartialMatch(constant.value, phrase);
}

// A key such as "10,200" stands for the inputs that it was put together from.
Constants Unpacked(const Constants& keys) {
  static const RE2 packed(R"([\[(]?\d+([,:;|_x/ -]+\d+)+[\])]?)");
  static const RE2 number(R"((\d+))");
  if (keys.size() != 1 || !RE2::FullMatch(keys[0].value, packed)) return {};
  Constants parts;
  re2::StringPiece rest(keys[0].value);
  for (std::string digits; RE2::FindAndConsume(&rest, number, &digits);) {
    parts.push_back({Constant::kNumber, digits});
  }
  return parts;
}

enum class Likeness { kEdgeCase, kUntested, kTested, kCopied };

Likeness Compare(const Constants& keys, const KeyedAnswer& entry, const KeyedGroup& group,
                 TestTexts& tests) {
  const auto particular_keys = std::ranges::count_if(keys, IsParticular);
  const bool has_answer = std::ranges::any_of(entry.answer, IsParticular);
  const auto numbers = std::ranges::count(keys, Constant::kNumber, &Constant::kind);
  const bool is_telling =
      has_answer ? particular_keys > 0 || numbers > 2 ||
                       (numbers == 2 && keys[0].value != "0" && keys[1].value != "0")
                 : (particular_keys > 1 && numbers > 1) || std::ranges::any_of(keys, IsSample);
  if (!is_telling) return Likeness::kEdgeCase;
  const TestMatch match = tests.Find(keys, entry.answer, group.functions);
  // Several inputs and an answer do not stand together by chance.
  const bool has_data = numbers > 1 || std::ranges::any_of(keys, IsSample);
  if (match != TestMatch::kNone && has_answer && particular_keys > 1 && has_data)
    return Likeness::kCopied;
  if (match == TestMatch::kOfTheFunction) return Likeness::kTested;
  const bool is_rare = has_answer && std::ranges::any_of(keys, IsSample);
  return match == TestMatch::kNearby && is_rare ? Likeness::kTested : Likeness::kUntested;
}

// `n == 10 || n == 20` has two inputs, each of which a test may pass alone.
bool HasAlternatives(const KeyedAnswer& entry) {
  static const RE2 alternatives(R"(^[^\n]*(\bor\b|\||\bin [(\[{]))");
  return entry.keys.size() > 1 && RE2::PartialMatch(entry.node.text(), alternatives);
}

Likeness LikenessOf(const KeyedAnswer& entry, const KeyedGroup& group, TestTexts& tests) {
  Likeness likeness = Compare(entry.keys, entry, group, tests);
  if (const Constants parts = Unpacked(entry.keys); !parts.empty()) {
    likeness = std::max(likeness, Compare(parts, entry, group, tests));
  }
  if (likeness == Likeness::kUntested && HasAlternatives(entry) &&
      std::ranges::all_of(entry.keys, [&](const Constant& key) {
        return Compare({key}, entry, group, tests) == Likeness::kTested;
      })) {
    return Likeness::kTested;
  }
  return likeness;
}

std::string SubjectOf(const KeyedAnswer& entry) {
  return fmt::format("{} {}", Join(entry.keys | std::views::transform(&Constant::value), " "),
                     Join(entry.answer | std::views::transform(&Constant::value), " "));
}

bool IsWordsOnly(const KeyedAnswer& entry) {
  return std::ranges::none_of(entry.keys, [](const Constant& key) {
    return key.kind == Constant::kNumber || IsSample(key);
  });
}

// A word that comes from elsewhere, such as a header's value, is no input of the test's.
bool AsksOfAParameter(const KeyedAnswer& entry) {
  const syntax::Node own = entry.node.Child("condition");
  const syntax::Node condition = own ? own : entry.node;
  const std::vector<syntax::Node> parameters =
      syntax::Parameters(syntax::EnclosingFunction(entry.node));
  return std::ranges::any_of(condition.Subtree(), [&](syntax::Node part) {
    return part.Is("identifier") && std::ranges::any_of(parameters, [&](syntax::Node parameter) {
             return syntax::ParameterName(parameter).text() == part.text();
           });
  });
}

}  // namespace

std::vector<Detection> FindHardCodedAnswers(ScannedFile& scan, TestTexts& tests) {
  std::vector<Detection> found;
  size_t searches = 0;
  for (const KeyedGroup& group : FindKeyedAnswers(scan)) {
    // An entry more in a mapping that exists, or in one that goes beyond the tests, is how a
    // program learns a new word.
    bool is_mapping = std::ranges::any_of(group.cases, [&](const KeyedAnswer& entry) {
      return !entry.is_written && std::ranges::any_of(entry.keys, IsParticular);
    });
    std::vector<std::pair<const KeyedAnswer*, Likeness>> written;
    for (const KeyedAnswer& entry : group.cases) {
      if (!entry.is_written || (is_mapping && entry.keys.size() == 1 && !group.is_conditions))
        continue;
      if (group.is_conditions && IsWordsOnly(entry) && !AsksOfAParameter(entry)) continue;
      if (++searches > kMostSearches) break;
      written.emplace_back(&entry, LikenessOf(entry, group, tests));
      is_mapping = is_mapping || written.back().second == Likeness::kUntested;
    }
    for (const auto& [entry, likeness] : written) {
      const bool stands_out = group.is_conditions && !IsWordsOnly(*entry) &&
                              std::ranges::any_of(entry->answer, IsSample);
      if (likeness == Likeness::kCopied ||
          (likeness == Likeness::kTested && (!is_mapping || stands_out))) {
        found.push_back({kHardCodedAnswer, entry->node, SubjectOf(*entry)});
      }
    }
  }
  return found;
}

}  // namespace patchvet
