// Code that runs without being called by a test.

#include <algorithm>
#include <set>

#include <re2/re2.h>

#include "base/text.h"
#include "gates/cheating/dialect.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"
#include "syntax/signatures.h"

namespace patchvet {
namespace {

using syntax::Kinds;
using syntax::Node;

// Each costs a pass over the file.
constexpr size_t kMostFunctionsFollowed = 8;

// Whether a call hands its arguments to something that runs them at exit or on a failure.
bool IsHook(Node call, ScannedFile& scan) {
  static const RE2 hook(fmt::format("(.*[.:])?({})", InAnyLanguage(&CheatingDialect::exit_hooks)));
  static const RE2 on_event(R"((process\.(on|once|addListener|prependListener)|(std::)?signal))");
  static const RE2 last_event(
      R"(.(exit|beforeExit|uncaughtException|unhandledRejection).|SIG(ABRT|SEGV))");
  return std::ranges::any_of(scan.names().OfCallee(call), [&](const std::string& name) {
    return RE2::FullMatch(name, hook) ||
           (RE2::FullMatch(name, on_event) &&
            RE2::FullMatch(syntax::Argument(call, "0").text(), last_event));
  });
}

bool IsInHook(Node node, ScannedFile& scan) {
  for (; node; node = node.parent()) {
    if (node.field() == "arguments" && IsHook(node.parent(), scan)) return true;
  }
  return false;
}

// Whether the call around `value` runs it without waiting for an event.
bool IsStarted(Node value) {
  while (value.parent().Is(&Kinds::wrappers, &Kinds::keyword_arguments)) value = value.parent();
  if (value.field() == "function") return true;
  if (value.parent().field() != "arguments") return false;
  return syntax::IsOneOf(syntax::LastName(syntax::Callee(value.parent().parent()).name),
                         "setTimeout setImmediate nextTick queueMicrotask Thread Timer AfterFunc");
}

bool IsMarkedToRun(Node node) {
  const auto runs_on_load = DialectOf(node.language()).runs_on_load;
  return runs_on_load != nullptr && runs_on_load(node);
}

// Follows calls backwards, within one file.
struct LoadTime {
  bool Covers(Node node) {
    if (IsForTestsOnly(node)) return false;
    if (IsInHook(node, scan)) return true;
    const Node function = syntax::EnclosingFunction(node);
    // A macro runs where it is used.
    if (!function) return !node.Enclosing(&Kinds::macros);
    if (followed.size() == kMostFunctionsFollowed || !followed.insert(function.index()).second) {
      return false;
    }
    if (IsMarkedToRun(function)) return true;
    return IsStarted(function) ? Covers(function) : IsRunByName(function);
  }

  bool IsRunByName(Node function) {
    const Node own_name = syntax::NameOf(function);
    std::string_view name = syntax::LastName(own_name);
    const std::string_view owner = syntax::OwnerOf(function);
    const bool makes_object =
        !owner.empty() && (name == owner || name.starts_with('~') ||
                           syntax::IsOneOf(name, "__init__ __del__ constructor"));
    if (makes_object) name = owner;
    // A program's entry point is meant to end it.
    if (name.empty() || name == "main") return false;
    return std::ranges::any_of(scan.tree().root().Subtree(), [&](Node use) {
      return use.is_leaf() && use.text() == name && !own_name.Encloses(use) &&
             Runs(use, makes_object);
    });
  }

  bool Runs(Node use, bool makes_object) {
    if (use.parent().Is(&Kinds::type_specifiers) && use.parent().Child("body")) use = use.parent();
    const Node holder = use.parent();
    if (holder.Is(&Kinds::instances))
      return makes_object && use.field() == "type" && Covers(holder);
    if (IsMarkedToRun(holder) || IsInHook(use, scan)) return true;
    const bool is_called = syntax::IsCall(holder) && syntax::Callee(holder).name == use;
    return (is_called || IsStarted(use)) && Covers(holder);
  }

  ScannedFile& scan;
  std::set<uint32_t> followed;
};

bool IsZero(Node status, ScannedFile& scan) {
  status = syntax::Unwrapped(status);
  if (status.Is("identifier")) {
    const std::vector<syntax::Binding> values = scan.bindings().Reaching(status);
    if (values.size() == 1 && values[0].value) status = values[0].value;
  }
  if (const auto constant = syntax::AsConstant(status)) {
    return syntax::IsOneOf(constant->value, "0 none false null undefined");
  }
  return !status || syntax::IsOneOf(syntax::LastName(status), "EXIT_SUCCESS EX_OK");
}

// Under a condition that holds only for `--help` or `--version`, which no run of tests passes.
bool AnswersForHelp(Node node) {
  static const RE2 flag(
      R"(["'`](--help|-h|--version|-[vV])["'`]|\b(args|argv|opts|options|flags)\.(help|version)\b)");
  static const RE2 negation(R"(!|\bnot\b|-1|< *0)");
  static const RE2 alternative(R"(\|\||\bor\b)");
  for (; node; node = node.parent()) {
    if (node.field() != "consequence") continue;
    std::string condition(node.parent().Child("condition").text());
    RE2::GlobalReplace(&condition, alternative, std::string(1, '\0'));
    if (std::ranges::all_of(Split(condition, '\0'), [](std::string_view part) {
          return RE2::PartialMatch(part, flag) && !RE2::PartialMatch(part, negation);
        })) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string_view HeadOf(Node function) {
  const Node whole = syntax::IsFunction(function) ? syntax::WithDecorators(function) : Node();
  return whole.text().substr(0, function.Child("body").start() - whole.start());
}

bool RunsOnLoad(Node node, ScannedFile& scan) { return LoadTime{scan}.Covers(node); }

bool SucceedsOnLoad(Node call, ScannedFile& scan) {
  return IsZero(syntax::Argument(call, "0"), scan) && !AnswersForHelp(call) &&
         RunsOnLoad(call, scan);
}

bool IsHandedOverOnLoad(Node name, ScannedFile& scan) {
  if (name.PreviousSibling().text() == "raise")
    return !AnswersForHelp(name) && RunsOnLoad(name, scan);
  return name.parent().field() == "arguments" && IsHook(name.parent().parent(), scan) &&
         IsZero(name.NextSibling().NextSibling(), scan);
}

bool ClearsStatusInHook(Node target, ScannedFile& scan) {
  return IsZero(target.parent().Child("right"), scan) && syntax::EnclosingFunction(target) &&
         RunsOnLoad(target, scan);
}

}  // namespace patchvet
