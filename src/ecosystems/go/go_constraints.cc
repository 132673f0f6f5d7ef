#include "ecosystems/go/go_constraints.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/path.h"
#include "base/text.h"
#include "runners/captures.h"
#include "syntax/language.h"

namespace patchvet::go {
namespace {

constexpr std::string_view kSystems =
    "aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd plan9 "
    "solaris wasip1 windows zos";
constexpr std::string_view kProcessors =
    "386 amd64 amd64p32 arm armbe arm64 arm64be loong64 mips mipsle mips64 mips64le mips64p32 "
    "mips64p32le ppc ppc64 ppc64le riscv riscv64 s390 s390x sparc sparc64 wasm";

class ExpressionReader {
 public:
  explicit ExpressionReader(std::string_view text) : rest_(text.substr(0, kLongest)) {}

  Condition ReadAny() {
    std::vector<Condition> parts = {ReadAll()};
    while (Skip("||")) parts.push_back(ReadAll());
    return Condition::Any(std::move(parts));
  }

 private:
  static constexpr size_t kLongest = 1000;  // It bounds the depth too.

  bool Skip(std::string_view sign) { return ConsumePrefix(rest_ = Trim(rest_), sign); }

  Condition ReadAll() {
    std::vector<Condition> parts = {ReadOne()};
    while (Skip("&&")) parts.push_back(ReadOne());
    return Condition::All(std::move(parts));
  }

  Condition ReadOne() {
    if (Skip("!")) return Condition::Not(ReadOne());
    if (Skip("(")) {
      Condition inner = ReadAny();
      Skip(")");
      return inner;
    }
    const std::string_view tag = rest_.substr(0, rest_.find_first_of(" \t!()&|"));
    rest_.remove_prefix(tag.size());
    return Condition::Named(std::string(tag));
  }

  std::string_view rest_;
};

// Before the package clause.
std::vector<Condition> ConstraintsInHead(std::string_view text) {
  static const LazyRE2 kComment = {R"(\s*(?://([^\n]*)|/\*(?s:.*?)\*/))"};
  static const LazyRE2 kBlank = {R"(\s+)"};
  static const LazyRE2 kComma = {","};
  std::vector<Condition> old_style;
  ConsumePrefix(text, "\xEF\xBB\xBF");
  while (const auto comment = ConsumeMatch<1>(text, *kComment, RE2::ANCHOR_START)) {
    std::string_view line = (*comment)[0];
    if (ConsumePrefix(line, "go:build ")) return {ExpressionReader(line).ReadAny()};
    line = Trim(line);
    if (!ConsumePrefix(line, "+build ")) continue;
    const std::string expression =
        ReplaceMatches(ReplaceMatches(Trim(line), *kBlank, "||"), *kComma, "&&");
    old_style.push_back(ExpressionReader(expression).ReadAny());
  }
  return old_style;
}

}  // namespace

Condition ConstraintOf(std::string_view path, std::string_view text) {
  static const LazyRE2 kImportsC = {R"((?m)^import "C")"};
  std::vector<Condition> all = ConstraintsInHead(text);
  if (RE2::PartialMatch(text, *kImportsC)) all.push_back(Condition::Named("cgo"));
  std::vector<std::string_view> words = Split(SplitOnce(BaseName(path), ".").first, '_');
  if (words.size() > 1 && words.back() == "test") words.pop_back();
  for (const std::string_view known : {kProcessors, kSystems}) {
    if (words.size() < 2 || !syntax::IsOneOf(words.back(), known)) continue;
    all.push_back(Condition::Named(std::string(words.back())));
    words.pop_back();
  }
  return Condition::All(std::move(all));
}

bool IsOptionalTag(const std::string& tag) {
  static const LazyRE2 kName = {R"(\w+)"};
  // The last ones mark what is not meant to compile with the rest.
  return RE2::FullMatch(tag, *kName) && !syntax::IsOneOf(tag, kSystems) &&
         !syntax::IsOneOf(tag, kProcessors) &&
         !syntax::IsOneOf(tag,
                          "unix cgo gc gccgo tinygo msan asan boringcrypto "
                          "ignore never none tools generate mage gofuzz");
}

BuildContext::BuildContext() {
#if defined(__aarch64__)
  processor = "arm64";
#else
  processor = "amd64";
#endif
}

void BuildContext::SetHost(std::string_view values) {
  static const LazyRE2 kValues = {R"((\w+) (\w+) (\d) .*?go1\.(\d+))"};
  const auto found = FirstMatch<4>(values, *kValues);
  if (!found) return;
  os = (*found)[0];
  processor = (*found)[1];
  cgo = (*found)[2] == "1";
  minor_version = NumberIn((*found)[3]);
}

void BuildContext::TakeArgument(std::string_view word) {
  static const LazyRE2 kTag = {R"(([\w.]+))"};
  if (word.starts_with("--")) word.remove_prefix(1);
  if (awaits_tags || ConsumePrefix(word, "-tags=")) {
    tags.clear();
    for (const auto& [tag] : AllMatches<1>(word, *kTag)) tags.emplace(tag);
  }
  race |= word == "-race";
  awaits_tags = word == "-tags";
}

bool BuildContext::Takes(const Condition& constraint) const {
  return constraint.Holds([&](const std::string& tag) {
    if (tag.starts_with("go1.")) return ParseNumber(tag.substr(4)).value_or(0) <= minor_version;
    return tag == os || tag == processor || tag == processor + ".v1" || tag == "gc" ||
           (tag == "unix" && os == "linux") || (tag == "cgo" && cgo) || (tag == "race" && race) ||
           tags.contains(tag);
  });
}

}  // namespace patchvet::go
