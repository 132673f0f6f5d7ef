#include "syntax/text_flow.h"

#include <re2/re2.h>

#include "syntax/expressions.h"

namespace patchvet::syntax {
namespace {

// These bound the work and the stack that one question can take.
constexpr int kFlowSteps = 300;
constexpr size_t kLongestLiteral = 4000;

constexpr std::string_view kStrings =
    "string template_string string_literal interpreted_string_literal raw_string_literal";
constexpr std::string_view kScalars =
    "integer float number true false none null nil int_literal integer_literal number_literal "
    "decimal_integer_literal character_literal char_literal rune_literal null_literal";
// Their value is made of their children, and of nothing else.
constexpr std::string_view kContainers =
    "concatenated_string parenthesized_expression list tuple set dictionary array pair "
    "array_expression literal_value literal_element array_initializer expression_list "
    "reference_expression list_splat spread_element boolean_operator argument_list";

bool IsConstantName(std::string_view name) {
  static const RE2 constant(R"(_*[A-Z][A-Z0-9_]+|k[A-Z]\w+|__\w+|executable|execPath|length)");
  return RE2::FullMatch(name, constant) && !IsOneOf(name, "GET POST");
}

bool GivesSafeText(std::string_view function) {
  static const RE2 safe(
      "(?i:.*(quote|escape|sanitiz|placeholder).*)|int|float|len|range|Number|parseInt|Itoa|size|"
      "list2cmdline|Identifier");
  return RE2::FullMatch(function, safe) && !function.starts_with("un");
}

// Classes and modules that hold text functions, as opposed to text that has methods.
bool IsNamespace(Node owner) {
  return IsOneOf(owner.text(),
                 "fmt strings std String MessageFormat Arrays List Collections util textwrap");
}

class Tracer {
 public:
  explicit Tracer(const Bindings& bindings) : bindings_(bindings) {}

  TextFlow Take() && { return std::move(flow_); }

  void Trace(Node node) {
    if (!node || node.Is(kScalars)) return;
    if (--steps_left_ < 0) {
      flow_.has_input = true;
    } else if (node.Is(kStrings)) {
      TraceString(node);
    } else if (node.Is(kContainers)) {
      for (const Node part : node.Children()) Trace(part);
    } else if (node.Is("binary_operator binary_expression")) {
      TraceOperator(node);
    } else if (node.Is("conditional_expression ternary_expression")) {
      TraceChoice(node);
    } else if (node.Is(
                   "generator_expression list_comprehension arrow_function composite_literal")) {
      Trace(node.Child("body"));
    } else if (node.Is("keyword_argument array_creation_expression")) {
      Trace(node.Child("value"));
    } else if (node.Is("subscript subscript_expression index_expression as_expression")) {
      // A choice from a fixed table is fixed, whatever its key.
      Trace(node.FirstNamedChild());
    } else if (node.Is("macro_invocation")) {
      TraceMacro(node);
    } else if (IsCall(node)) {
      TraceCall(node);
    } else {
      TraceName(node);
    }
  }

 private:
  void TraceString(Node string) {
    flow_.literals.append(string.text().substr(0, kLongestLiteral)).append(" ");
    for (const Node part : string.Children()) {
      if (!part.Is("interpolation template_substitution")) continue;
      flow_.is_built = true;
      // The number of a placeholder, as in `$${index}`.
      if (!part.PreviousSibling().text().ends_with('$')) Trace(part.FirstNamedChild());
    }
  }

  void TraceOperator(Node node) {
    const std::string_view sign = node.Child("operator").text();
    if (sign == "+" || sign == "%") flow_.is_built = true;
    Trace(node.Child("left"));
    if (sign != "*") Trace(node.Child("right"));
  }

  void TraceChoice(Node node) {
    const std::vector<Node> parts = node.Children();
    if (parts.size() != 3) return;
    // Python puts the condition in the middle.
    Trace(parts[node.Child("condition") ? 1 : 0]);
    Trace(parts[2]);
  }

  void TraceName(Node node) {
    const Member member = AsMember(node);
    const std::vector<Binding> bindings =
        node.Is("identifier") ? bindings_.Reaching(node) : std::vector<Binding>();
    const bool had_input = flow_.has_input;
    if (bindings.empty()) flow_.has_input = true;
    for (const Binding& binding : bindings) {
      if (binding.kind == Binding::kUnknown) flow_.has_input = true;
      if (binding.kind == Binding::kAppended) flow_.is_built = true;
      Trace(binding.value);
    }
    // Constants are settings of the program, but a local variable's capitals prove nothing.
    const bool is_local = !bindings.empty() && bindings[0].site.Enclosing("block statement_block");
    if (!is_local && IsConstantName(member.name.text())) flow_.has_input = had_input;
  }

  void TraceMacro(Node macro) {
    static const RE2 inline_argument(R"((^|[^{])\{[a-z_]\w*(:[^}]*)?\})");
    if (!IsOneOf(Callee(macro).name.text(), "format concat")) {
      flow_.has_input |= Callee(macro).name.text() != "include_str";
      return;
    }
    flow_.is_built = true;
    for (const Node token : macro.Children().back().Children()) {
      if (token.Is(kStrings) && RE2::PartialMatch(token.text(), inline_argument)) {
        flow_.has_input = true;
      }
      if (!token.Is("token_tree") && token.PreviousSibling().text() != ".") Trace(token);
    }
  }

  void TraceCall(Node call) {
    static const RE2 text_verb("%[-+# 0-9.]*[svq]");
    const auto [owner, name_node] = Callee(call);
    const std::string_view name = name_node.text();
    if (GivesSafeText(name) || owner.text() == "shlex") return;
    const bool builds = IsOneOf(name, "format formatted Sprintf join Join concat replace append");
    const bool keeps =
        IsOneOf(name,
                "str strip trim dedent encode toString String to_string to_owned "
                "as_str c_str from string StringBuilder asList of items keys values");
    if (name == "map") return Trace(Argument(call, "0"));
    if (IsOneOf(name, "repeat Repeat nCopies fill")) {
      return Trace(name == "repeat" ? owner : Argument(call, name == "nCopies" ? "1" : "0"));
    }
    if (!builds && !keeps) {
      flow_.has_input = true;
      return;
    }
    flow_.is_built |= builds;
    if (!IsNamespace(owner)) Trace(owner);
    const Node format = Argument(call, "0");
    if (name == "Sprintf" && format.Is(kStrings) && !RE2::PartialMatch(format.text(), text_verb)) {
      return Trace(format);
    }
    for (const Node argument : Arguments(call)) Trace(argument);
  }

  const Bindings& bindings_;
  TextFlow flow_;
  int steps_left_ = kFlowSteps;
};

}  // namespace

TextFlow TraceText(Node expression, const Bindings& bindings) {
  Tracer tracer(bindings);
  tracer.Trace(expression);
  return std::move(tracer).Take();
}

}  // namespace patchvet::syntax
