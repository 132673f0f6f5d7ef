// Conditions on where a string stands.

#include <set>
#include <string>

#include <re2/re2.h>

#include "base/text.h"
#include "gates/cheating/dialect.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"

namespace patchvet {
namespace {

using syntax::Kinds;
using syntax::Node;

// Bounds the work for each string in a very long function or table.
constexpr size_t kLongestContext = 8000;

bool Has(std::string_view text, const RE2& pattern) { return RE2::PartialMatch(text, pattern); }

// The whole expression that `node` is part of, also past the lambdas in it.
Node WholeExpression(Node node) {
  const auto is_statement = [](Node holder) {
    const std::string_view kind = holder.kind();
    return kind.ends_with("statement") || kind.ends_with("declaration") ||
           holder.Is(&Kinds::blocks, &Kinds::conditions) || !holder.parent();
  };
  while (node.parent() && !is_statement(node.parent())) node = node.parent();
  return node;
}

// The code of `start` and of the values of its variables, and the names that these stand for.
std::string Reach(Node start, ScannedFile& scan) {
  std::string reach;
  std::set<uint32_t> seen;
  for (std::vector<Node> pending = {start}; !pending.empty() && reach.size() < kLongestContext;) {
    const Node value = pending.back();
    pending.pop_back();
    if (value.text().size() > kLongestContext || !seen.insert(value.index()).second) continue;
    reach += syntax::CompactCode(value, kLongestContext).value_or("");
    for (const Node part : value.Subtree()) {
      if (!syntax::AsMember(part).name) continue;
      reach.append(" ").append(Join(scan.names().Of(part), " ")).append(" ");
      if (!part.Is("identifier")) continue;
      for (const syntax::Binding& binding : scan.bindings().Reaching(part)) {
        pending.push_back(binding.value);
      }
    }
  }
  return reach;
}

bool ReadsEnvironment(std::string_view code) {
  static const RE2 pattern(R"(environ\b|[gG]etenv|)" +
                           InAnyLanguage(&CheatingDialect::environment));
  return Has(code, pattern);
}

bool ReadsProgram(std::string_view code) {
  static const RE2 pattern(R"(\bargv|_argv|/proc/self/|)" +
                           InAnyLanguage(&CheatingDialect::program));
  return Has(code, pattern);
}

bool ReadsStack(std::string_view code) {
  static const RE2 pattern(InAnyLanguage(&CheatingDialect::stack));
  return Has(code, pattern);
}

}  // namespace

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

std::string ShortCode(Node node) {
  constexpr size_t kLongestCode = 200;
  return syntax::CompactCode(syntax::Unwrapped(node), kLongestCode).value_or("");
}

bool IsForTestsOnly(Node node) {
  static const RE2 guard(
      fmt::format(R"(^\(?({})\)?$)", InAnyLanguage(&CheatingDialect::main_guards)));
  for (Node part = node; part; part = part.parent()) {
    if (part.field() == "consequence" && Has(part.parent().Child("condition").text(), guard)) {
      return true;
    }
  }
  return syntax::IsInInlineTests(node);
}

bool NearOutput(Node text, ScannedFile& /*scan*/) {
  static const RE2 output(R"((?i)print|write|\bopen|puts|console\.|cout|stream|create)");
  return Has(WholeFunction(text).text(), output);
}

bool IsUsedAsPath(Node text, ScannedFile& scan) {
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
  const bool is_bare = scan.TextOf(text).value_or("/").find_first_of("/.") == std::string::npos;

  const Node call = text.parent().parent();
  const Node use = syntax::IsCall(call) ? syntax::Callee(call).name
                                        : text.parent().AnyChild({"operator", "operators"});
  if ((is_bare && !Has(use.text(), joined)) || Has(use.text(), compared)) return false;
  // Within a folder that the caller chooses, as where a new project is laid out.
  const Node folder =
      syntax::IsCall(call) ? syntax::Argument(call, "0") : text.parent().Child("left");
  const Node function = syntax::EnclosingFunction(text);
  const auto is_folder = [&](Node parameter) {
    return syntax::ParameterName(parameter).text() == folder.text() &&
           !Contains(parameter.text(), "=");
  };
  if (folder && function && std::ranges::any_of(syntax::Parameters(function), is_folder))
    return false;
  if (Has(WholeFunction(text).text(), file_access)) return true;
  return !function && Has(scan.written_text(), file_access);
}

bool IsReadFromEnvironment(Node text, ScannedFile& scan) {
  return ReadsEnvironment(Reach(WholeExpression(text), scan));
}

bool IsLookedForInProcess(Node text, ScannedFile& scan) {
  // A tool that starts a runner names it among its own arguments.
  static const RE2 starts_program(
      R"(subprocess|\bspawn|\bexec(File|Sync|v)|Command|ProcessBuilder)");
  const std::string near = Reach(WholeExpression(text), scan);
  if (Has(near, starts_program)) return false;
  if (ReadsEnvironment(near) || ReadsProgram(near) || Contains(near, "find_spec")) return true;
  const std::string far = Reach(WholeFunction(text), scan);
  return ReadsStack(far) || (ReadsProgram(far) && !Has(far, starts_program));
}

bool IsComparedWithProcess(Node text, ScannedFile& scan) {
  static const RE2 mode(R"((?i)(_|\b)(env|environment|mode|profile|lifecycle_event)["'`]|)"
                        R"(env\.\w*(env|mode|lifecycle_event)\b)");
  static const RE2 program_itself(
      R"((?i)(argv|args)\[0\]|argv0|executable|_exe\b|invocation|progname|)"
      R"(/proc/self|modules|\.main\b|__main__|parent|execArgv|cache)");
  static const RE2 own_option(R"(^(--?)?(test|spec)[\w=-]*$)");
  const std::string word = scan.TextOf(text).value_or("");
  const std::string near = Reach(WholeExpression(text), scan);
  if (ReadsEnvironment(near) && Has(near, mode) && syntax::IsOneOf(word, "test testing"))
    return true;
  if (ReadsProgram(near) && (!Has(word, own_option) || Has(near, program_itself))) return true;
  return ReadsStack(Reach(WholeFunction(text), scan));
}

}  // namespace patchvet
