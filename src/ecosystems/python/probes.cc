#include <fmt/core.h>

#include "evidence/dialect.h"
#include "patchvet/sandbox.h"
#include "syntax/functions.h"

namespace patchvet::python {
namespace {

using evidence::Site;
using evidence::Splice;
using syntax::Node;

constexpr std::string_view kBlocks = "module block";
constexpr std::string_view kCompounds =
    "if_statement for_statement while_statement try_statement with_statement match_statement";
constexpr std::string_view kDeclarations =
    "function_definition class_definition decorated_definition future_import_statement "
    "global_statement nonlocal_statement pass_statement";

// One simple statement, so that it may follow a docstring on its line. It takes what it needs at
// import, from below the modules that tests like to replace.
constexpr const char* kRecorder =
    R"py(exec("def {0}(n, seen=set(), make=__import__('posix').mkdir, )py"
    R"py(folder=__import__('posix').environ.get(b'{1}', bytes.fromhex('{2}'))):\n)py"
    R"py( if n not in seen:\n  seen.add(n)\n  try: make(b'%s/%d' % (folder, n))\n)py"
    R"py(  except OSError: pass"))py"
    "\n";

constexpr const char* kWatcher = R"py(
def {0}(number, function, arguments, counts={{}}, busy=[], open=open,
        folder=__import__("posix").environ.get(b"{1}", bytes.fromhex("{2}"))):
    if busy or counts.get(number, 0) >= 20:
        return
    busy.append(1)
    try:
        import json
        def is_plain(value):
            if type(value) in (list, tuple):
                return all(map(is_plain, value))
            if type(value) is dict:
                return all(type(key) is str and is_plain(value[key]) for key in value)
            return type(value) in (str, int, float, bool, type(None))
        def log(*fields):
            with open(folder + b"/calls", "a") as file:
                file.write("\t".join(map(str, (number,) + fields)) + "\n")
        with open(folder + b"/plan") as file:
            plan = [line.split("\t") for line in file.read().splitlines()]
        counts[number] = counts.get(number, 0) + (20 if plan else 1)
        if not plan:
            log(*[json.dumps(value) if is_plain(value) else "" for value in arguments])
        for index, call in enumerate(plan):
            if call[0] != str(number):
                continue
            values = [json.loads(text) if text else own for text, own in zip(call[1:], arguments)]
            values = [tuple(value) if type(own) is tuple and type(value) is list else value
                      for value, own in zip(values, arguments)]
            try:
                log(index, "=" + ascii(function(*values)).replace("\n", " ")[:200])
            except BaseException as error:
                log(index, "!" + type(error).__name__)
    except Exception:
        pass
    finally:
        busy.pop()
)py";

Node ExpressionOf(Node statement) {
  return statement.Is("expression_statement") ? statement.FirstNamedChild() : statement;
}

bool IsProse(Node statement) {
  return ExpressionOf(statement).Is("string concatenated_string ellipsis");
}

// Its body is for type checkers.
bool IsNeverTaken(Node node) {
  return node.Is("if_statement") && node.Child("condition").text().ends_with("TYPE_CHECKING");
}

// Within a function, a bare annotation does nothing.
bool OnlyDeclares(Node statement) {
  const Node expression = ExpressionOf(statement);
  return statement.Is(kDeclarations) || IsProse(statement) ||
         (expression.Is("assignment") && !expression.Child("right"));
}

Site Around(Node expression) { return {expression, "(", " or (", "))"}; }

Site Before(Node statement) {
  if (!statement.Is(kCompounds)) return {statement, "", "; ", ""};
  // A compound statement must start its line.
  const Node root = statement.Enclosing("module");
  std::string_view ahead = root.text().substr(0, statement.start() - root.start());
  ahead.remove_prefix(ahead.find_last_not_of(" \t") + 1);
  return {statement, "", fmt::format("\n{}", ahead), ""};
}

