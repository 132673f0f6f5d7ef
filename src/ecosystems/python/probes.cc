#include <fmt/core.h>

#include "evidence/dialect.h"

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
    return {{statement.start(), statement.start(),
             fmt::format(kRecorder, recorder.name, evidence::kHitsVariable,
                         evidence::InHex(recorder.folder, ""))}};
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
};

}  // namespace patchvet::python
