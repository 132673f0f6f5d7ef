#pragma once

#include <string_view>

namespace patchvet::syntax {

// The kinds of node that play each role in a grammar, with spaces between them. The defaults are
// the names that several grammars share. The fields of a node are expected under their usual
// names, such as "name", "body", "left", "right" and "condition".
struct Kinds {
  // Literals.
  std::string_view numbers = "number float_literal";
  std::string_view strings = "string raw_string_literal string_literal char_literal";
  std::string_view quotes;  // Where they are named nodes.
  std::string_view interpolations;
  std::string_view words = "true false null";
  std::string_view objects;  // Pairs that may stand for keyword arguments.
  std::string_view pairs = "pair";
  std::string_view keys;                 // A bare word as the key of a pair.
  std::string_view rows = "list array";  // A table, or a row of one.

  // Expressions.
  std::string_view names = "identifier type_identifier";
  std::string_view shorthands;  // A key that is also a variable.
  std::string_view members =
      "attribute field_expression scoped_identifier scoped_type_identifier qualified_type";
  std::string_view subscripts = "subscript subscript_expression index_expression";
  std::string_view generics = "generic_type template_type";  // A name with type arguments.
  std::string_view calls = "call_expression new_expression";
  std::string_view keyword_arguments;
  std::string_view operations = "binary_expression";
  std::string_view comparisons = "binary_expression";
  std::string_view choices = "conditional_expression ternary_expression";  // `a ? b : c`
  std::string_view wrappers = "parenthesized_expression cast_expression";  // Parentheses and casts.
  std::string_view sequences = "await_expression";                         // Worth its last child.
  // Made of its children alone.
  std::string_view containers = "concatenated_string list array pair expression_list argument_list";
  std::string_view builders;  // Made of its body or value alone.

  // Statements.
  std::string_view blocks = "block compound_statement";
  std::string_view conditions = "if_statement elif_clause";
  std::string_view switches;  // Worth the value of one of its cases.
  std::string_view cases = "case_statement";
  std::string_view case_labels;
  std::string_view loops = "for_statement";  // Those that bind a variable.
  std::string_view returns = "return_statement";
  std::string_view yields;  // Gives a switch its value.
  std::string_view assertions = "assert_statement";
  std::string_view assignments = "assignment_expression";
  std::string_view updates;                              // `a += b`, where that is no assignment.
  std::string_view declarators = "variable_declarator";  // Other ways to give a name a value.
  std::string_view patterns = "tuple_pattern expression_list";  // Several targets.
  std::string_view object_patterns;                             // The same, by key.
  std::string_view reexports;  // Around an import that other files can use too.

  // Definitions.
  std::string_view functions =
      "function_definition function_declaration method_declaration lambda_expression";
  std::string_view lambdas = "lambda_expression";  // Functions that count only if assigned.
  std::string_view implicit_returns;               // Functions that return their last expression.
  std::string_view prototypes;
  std::string_view receivers;                            // `self` as a parameter.
  std::string_view parameters;                           // Those whose name is in no field.
  std::string_view preludes = "field_initializer_list";  // Between a signature and its body.
  std::string_view conversions;                          // `operator int()`
  std::string_view types = "class_declaration interface_declaration enum_declaration";
  std::string_view type_specifiers;  // Define a type only if they have a body.
  std::string_view type_aliases;     // May name such a type.
  std::string_view extensions;       // Add methods to a type.
  std::string_view state;            // Give a type several values.
  std::string_view instances;        // Make an object by naming its type.
  std::string_view class_scopes;     // Hold variables that their methods do not see.
  std::string_view named_values = "function_definition function_declaration";  // Bind a variable.
  std::string_view opaque = "string";          // What is defined in them does not count.
  std::string_view annotations = "decorator";  // Within a definition.
  std::string_view decorated;                  // Around a definition and its annotations.
  std::string_view attributes;                 // Before a definition.
  std::string_view macros;
  std::string_view macro_calls;
  std::string_view macro_values;
};

using Role = std::string_view Kinds::*;

}  // namespace patchvet::syntax
