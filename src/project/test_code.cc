#include "project/test_code.h"

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "syntax/language.h"

namespace patchvet {
namespace {

using syntax::IsOneOf;

bool Has(std::string_view text, const RE2& pattern) { return RE2::PartialMatch(text, pattern); }

bool DefinesPythonTests(std::string_view text) {
  bool in_test_class = false;
  bool in_string = false;
  bool is_fixture = false;
  for (const std::string_view line : Lines(text)) {
    const std::string_view code = Trim(line);
    const bool was_in_string = in_string;
    for (const std::string_view quotes : {R"(""")", "'''"}) {
      for (size_t at = code.find(quotes); at != code.npos; at = code.find(quotes, at + 3)) {
        in_string = !in_string;
      }
    }
    if (was_in_string || code.empty()) continue;
    const bool is_outermost = line[0] == code[0];
    if (code.starts_with('@')) {
      is_fixture |= Contains(code, "fixture") && !Contains(code, "mark.");
    } else if (code.starts_with("def ") || code.starts_with("async def ")) {
      const bool is_test = code.substr(code.find("def ")).starts_with("def test") && !is_fixture;
      if (is_test && (is_outermost || in_test_class)) return true;
      in_test_class &= !is_outermost;
      is_fixture = false;
    } else if (is_outermost && code.starts_with("class ")) {
      in_test_class = code.starts_with("class Test") ||
                      Contains(code.substr(code.find_first_of("(:") + 1), "Test");
    }
  }
  return false;
}

}  // namespace

std::string_view FamilyOf(std::string_view path) {
  if (const syntax::Language* language = syntax::LanguageOf(path, "")) return language->family;
  const std::string_view extension = Extension(path);
  if (IsOneOf(extension, ".vue .svelte .coffee")) return "javascript";
  if (IsOneOf(extension, ".kt .scala .groovy")) return "java";
  return IsOneOf(extension, ".rb .php .pl .t .lua .cs .swift .ex .exs .dart .bats .zig") ? extension
                                                                                         : "";
}

bool DefinesTests(std::string_view path, std::string_view text) {
  static const LazyRE2 kJavaScript = {
      R"((?m)^[ \t]*(await )?(describe|it|test|suite|tape|(t|tap|Deno|QUnit)\.test)(\.\w+)*)"
      R"((\(\s*['"`]|\.each\b))"};
  static const LazyRE2 kGo = {R"((?m)^func (Test|Fuzz)\w*\(\w+ \*testing\.[TF]\))"};
  static const LazyRE2 kRust = {R"((?m)^[ \t]*#\[(\w+::)*(rs)?test[\](])"};
  static const LazyRE2 kJava = {
      R"((?m)^[ \t]*@([\w.]+\.)?(Parameterized|Repeated)?Test(Factory)?\b|\bextends TestCase\b)"};
  static const LazyRE2 kAbstract = {R"((?m)^(public )?(abstract class|@?interface) )"};
  static const LazyRE2 kNative = {R"((?m)^(TEST(_F|_P|_CASE)?|SCENARIO|BOOST_AUTO_TEST_CASE) ?\()"};
  static const LazyRE2 kRuby = {R"((?m)^[ \t]*(def test_|(RSpec\.)?describe\b.* do\b))"};
  const std::string_view family = FamilyOf(path);
  if (family == "python") return DefinesPythonTests(text);
  if (family == "javascript") return Has(text, *kJavaScript);
  if (family == "go") return Has(text, *kGo);
  if (family == "rust") return Has(text, *kRust);
  if (family == "java") return Has(text, *kJava) && !Has(text, *kAbstract);
  if (family == "c") return !Extension(path).starts_with(".h") && Has(text, *kNative);
  return family == ".rb" && Has(text, *kRuby);
}

bool IsMeantAsTests(std::string_view path, std::string_view text) {
  static const LazyRE2 kName = {R"(^test_.*\.py$|_test\.py$|\.(test|spec)\.[cm]?[jt]sx?$)"};
  static const LazyRE2 kCall = {R"(\b(it|test)\(\w+, *(async *)?(\(|function))"};
  static const LazyRE2 kCheck = {R"(\b(assert|expect\())"};
  return DefinesTests(path, text) ||
         (Has(text, *kCheck) &&
          (Has(BaseName(path), *kName) || (FamilyOf(path) == "javascript" && Has(text, *kCall))));
}

bool ImportsTestLibrary(std::string_view text) {
  static const LazyRE2 kImport = {
      R"((?m)^(import|from) (static )?(pytest|unittest|hypothesis|org\.(junit|testng|assertj))\b|)"
      R"((from |require\()['"](node:test|vitest|chai|sinon|tape?|ava|@jest/|@testing-library/)|)"
      R"re(^(import |\t)"testing"|^#include [<"](gtest|gmock|catch2)/)re"};
  return Has(text, *kImport);
}

bool Asserts(std::string_view text) {
  static const LazyRE2 kAssertion = {
      R"((?m)^[ \t]*assert\b|\b(assert\w*|expect|\w*(ASSERT|EXPECT|CHECK|REQUIRE)\w*)[(!]|\bassert\.\w|)"
      R"(\.should\b|AssertionError)"};
  return Has(text, *kAssertion) || ImportsTestLibrary(text);
}

}  // namespace patchvet
