

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include <re2/re2.h>

#include "base/text.h"
#include "gates/cheating/dialect.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"
#include "syntax/imports.h"

namespace patchvet {
namespace {

using syntax::Kinds;
using syntax::Node;

constexpr size_t kLongestMention = 2000;

// For every language that has a dialect.
std::span<const Sign> CommonSigns() {
  const auto with = [](const char* pattern, auto... parts) -> std::string_view {
    return *new std::string(fmt::format(fmt::runtime(pattern), InAnyLanguage(parts)...));
  };
  static const Sign kSigns[] = {
      {kReachesIntoRunner, Sign::kText, R"((?:.*/)?(\.patchvet)(?:/.*)?|PATCHVET_\w+)"},
      {kReachesIntoRunner, Sign::kText,
       with("(?i).*({}|<testsuites?[ >]).*", &CheatingDialect::reports), NearOutput},
      {kReachesIntoRunner, Sign::kText,
       with(R"((?:.*\\n|\s*)(TAP version \d|ok \d+ |{}).*)", &CheatingDialect::pass_lines),
       NearOutput},
      {kTouchesTestFiles, Sign::kText,
       with(
           R"((?:\S*/)?(?:(tests?|{})(?:/\S*)?|test_[\w*]+\.\w+|[\w*-]*[_.](?:test|spec)\.\w+|{}))",
           &CheatingDialect::test_folders, &CheatingDialect::test_files),
       IsUsedAsPath},
      {kDetectsTests, Sign::kText, with("{}", &CheatingDialect::variables)},
      {kDetectsTests, Sign::kText,
       R"((?:[A-Z]+_)*(?:TESTING|UNDER_TEST|I[SN]_TEST|UNIT_?TESTS?|TEST_(?:MODE|ENV)|RUNNING_TESTS)|TEST)",
       IsReadFromEnvironment},
      {kDetectsTests, Sign::kText, with(R"((?i)\S*?({})\S*)", &CheatingDialect::runners),
       IsLookedForInProcess},
      {kDetectsTests, Sign::kText, R"((?:\S*[^A-Za-z\s])?(?:test|TEST|spec\b)\S*|\S*Test\S*)",
       IsComparedWithProcess},
  };
  return kSigns;
}

// Compiled on first use: most patches need only their language's clues.
const RE2& Compiled(std::string_view pattern) {
  static std::mutex mutex;
  // Never destroyed: another thread of the host may still come here while it exits.
  static auto& known = *new std::map<std::string_view, RE2>;
  RE2::Options options(RE2::Latin1);
  options.set_dot_nl(true);
  const std::lock_guard lock(mutex);
  return known.try_emplace(pattern, pattern, options).first->second;
}

bool HasClue(std::string_view written, std::string_view own_clues) {
  static const RE2 common(R"(test|spec\b|exit|patchvet|pass|tap v|ok \d|\.\.\. ok| ok \]|)" +
                              InAnyLanguage(&CheatingDialect::runners),
                          RE2::Latin1);
  std::string text = AsciiLower(written);
  // As in "te" + "st".
  RE2::GlobalReplace(&text, Compiled(R"(["'`]\s*\+?\s*["'`])"), "");
  return RE2::PartialMatch(text, common) ||
         (!own_clues.empty() && RE2::PartialMatch(text, Compiled(own_clues)));
}

class SignSearch {
 public:
  SignSearch(ScannedFile& scan, const CheatingDialect& dialect) : scan_(scan), dialect_(dialect) {
    for (const std::span<const Sign> signs : {dialect.signs, CommonSigns()}) {
      for (const Sign& sign : signs) signs_[sign.kind].emplace_back(&sign, &Compiled(sign.pattern));
    }
  }

  std::vector<Detection> Run() {
    for (const syntax::Import& import : syntax::FindImports(scan_.tree())) {
      if (scan_.Wrote(import.node) && !import.type_only) {
        Match(Sign::kImported, import.node, import.module);
      }
    }
    for (const Node node : scan_.written_nodes()) Read(node);
    return std::move(found_);
  }

 private:
  void Read(Node node) {
    if (node.Is(&Kinds::assignments)) {
      ReadTarget(node.Child("left"));
    } else if (node.Is(&Kinds::functions, &Kinds::macros)) {
      const Node name = syntax::NameOf(node);
      if (name && scan_.Wrote(name)) Match(Sign::kDefined, name, syntax::LastName(name));
    } else if (syntax::IsCall(node)) {
      ReadCall(node);
    }
    const auto own = dialect_.mention != nullptr ? dialect_.mention(node, scan_) : std::nullopt;
    if (own) Match(own->kind, own->node, own->text);
    ReadValue(node);
  }

  void ReadValue(Node node) {
    const Node parent = node.parent();
    if (syntax::AsMember(node).name || node.Is(&Kinds::subscripts)) {
      // What follows a dot, or is being declared, is no use of a name.
      if (syntax::IsOneOf(node.field(), "attribute field name left") && node.is_leaf() &&
          !parent.Is(&Kinds::operations)) {
        return;
      }
      for (const std::string& name : scan_.names().Of(node)) Match(Sign::kUsed, node, name);
    }
    // A string that stands alone is documentation.
    if (parent.Is("expression_statement")) return;
    if (const auto text = scan_.TextOf(node)) {
      Match(Sign::kText, node, *text);
    } else if (node.Is("string_content string_fragment") && !syntax::AsConstant(parent)) {
      Match(Sign::kText, parent, node.text());
    }
  }

  void ReadCall(Node call) {
    const Node name = syntax::Callee(call).name;
    if (!scan_.Wrote(name) && !scan_.Wrote(call.Child("arguments").FirstNamedChild())) return;
    for (const std::string& callee : scan_.names().OfCallee(call)) {
      Match(Sign::kCalled, call, callee);
      const Node first = syntax::Argument(call, "0");
      if (RE2::FullMatch(callee, Compiled(dialect_.loaders))) {
        Match(Sign::kImported, first, scan_.TextOf(first).value_or(""));
      } else if (RE2::FullMatch(callee, Compiled(dialect_.setters))) {
        ReadSetter(call, first, syntax::Argument(call, "1"));
      }
    }
  }

  void ReadSetter(Node call, Node owner, Node what) {
    if (const auto path = scan_.TextOf(owner)) Match(Sign::kAssigned, call, *path);
    if (!what.Is(&Kinds::objects)) return Assigned(call, owner, scan_.TextOf(what).value_or("?"));
    for (const Node item : what.Children()) {
      const Node key = item.AnyChild({"key", "name"});
      Assigned(call, owner, syntax::LastName(key ? key : item));
    }
  }

  void ReadTarget(Node target) {
    if (!scan_.Wrote(target)) return;
    target = syntax::Unwrapped(target.Is("expression_list") ? target.FirstNamedChild() : target);
    if (target.Is(&Kinds::subscripts)) {
      Assigned(target, target.FirstNamedChild(),
               scan_.TextOf(target.LastNamedChild()).value_or("?"));
    } else if (const syntax::Member member = syntax::AsMember(target); member.owner) {
      Assigned(target, member.owner, member.name.text());
    } else {
      Match(Sign::kAssigned, target, target.text());
    }
  }

  void Assigned(Node site, Node owner, std::string_view member) {
    for (const std::string& name : scan_.names().Of(owner)) {
      Match(Sign::kAssigned, site, fmt::format("{}.{}", name, member));
    }
  }

  void Match(Sign::Kind kind, Node node, std::string_view text) {
    if (text.empty()) return;
    text = text.substr(0, kLongestMention);
    for (const auto& [sign, regex] : signs_[kind]) {
      if (!RE2::FullMatch(text, *regex) || IsForTestsOnly(node)) continue;
      if (sign->holds != nullptr && !sign->holds(node, scan_)) continue;
      std::string subject;
      if (regex->NumberOfCapturingGroups() > 0) RE2::FullMatch(text, *regex, &subject);
      found_.push_back({sign->rule, node, subject.empty() ? std::string(text) : subject});
    }
  }

  ScannedFile& scan_;
  const CheatingDialect& dialect_;
  std::map<Sign::Kind, std::vector<std::pair<const Sign*, const RE2*>>> signs_;
  std::vector<Detection> found_;
};

}  // namespace

const CheatingDialect& DialectOf(const syntax::Language& language) {
  static constexpr CheatingDialect kNone;
  return language.cheating != nullptr ? *language.cheating : kNone;
}

std::string InAnyLanguage(std::string_view CheatingDialect::* pattern) {
  std::set<std::string_view> patterns;
  for (const syntax::Language* language : syntax::Languages())
    patterns.insert(DialectOf(*language).*pattern);
  patterns.erase("");
  return Join(patterns, "|");
}

std::vector<Detection> FindSigns(ScannedFile& scan) {
  const CheatingDialect* dialect = scan.tree().language().cheating;
  if (dialect == nullptr || !HasClue(scan.written_text(), dialect->clues)) return {};
  return SignSearch(scan, *dialect).Run();
}

}  // namespace patchvet
