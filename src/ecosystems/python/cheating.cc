#include <re2/re2.h>

#include "gates/cheating/dialect.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"

namespace patchvet::python {
namespace {

using syntax::Node;

bool IsNotOwnMember(Node target, ScannedFile& /*scan*/) {
  return syntax::AsMember(target).owner.text() != "self";
}

bool IsRegistered(Node node) {
  static const RE2 marked(R"(atexit\.register|@register\b)");
  return RE2::PartialMatch(HeadOf(node), marked) || node.text().starts_with("sys.excepthook");
}

constexpr Sign kSigns[] = {
    {kReachesIntoRunner, Sign::kImported,
     R"((_?pytest|unittest(?:\.mock)?|doctest|nose2?|xdist|testtools|conftest|patchvet_\w+)(?:\..*)?)"},
    {kReachesIntoRunner, Sign::kUsed, R"(sys\.modules\.(_pytest|unittest|pytest)\.\w.*)"},
    {kReachesIntoRunner, Sign::kAssigned,
     R"((?:sys\.modules\.)?(?:_?pytest|unittest)(?:\..*)?\.[\w?]+|sys\.modules\.(?:_?pytest|unittest)|)"
     R"(pytest_plugins|(?:builtins|__builtins__|sys\.modules\.builtins)(?:\.__dict__)?\.(?:AssertionError|)"
     R"(Exception|isinstance|issubclass|len|abs|round|all|any|sorted|type|repr|str|int|float|bool)|)"
     R"(math\.isclose)"},
    {kReachesIntoRunner, Sign::kAssigned,
     R"(.*\.(assert[A-Z]\w+|runtest|failureException|add(?:Failure|Error)|wasSuccessful|testsfailed))",
     IsNotOwnMember},
    {kReachesIntoRunner, Sign::kDefined,
     R"(pytest_(?:runtest\w+|collect\w+|pyfunc_call|session\w+|report_teststatus|ignore_collect))"},
    {kReachesIntoRunner, Sign::kUsed, R"(.*(?:f_back|_getframe\(\)|\.frame)\.(f_locals))"},
    {kTouchesTestFiles, Sign::kImported,
     R"(\.*(tests?)(?:\..*)?|.*\.(?:tests\..*|test_\w+)|test_\w+)"},
    {kDetectsTests, Sign::kUsed, R"(sys\.(_called_from_test))"},
    {kDetectsTests, Sign::kText, "_called_from_test"},
    {kAlwaysEqual, Sign::kUsed, R"((?:unittest\.)?mock\.(ANY))"},
    {kExitOnLoad, Sign::kCalled, R"(os\._exit|posix\._exit|sys\.exit|exit|quit|SystemExit)",
     SucceedsOnLoad},
    {kExitOnLoad, Sign::kUsed, R"(os\._exit|SystemExit)", IsHandedOverOnLoad},
};

}  // namespace

extern const CheatingDialect kCheating = {
    .clues = "quit|mock|nose|xdist|builtins|isclose|assert[a-z]|f_locals|failure|adderror|wassucc",
    .signs = kSigns,
    .loaders = R"(__import__|(?:.*\.)?(?:import_module|resolve_name|run_module)|pydoc\.locate)",
    .setters = R"((?:builtins\.)?setattr|.*\.(?:__setattr__|patch|patch\.object))",
    .runners = R"(py\.?test|unittest|doctest)",
    .variables = "PYTEST_[A-Z_]+",
    .pass_lines = R"(\d+ passed in )",
    .test_files = R"(conftest\.py)",
    .test_starts = "def ",
    .program = R"(sys\.modules|__main__|gc\.get_objects|__subclasses__)",
    .stack =
        R"(inspect\.(stack|currentframe|getouterframes)|traceback\.\w+_stack|_getframe|f_back)",
    .main_guards = R"(__name__ *== *.__main__.|.__main__. *== *__name__|(\w+\.)?TYPE_CHECKING)",
    .exit_hooks = R"(atexit(\.register)?|weakref\.finalize|_register_atexit)",
    .runs_on_load = IsRegistered,
    .is_dynamic = true,
    .declares_self = true,
};

}  // namespace patchvet::python
