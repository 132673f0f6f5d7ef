#include <algorithm>

#include <re2/re2.h>

#include "base/embedded_files.h"
#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "gates/syntax/own_parsers.h"
#include "gates/tree_text.h"
#include "syntax/definitions.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"
#include "syntax/imports.h"

namespace patchvet::python {
namespace {

using syntax::Import;
using syntax::IsOneOf;
using syntax::Node;

constexpr syntax::Kinds kKinds = {
    .numbers = "integer float",
    .quotes = "string_start string_end",
    .interpolations = "interpolation",
    .words = "true false none",
    .rows = "tuple list",
    .calls = "call",
    .keyword_arguments = "keyword_argument",
    .operations = "binary_operator boolean_operator",
    .comparisons = "comparison_operator",
    .containers =
        "concatenated_string list tuple set dictionary pair expression_list list_splat "
        "argument_list",
    .builders = "generator_expression list_comprehension",
    .cases = "case_clause",
    .case_labels = "case_pattern if_clause",
    .loops = "for_statement for_in_clause",
    .assignments = "assignment",
    .updates = "augmented_assignment",
    .declarators = "named_expression",
    .patterns = "pattern_list tuple_pattern list_pattern expression_list",
    .reexports = "import_from_statement import_statement expression_statement",
    .functions = "function_definition lambda",
    .lambdas = "lambda",
    .parameters = "typed_parameter list_splat_pattern",
    .types = "class_definition",
    .class_scopes = "class_definition",
    .named_values = "function_definition class_definition",
    .decorated = "decorated_definition",
};

// The N of the oldest Python 3.N that the file's nearest project supports, or 0.
int OldestSupportedPython(const ParserQuestion& question) {
  static const RE2 requirement(
      R"((?m)^\s*(?:requires-python|python|python_requires)\s*=\s*["']?\s*(?:>=|~=|==|\^|~)\s*3\.(\d+))");
  for (const std::string_view folder : FoldersUpFrom(Parent(question.path))) {
    for (const std::string_view name : {"pyproject.toml", "setup.cfg", "setup.py"}) {
      const std::string text = ContentOf(question.input.base, JoinPath(folder, name));
      if (int minor = 0; RE2::PartialMatch(text, requirement, &minor)) return minor;
    }
  }
  return 0;
}

absl::StatusOr<ParserAnswer> AskPython(const ParserQuestion& question) {
  Tools& tools = question.input.tools;
  const std::optional<std::string> python = tools.Find("python");
  if (!python) return ParserAnswer{};
  const std::string server(EmbeddedFile("ecosystems/python/compile_server.py"));
  ASSIGN_OR_RETURN(
      const ParserAnswer answer,
      AskServer(tools, {*python, "-I", "-S", "-Wignore", "-c", server}, question.content));
  const bool is_too_old = answer.kind == ParserAnswer::kInvalid &&
                          answer.minor_version < OldestSupportedPython(question);
  return is_too_old ? ParserAnswer{} : answer;
}

constexpr SyntaxCheck kSyntaxCheck = {
    .ask = AskPython, .json_with_comments = "pyrightconfig", .strict_toml = "pyproject.toml"};

bool Mentions(Node node, std::string_view names) {
  return std::ranges::any_of(node.Subtree(), [&](Node part) {
    return part.kind() == "identifier" && IsOneOf(part.text(), names);
  });
}

bool CoversImportError(Node types) {
  return Mentions(types, "ImportError ModuleNotFoundError Exception BaseException");
}

bool Guards(Node statement, Node part) {
  if (statement.Is("try_statement")) {
    return std::ranges::any_of(statement.Children(), [](Node clause) {
      const Node caught = clause.FirstNamedChild();
      return clause.Is("except_clause") && (caught.Is("block") || CoversImportError(caught));
    });
  }
  if (statement.Is("with_statement")) {
    const Node managers = statement.FirstNamedChild();
    return Mentions(managers, "suppress raises") && CoversImportError(managers);
  }
  if (!statement.Is("if_statement") || part.field() == "condition") return false;
  const Node condition = statement.Child("condition");
  // Within a function, most conditions are ordinary logic that says nothing of what is installed.
  if (!statement.Enclosing("function_definition")) return !Mentions(condition, "__name__");
  return Mentions(condition, "TYPE_CHECKING sys os platform find_spec");
}

bool IsGuarded(Node node) {
  for (; node; node = node.parent()) {
    if (Guards(node.parent(), node)) return true;
  }
  return false;
}

std::string DottedName(Node node) {
  std::string name(node.text());
  std::erase_if(name, [](char c) { return Contains(" \t\r\n\\", {&c, 1}); });
  return name;
}

void ReadPlainImport(Node statement, std::vector<Import>& imports) {
  for (const Node item : statement.Children()) {
    const Node alias = item.Child("alias");
    const Node name = alias ? item.Child("name") : item;
    const std::string module = DottedName(name);
    const std::string package = module.substr(0, module.find('.'));
    imports.push_back({.module = module,
                       .node = name,
                       .guarded = IsGuarded(statement),
                       .names = {alias ? syntax::ImportedName{std::string(alias.text()), module}
                                       : syntax::ImportedName{package, package}}});
  }
}

void ReadFromImport(Node statement, std::vector<Import>& imports) {
  const Node source = statement.Child("module_name");
  Import import{.module = DottedName(source), .node = source, .guarded = IsGuarded(statement)};
  const std::string prefix = import.module.ends_with('.') ? import.module : import.module + '.';
  for (const Node item : statement.Children()) {
    if (item.Is("wildcard_import")) {
      import.names.push_back({"*", import.module});
    } else if (const Node alias = item.Child("alias")) {
      import.names.push_back({std::string(alias.text()), prefix + DottedName(item.Child("name"))});
    } else if (item != source) {
      import.names.push_back({DottedName(item), prefix + DottedName(item)});
    }
  }
  imports.push_back(std::move(import));
}

void ReadImports(Node node, std::vector<Import>& imports) {
  if (node.kind() == "import_statement") ReadPlainImport(node, imports);
  if (node.kind() == "import_from_statement") ReadFromImport(node, imports);
}

bool IsPublic(Node /*definition*/, Node name_node, const syntax::Outline& /*outline*/) {
  const std::string_view name = syntax::LastName(name_node);
  return !name.starts_with('_') || name.ends_with("__");
}

// Of a private module, only what its package names is public.
void HidePrivateModule(std::string_view path, const FileTree& tree,
                       std::span<syntax::Definition> all) {
  const std::string_view name = BaseName(path);
  if (!name.starts_with('_') || name.starts_with("__") || Extension(name) != ".py") return;
  const std::string package = TextOf(tree, Parent(path), "__init__.py");
  if (Contains(package, "import *")) return;
  for (syntax::Definition& definition : all) {
    definition.is_public &= Contains(package, Split(definition.name, '.')[0]);
  }
}

bool ExpectsFailure(Node node) {
  return syntax::IsCall(node) && syntax::IsOneOf(syntax::Callee(node).name.text(), "raises warns");
}

}  // namespace

extern const CheatingDialect kCheating;
extern const evidence::Dialect kEvidence;
extern const references::Dialect kReferences;

std::span<const syntax::Language> Languages() {
  static constexpr syntax::Language kLanguage = {
      .name = "python",
      .title = "Python",
      .extensions = ".py .pyi .pyw",
      .interpreters = "python pypy",
      .stub_ending = ".pyi",
      .directives = "coding",
      .kinds = kKinds,
      .syntax_check = &kSyntaxCheck,
      .cheating = &kCheating,
      .evidence = &kEvidence,
      .references = &kReferences,
      .read_imports = ReadImports,
      .loaders = "__import__ importlib.import_module",
      .is_public = IsPublic,
      .hide = HidePrivateModule,
      .index_file = "__init__",
      .call_decorators = "@property @staticmethod @classmethod",
      .has_keyword_calls = true,
      .is_assertion = ExpectsFailure,
  };
  return {&kLanguage, 1};
}

}  // namespace patchvet::python
