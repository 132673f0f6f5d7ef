#include "gates/tree_text.h"
#include "syntax/definitions.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"

namespace patchvet::python {
namespace {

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

extern const SyntaxCheck kSyntaxCheck;
extern const CheatingDialect kCheating;
extern const evidence::Dialect kEvidence;
void ReadImports(syntax::Node node, std::vector<syntax::Import>& imports);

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
