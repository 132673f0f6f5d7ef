#include "ecosystems/native/ctest_listing.h"

#include <fnmatch.h>

#include <algorithm>

#include <re2/re2.h>

#include "base/document.h"
#include "base/text.h"

namespace patchvet {
namespace {

bool AnyMatches(std::string_view globs, const std::string& name) {
  return std::ranges::any_of(Split(globs, ':'), [&](std::string_view glob) {
    return fnmatch(std::string(glob).c_str(), name.c_str(), 0) == 0;
  });
}

ListedTest ReadTest(const Document& entry) {
  static const LazyRE2 kRawValue = {"-byte object <|0x[0-9a-f]{6}"};
  constexpr std::string_view kFilter = "--gtest_filter=";
  ListedTest test{.name = ToValidUtf8(entry["name"].text)};
  for (const Document& word : entry["command"].items) {
    test.command.push_back(word.text);
    if (word.text.starts_with(kFilter)) test.filter = word.text.substr(kFilter.size());
  }
  for (const Document& property : entry["properties"].items) {
    const std::string& name = property["name"].text;
    test.judged_as_a_whole |= name == "PASS_REGULAR_EXPRESSION" || name == "WILL_FAIL";
  }
  // gtest_discover_tests puts parameters in names, and an address differs from run to run.
  const bool is_unstable = test.IsOneCase() && RE2::PartialMatch(test.name, *kRawValue);
  test.id = is_unstable ? ToValidUtf8(test.filter) : test.name;
  return test;
}

}  // namespace

bool ListedTest::IsOneCase() const { return filter.find_first_of("*?:-") == std::string::npos; }

bool ListedTest::Runs(std::string_view gtest_case) const {
  const std::string text(gtest_case);
  const size_t minus = std::min(filter.find('-'), filter.size());
  const std::string_view whole = filter;
  return (minus == 0 || AnyMatches(whole.substr(0, minus), text)) &&
         (minus == filter.size() || !AnyMatches(whole.substr(minus + 1), text));
}

std::map<int, ListedTest> ReadCTestListing(std::string_view numbers, std::string_view json) {
  static const LazyRE2 kNumbered = {R"(\s*Test\s+#(\d+): (.*?)(?: \(Disabled\))?)"};
  // With a preset, other text may come first.
  const Document listing =
      ParseJson(json.substr(std::min(json.find('{'), json.size()))).value_or(Document());
  std::multimap<std::string, ListedTest> described;
  for (const Document& entry : listing["tests"].items) {
    ListedTest test = ReadTest(entry);
    std::string name = test.name;
    described.emplace(std::move(name), std::move(test));
  }
  std::map<int, ListedTest> tests;
  UniqueIds ids;
  for (const std::string_view line : Lines(numbers)) {
    int number = 0;
    std::string name;
    if (!RE2::FullMatch(ToValidUtf8(line), *kNumbered, &number, &name)) continue;
    const auto found = described.lower_bound(name);
    ListedTest test = found != described.end() && found->first == name
                          ? std::move(described.extract(found).mapped())
                          : ListedTest{.name = name, .id = name};
    test.id = ids.Take(test.id);
    tests.emplace(number, std::move(test));
  }
  return tests;
}

std::string CaseName(const JunitCase& gtest_case) {
  return gtest_case.classname + '.' + gtest_case.name;
}

}  // namespace patchvet
