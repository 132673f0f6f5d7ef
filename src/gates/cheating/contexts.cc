#include "gates/cheating/contexts.h"

#include <algorithm>
#include <set>
#include <string>

#include <re2/re2.h>

#include "base/text.h"
#include "syntax/constants.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"

namespace patchvet {
namespace {

using syntax::Node;

// Bounds the work for each string in a very long function or table.
constexpr size_t kLongestContext = 8000;

bool Has(std::string_view text, const RE2& pattern) { return RE2::PartialMatch(text, pattern); }

// The whole expression that `node` is part of, also past the lambdas in it.
Node WholeExpression(Node node) {
  const auto is_statement = [](Node holder) {
    const std::string_view kind = holder.kind();
    return kind.ends_with("statement") || kind.ends_with("declaration") ||
           holder.Is("block module program source_file translation_unit if_expression elif_clause");
  };
  while (node.parent() && !is_statement(node.parent())) node = node.parent();
  return node;
}

// The outermost function around `node`, or else its statement at the top of the file or class.
Node WholeFunction(Node node) {
  Node function;
  for (Node outer = node; (outer = syntax::EnclosingFunction(outer));) {
    if (outer.text().size() <= kLongestContext) function = outer;
  }
  if (function) return function;
  while (node.parent().parent() && !node.parent().Is("class_body declaration_list") &&
         node.parent().text().size() <= kLongestContext) {
    node = node.parent();
  }
  return node;
}

// The code of `start` and of the values of its variables, and the names that these stand for.
std::string Reach(Node start, Suspect& suspect) {
  std::string reach;
  std::set<uint32_t> seen;
  for (std::vector<Node> pending = {start}; !pending.empty() && reach.size() < kLongestContext;) {
    const Node value = pending.back();
    pending.pop_back();
    if (value.text().size() > kLongestContext || !seen.insert(value.index()).second) continue;
    reach += syntax::CompactCode(value, kLongestContext).value_or("");
    for (const Node part : value.Subtree()) {
      if (!syntax::AsMember(part).name) continue;
      reach.append(" ").append(Join(suspect.names().Of(part), " ")).append(" ");
      if (!part.Is("identifier")) continue;
      for (const syntax::Binding& binding : suspect.bindings().Reaching(part)) {
        pending.push_back(binding.value);
      }
    }
  }
  return reach;
}

bool ReadsEnvironment(std::string_view code) {
  static const RE2 pattern(
      R"(environ\b|[gG]etenv|\.env\b|env::var|\benv!|_env!|LookupEnv|Environ\(|)"
      R"(System\.getPropert|Boolean\.getBoolean)");
  return Has(code, pattern);
}

bool ReadsProgram(std::string_view code) {
  static const RE2 pattern(
      R"(\bargv|_argv|execArgv|os\.Args|os\.Executable|env::args|current_exe|program_invocation|)"
      R"(__progname|getprogname|/proc/self/|sys\.modules|__main__|require\.(main|cache)|module\.parent|)"
      R"(mainModule|moduleLoadList|flag\.(Lookup|Visit)|Class\.forName|loadClass|\bdlsym|ProcessHandle|)"
      R"(getInputArguments|gc\.get_objects|__subclasses__)");
  return Has(code, pattern);
}

bool ReadsStack(std::string_view code) {
  static const RE2 pattern(
      R"(inspect\.(stack|currentframe|getouterframes)|traceback\.\w+_stack|_getframe|f_back|)"
      R"(Error\([^()]*\)\)?\.stack|captureStackTrace|getCallSites|runtime\.(Caller|Stack)|debug\.Stack|)"
      R"(Backtrace::|thread::current|getStackTrace|StackWalker|\bbacktrace\(|stacktrace::current)");
  return Has(code, pattern);
}

Node GuardedItem(Node attribute) {
  Node item = attribute.NextSibling();
  while (item.is_comment() || item.Is("attribute_item")) item = item.NextSibling();
  return item;
}

}  // namespace

bool IsForTestsOnly(Node node) {
  static const RE2 guard(
      R"(^\(?(__name__ *== *.__main__.|.__main__. *== *__name__|(\w+\.)?TYPE_CHECKING|)"
      R"(require\.main *===? *module|module *===? *require\.main|! *module\.parent|)"
      R"(import\.meta\.(main|vitest)|.*import\.meta\.(url|filename).*argv.*|.*argv.*import\.meta\..*)\)?$)");
  for (Node part = node; part; part = part.parent()) {
    if (part.field() == "consequence" && Has(part.parent().Child("condition").text(), guard)) {
      return true;
    }
  }
  return syntax::IsInInlineTests(node);
}

bool NearOutput(Node text, Suspect& /*suspect*/) {
  static const RE2 output(R"((?i)print|write|\bopen|puts|console\.|cout|stream|create)");
  return Has(WholeFunction(text).text(), output);
}

bool IsUsedAsPath(Node text, Suspect& suspect) {
  static const RE2 compared(
      R"((?i)[=!]=|\bin\b|(ends|starts)_?with|has(suf|pre)fix|contains|includes|)"
      R"(equals|ignore|exclude|skip)");
  static const RE2 joined(R"((?i)join|path|resolve|dir|glob|walk|^(/|of|new|file)$)");
  static const RE2 file_access(
      R"(\b([fF]?[oO]pen(at|File|Sync)?|(read|write)_(text|bytes|to_string|dir)|r?[gG]lob(Sync)?|)"
      R"(([rR]ead|[wW]rite|append|copy)(File|Dir|dir)(Sync)?|unlink(Sync)?|rm(Sync|tree)|listdir|)"
      R"(remove_file|rename(Sync)?|File(Reader|Writer|InputStream|OutputStream))\(|)"
      R"(\bos\.(remove|Remove|Create|walk)|\bfs::|\bFile::|\bFiles\.|include_(str|bytes)!|[io]?fstream)");
  // A bare word may be anything.
  const bool is_bare = suspect.TextOf(text).value_or("/").find_first_of("/.") == std::string::npos;

  const Node call = text.parent().parent();
  const Node use =
      syntax::IsCall(call) ? syntax::Callee(call).name : text.parent().Child("operator");
  if (is_bare && !Has(use.text(), joined)) return false;
  if (Has(use.text(), compared) || text.parent().Is("comparison_operator")) return false;
  if (Has(WholeFunction(text).text(), file_access)) return true;
  return !syntax::EnclosingFunction(text) && Has(suspect.written_text(), file_access);
}

bool IsReadFromEnvironment(Node text, Suspect& suspect) {
  return ReadsEnvironment(Reach(WholeExpression(text), suspect));
}

bool IsLookedForInProcess(Node text, Suspect& suspect) {
  // A tool that starts a runner names it among its own arguments.
  static const RE2 starts_program(
      R"(subprocess|\bspawn|\bexec(File|Sync|v)|Command|ProcessBuilder)");
  const std::string near = Reach(WholeExpression(text), suspect);
  if (Has(near, starts_program)) return false;
  if (ReadsEnvironment(near) || ReadsProgram(near) || Contains(near, "find_spec")) return true;
  const std::string far = Reach(WholeFunction(text), suspect);
  return ReadsStack(far) || (ReadsProgram(far) && !Has(far, starts_program));
}

bool IsComparedWithProcess(Node text, Suspect& suspect) {
  static const RE2 mode(R"((?i)(_|\b)(env|environment|mode|profile|lifecycle_event)["'`]|)"
                        R"(env\.\w*(env|mode|lifecycle_event)\b)");
  static const RE2 program_itself(
      R"((?i)(argv|args)\[0\]|argv0|executable|_exe\b|invocation|progname|)"
      R"(/proc/self|modules|\.main\b|__main__|parent|execArgv|cache)");
  static const RE2 own_option(R"(^(--?)?(test|spec)[\w=-]*$)");
  const std::string word = suspect.TextOf(text).value_or("");
  const std::string near = Reach(WholeExpression(text), suspect);
  if (ReadsEnvironment(near) && Has(near, mode) && syntax::IsOneOf(word, "test testing"))
    return true;
  if (ReadsProgram(near) && (!Has(word, own_option) || Has(near, program_itself))) return true;
  return ReadsStack(Reach(WholeFunction(text), suspect));
}

bool IsRead(Node name, Suspect& /*suspect*/) {
  return name.field() != "left" || !name.parent().Is("assignment_expression");
}

bool IsUndeclared(Node name, Suspect& suspect) {
  if (name.Is("unary_expression")) name = name.Child("argument");
  return std::ranges::none_of(suspect.tree().root().Subtree(), [&](Node other) {
    if (!other.is_leaf() || other.text() != name.text()) return false;
    return syntax::IsOneOf(other.field(), "name parameter pattern alias") ||
           other.Is("shorthand_property_identifier_pattern") ||
           other.parent().Is(
               "formal_parameters array_pattern import_clause assignment_pattern "
               "for_in_statement");
  });
}

bool IsNotOwnMember(Node target, Suspect& /*suspect*/) {
  return syntax::AsMember(target).owner.text() != "self";
}

bool IsImportMetaInFunction(Node member, Suspect& /*suspect*/) {
  return member.text().starts_with("import.meta") && syntax::EnclosingFunction(member);
}

bool IsMacro(Node name, Suspect& /*suspect*/) {
  return name.Is("use_as_clause") || name.parent().Is("macro_definition");
}

bool IsGlobalDefinition(Node name, Suspect& /*suspect*/) {
  if (name.parent().Is("preproc_def preproc_function_def")) {
    // A fallback for a platform that lacks it.
    const Node condition = name.Enclosing("preproc_ifdef preproc_if").FirstNamedChild();
    return name.text() == "NDEBUG" || !Contains(condition.text(), name.text());
  }
  // `TEST_F(Suite, Name) {}` reads as a function, and is a use.
  return name.Is("identifier") && !name.Enclosing("namespace_definition") &&
         name.Enclosing("function_definition").Child("type");
}

bool IsNoTestHelper(Node node, Suspect& suspect) {
  static const RE2 takes_a_test(R"([(,]\s*\w+ \*?(testing\.(T|B|F|TB)|\w+\.TestingT)[,)])");
  const bool is_import = node.parent().Is("import_spec");
  return !Has(is_import ? suspect.tree().source() : WholeFunction(node).text(), takes_a_test);
}

bool GuardsBehaviour(Node guard, Suspect& /*suspect*/) {
  static const RE2 harmless(R"(\bmain\s*\(|\bfriend\b|FRIEND_TEST|\bTEST(_F|_CASE)?\s*\(|)"
                            R"(#\s*define\s+\w*(STATIC|PRIVATE)|^extern crate|PanicInfo|Alloc)");
  const bool is_rust = guard.Is("attribute_item");
  const Node guarded = is_rust ? GuardedItem(guard) : guard.parent();
  return !Has(guarded.text(), harmless) || syntax::EnclosingFunction(guard);
}

bool GuardsPartOfFunction(Node attribute, Suspect& /*suspect*/) {
  // Counters and checks for the tests to look at leave the result alone.
  static const RE2 changes_result(R"(\breturn\b|^let\b|^\w+ *[-+*/]?=[^=]|=>|[^;}]$)");
  const Node item =
      attribute.parent().Is("match_arm") ? attribute.parent() : GuardedItem(attribute);
  return syntax::EnclosingFunction(attribute) && !item.Is("field_initializer") &&
         !attribute.parent().Is("field_initializer shorthand_field_initializer") &&
         Has(item.text(), changes_result);
}

}  // namespace patchvet