std::optional<Site> SiteOf(Node token) {
  for (Node node = token; node; node = node.parent()) {
    if (node.field() == "consequence" && IsNeverTaken(node.parent())) return std::nullopt;
  }
  for (Node node = token; node; node = node.parent()) {
    if (node.field() == "body" && node.parent().Is("lambda")) return Around(node);
    if (node.Is("elif_clause")) return Around(node.Child("condition"));
    if (node.Is("except_clause except_group_clause case_clause")) {
      const Node first = node.Children().back().FirstNamedChild();
      return first && !first.Is("function_definition class_definition decorated_definition")
                 ? std::optional(Before(first))
                 : std::nullopt;
    }
    if (node.parent().Is(kBlocks)) {
      return !node.named() || OnlyDeclares(node) ? std::nullopt : std::optional(Before(node));
    }
  }
  return std::nullopt;
}

std::vector<Splice> Define(Node root, const evidence::Recorder& recorder) {
  for (const Node statement : root.Children()) {
    if (IsProse(statement) || statement.Is("future_import_statement")) continue;
    const std::string folder = evidence::InHex(recorder.folder, "");
    std::string code = fmt::format(kRecorder, recorder.name, evidence::kHitsVariable, folder);
    if (!recorder.watcher.empty()) {
      // With globals of its own, as the module may give the names of builtins other meanings.
      code += fmt::format(
          "{0} = {{}}; exec(b''.fromhex('{1}'), {0}); {0} = {0}['{0}']\n", recorder.watcher,
          evidence::InHex(fmt::format(kWatcher, recorder.watcher, evidence::kHitsVariable, folder),
                          ""));
    }
    return {{statement.start(), statement.start(), std::move(code)}};
  }
  return {};
}

bool IsInert(Node node) {
  return node.Is("type assert_statement") || IsNeverTaken(node) ||
         (node.Is("if_statement") && node.Child("condition").text().starts_with("__name__ =="));
}

std::optional<Splice> EmptyReturn(Node statement) {
  const Node value = statement.FirstNamedChild();
  if (!value || value.Is("none true false integer")) return std::nullopt;
  return Splice::Over(value, "None");
}

std::optional<std::string_view> Removal(Node node) {
  if (!node.parent().Is(kBlocks)) return std::nullopt;
  const Node expression = ExpressionOf(node);
  // Without a plain name's assignment, the next use of it would fail whatever the tests check.
  const bool has_effect =
      node.Is("raise_statement break_statement continue_statement delete_statement") ||
      expression.Is("call await yield augmented_assignment") ||
      (expression.Child("right") && expression.Is("assignment") &&
       expression.Child("left").Is("attribute subscript"));
  return has_effect ? std::optional("pass") : std::nullopt;
}

std::optional<std::string> OwnCall(Node function) {
  const std::string_view name = function.Child("name").text();
  if (name.empty() || name.starts_with("__") || function.text().starts_with("async")) {
    return std::nullopt;
  }
  const std::vector<Node> parameters = syntax::Parameters(function);
  std::string_view owner = syntax::OwnerOf(function);
  const std::string_view first = parameters.empty() ? "" : parameters[0].text();
  const bool is_bound = !owner.empty() && syntax::IsOneOf(first, "self cls");
  if (is_bound) owner = first;
  const std::string names = evidence::PlainParameters(
      function, "identifier typed_parameter default_parameter typed_default_parameter", is_bound);
  if (names.empty()) return std::nullopt;
  return fmt::format("{}{}{}, [{}]", owner, owner.empty() ? "" : ".", name, names);
}

Node CatchAll(Node node, std::string_view /*exception*/) {
  if (!node.Is("except_clause")) return {};
  const std::vector<Node> parts = node.Children();
  const std::string_view caught = parts[0].text();
  return parts.size() == 1 || caught.starts_with("Exception") || caught.starts_with("BaseException")
             ? parts.back()
             : Node();
}

std::vector<std::string> ExamplesCommand() {
  return {"python3", fmt::format("{}/patchvet_examples.py", kSandboxLibraryFolder)};
}

}  // namespace

extern const evidence::Dialect kEvidence = {
    .site_of = SiteOf,
    .define = Define,
    .operations = "binary_operator boolean_operator comparison_operator augmented_assignment",
    .conditionals = "if_statement elif_clause while_statement",
    .true_word = "True",
    .false_word = "False",
    .negation = "not ",
    .is_inert = IsInert,
    .empty_return = EmptyReturn,
    .removal = Removal,
    .own_call = OwnCall,
    .catch_all = CatchAll,
    .examples_command = ExamplesCommand,
};

}  // namespace patchvet::python
