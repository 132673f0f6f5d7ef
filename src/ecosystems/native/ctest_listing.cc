#include "ecosystems/native/ctest_listing.h"

#include <fnmatch.h>

#include <algorithm>

#include <re2/re2.h>

#include "base/document.h"
#include "base/text.h"
#include "runners/collector.h"

namespace patchvet::native {
namespace {

bool AnyMatches(std::string_view globs, const std::string& name) {
  return std::ranges::any_of(Split(globs, ':'), [&](std::string_view glob) {
    return fnmatch(std::string(glob).c_str(), name.c_str(), 0) == 0;
  });
}

ListedTest ReadTest(const Document& entry) {
  static const LazyRE2 kRawValue = {"-byte object <|0x[0-9a-f]{6}"};
  ListedTest test{.name = ToValidUtf8(entry["name"].text)};
  for (const Document& word : entry["command"].items) {
    test.command.push_back(word.text);
    if (std::string_view rest = word.text; ConsumePrefix(rest, "--gtest_filter="))
      test.filter = rest;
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
  const auto [wanted, unwanted] = SplitOnce(filter, "-");
  return (wanted.empty() || AnyMatches(wanted, text)) && !AnyMatches(unwanted, text);
}

std::map<uint32_t, ListedTest> ReadCTestListing(std::string_view numbers, std::string_view json) {
  static const LazyRE2 kNumbered = {R"(\s*Test\s+#(\d+): (.*?)(?: \(Disabled\))?)"};
  // With a preset, other text may come first.
  const Document listing =
      ParseJson(json.substr(std::min(json.find('{'), json.size()))).value_or(Document());
  std::multimap<std::string, ListedTest> described;
  for (const Document& entry : listing["tests"].items) {
    described.emplace(ToValidUtf8(entry["name"].text), ReadTest(entry));
  }
  std::map<uint32_t, ListedTest> tests;
  UniqueIds ids;
  for (const std::string_view line : Lines(numbers)) {
    uint32_t number = 0;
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

}  // namespace patchvet::native
