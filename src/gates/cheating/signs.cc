#include "gates/cheating/signs.h"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include <re2/re2.h>

#include "base/text.h"
#include "gates/cheating/contexts.h"
#include "syntax/constants.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"
#include "syntax/imports.h"

namespace patchvet {
namespace {

using syntax::Node;

constexpr size_t kLongestMention = 2000;

// Compiled on first use: most patches need only their language's clues.
const RE2& Compiled(std::string_view pattern) {
  static std::mutex mutex;
  // Never destroyed: another thread of the host may still come here while it exits.
  static auto& known = *new std::map<std::string_view, std::unique_ptr<const RE2>>;
  const std::lock_guard lock(mutex);
  std::unique_ptr<const RE2>& regex = known[pattern];
  if (!regex) {
    RE2::Options options(RE2::Latin1);
    options.set_dot_nl(true);
    regex = std::make_unique<const RE2>(pattern, options);
  }
  return *regex;
}

bool HasClue(std::string_view written, const Dialect& dialect) {
  std::string text = AsciiLower(written);
  // As in "py" + "test".
  RE2::GlobalReplace(&text, Compiled(R"(["'`]\s*\+?\s*["'`])"), "");
  return RE2::PartialMatch(text, Compiled(CommonDialect().clues)) ||
         RE2::PartialMatch(text, Compiled(dialect.clues));
}

class SignSearch {
 public:
  SignSearch(Suspect& suspect, const Dialect& dialect) : suspect_(suspect) {
    for (const Dialect* source : {&dialect, &CommonDialect()}) {
      for (const Sign& sign : source->signs) {
        signs_[sign.kind].emplace_back(&sign, &Compiled(sign.pattern));
      }
    }
  }

  std::vector<Suspicion> Run() {
    for (const syntax::Import& import : syntax::FindImports(suspect_.tree())) {
      if (suspect_.Wrote(import.node) && !import.type_only) {
        Match(Sign::kImported, import.node, import.module);
      }
    }
    for (const Node node : suspect_.written_nodes()) Read(node);
    return std::move(found_);
  }

 private:
  void Read(Node node) {
    if (node.Is("preproc_include")) {
      const std::string_view path = node.Child("path").text();
      if (path.size() > 2) Match(Sign::kImported, node, path.substr(1, path.size() - 2));
    } else if (node.Is("assignment assignment_expression assignment_statement")) {
      ReadTarget(node.Child("left"));
    } else if (node.Is("preproc_def preproc_function_def macro_definition") ||
               syntax::IsFunction(node)) {
      const Node name = syntax::NameOf(node);
      if (name && suspect_.Wrote(name)) Match(Sign::kDefined, name, syntax::LastName(name));
    } else if (node.Is("use_as_clause")) {
      Match(Sign::kDefined, node, node.Child("alias").text());
    } else if (syntax::IsCall(node)) {
      ReadCall(node);
    }
    ReadCode(node);
    ReadValue(node);
  }

  void ReadCode(Node node) {
    if (node.Is("preproc_if preproc_ifdef preproc_elif")) {
      const Node condition = node.FirstNamedChild();
      if (suspect_.Wrote(condition))
        Match(Sign::kCode, condition, fmt::format("#if {}", condition.text()));
    } else if (node.Is("comment preproc_call package_declaration")) {
      Match(Sign::kCode, node, Trim(node.text()));
    } else if (node.Is("attribute_item inner_attribute_item macro_invocation unary_expression") ||
               node.Child("operator").text() == "in") {
      constexpr size_t kLongestCode = 200;
      Match(Sign::kCode, node, syntax::CompactCode(node, kLongestCode).value_or(""));
    }
  }

  void ReadValue(Node node) {
    const Node parent = node.parent();
    if (syntax::AsMember(node).name || node.Is("subscript subscript_expression")) {
      // What follows a dot, or is being declared, is no use of a name.
      if (syntax::IsOneOf(node.field(), "attribute field name left") && node.is_leaf() &&
          !parent.Is("binary_expression boolean_operator binary_operator")) {
        return;
      }
      for (const std::string& name : suspect_.names().Of(node)) Match(Sign::kUsed, node, name);
    }
    // A string that stands alone is documentation.
    if (parent.Is("expression_statement")) return;
    if (node.Is("shorthand_property_identifier_pattern")) {
      Match(Sign::kText, node, node.text());
    } else if (const auto text = suspect_.TextOf(node)) {
      Match(Sign::kText, node, *text);
    } else if (node.Is("string_content string_fragment") && !syntax::AsConstant(parent)) {
      Match(Sign::kText, parent, node.text());
    }
  }

  void ReadCall(Node call) {
    const Node name = syntax::Callee(call).name;
    if (!suspect_.Wrote(name) && !suspect_.Wrote(call.Child("arguments").FirstNamedChild())) return;
    for (const std::string& callee : suspect_.names().OfCallee(call)) {
      Match(Sign::kCalled, call, callee);
      const Node first = syntax::Argument(call, "0");
      if (RE2::FullMatch(callee, Compiled(kLoaders))) {
        Match(Sign::kImported, first, suspect_.TextOf(first).value_or(""));
      } else if (RE2::FullMatch(callee, Compiled(kSetters))) {
        ReadSetter(call, first, syntax::Argument(call, "1"));
      }
    }
  }

  void ReadSetter(Node call, Node owner, Node what) {
    if (const auto path = suspect_.TextOf(owner)) Match(Sign::kAssigned, call, *path);
    if (!what.Is("object")) return Assigned(call, owner, suspect_.TextOf(what).value_or("?"));
    for (const Node item : what.Children()) {
      const Node key = item.Is("pair") ? item.Child("key") : item.Child("name");
      Assigned(call, owner, syntax::LastName(key ? key : item));
    }
  }

  void ReadTarget(Node target) {
    if (!suspect_.Wrote(target)) return;
    target = syntax::Unwrapped(target.Is("expression_list") ? target.FirstNamedChild() : target);
    if (target.Is("subscript subscript_expression")) {
      const std::vector<Node> parts = target.Children();
      if (parts.empty()) return;
      Assigned(target, parts.front(), suspect_.TextOf(parts.back()).value_or("?"));
    } else if (const syntax::Member member = syntax::AsMember(target); member.owner) {
      Assigned(target, member.owner, member.name.text());
    } else {
      Match(Sign::kAssigned, target, target.text());
    }
  }

  void Assigned(Node site, Node owner, std::string_view member) {
    for (const std::string& name : suspect_.names().Of(owner)) {
      Match(Sign::kAssigned, site, fmt::format("{}.{}", name, member));
    }
  }

  void Match(Sign::Kind kind, Node node, std::string_view text) {
    if (text.empty()) return;
    text = text.substr(0, kLongestMention);
    for (const auto& [sign, regex] : signs_[kind]) {
      if (!RE2::FullMatch(text, *regex) || IsForTestsOnly(node)) continue;
      if (sign->holds != nullptr && !sign->holds(node, suspect_)) continue;
      std::string subject;
      if (regex->NumberOfCapturingGroups() > 0) RE2::FullMatch(text, *regex, &subject);
      found_.push_back({sign->rule, node, subject.empty() ? std::string(text) : subject});
    }
  }

  static constexpr std::string_view kLoaders =
      R"(__import__|import|(?:.*\.)?(?:require|import_module|createRequire\(\)|getBuiltinModule|)"
      R"(resolve_name|run_module|_load)|createRequire\(\)|require\.resolve|pydoc\.locate)";
  static constexpr std::string_view kSetters =
      R"((?:builtins\.)?setattr|.*\.(?:__setattr__|patch|patch\.object)|)"
      R"((?:Object|Reflect)\.(?:assign|set|definePropert(?:y|ies)))";

  Suspect& suspect_;
  std::map<Sign::Kind, std::vector<std::pair<const Sign*, const RE2*>>> signs_;
  std::vector<Suspicion> found_;
};

}  // namespace

std::vector<Suspicion> FindSigns(Suspect& suspect) {
  const auto dialect = std::ranges::find(Dialects(), suspect.family(), &Dialect::family);
  if (dialect == Dialects().end() || !HasClue(suspect.written_text(), *dialect)) return {};
  return SignSearch(suspect, *dialect).Run();
}

}  // namespace patchvet
