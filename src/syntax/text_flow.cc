#include "syntax/text_flow.h"

#include <re2/re2.h>

#include "syntax/expressions.h"

namespace patchvet::syntax {
namespace {

// These bound the work and the stack that one question can take.
constexpr int kFlowSteps = 300;
constexpr size_t kLongestLiteral = 4000;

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

struct Tracer {
  void Trace(Node node) {
    node = Unwrapped(node);
    if (!node || node.Is(&Kinds::numbers, &Kinds::words)) return;
    const auto own = node.language().trace_text;
    if (--steps_left < 0) {
      flow.has_input = true;
    } else if (const auto parts = own != nullptr ? own(node, flow) : std::nullopt) {
      for (const Node part : *parts) Trace(part);
    } else if (node.Is(&Kinds::strings)) {
      TraceString(node);
    } else if (node.Is(&Kinds::containers)) {
      for (const Node part : node.Children()) Trace(part);
    } else if (node.Is(&Kinds::operations)) {
      TraceOperator(node);
    } else if (node.Is(&Kinds::choices)) {
      const Choice choice = AsChoice(node);
      Trace(choice.chosen);
      Trace(choice.other);
    } else if (node.Is(&Kinds::builders, &Kinds::keyword_arguments)) {
      Trace(node.AnyChild({"body", "value"}));
    } else if (node.Is(&Kinds::subscripts)) {
      // A choice from a fixed table is fixed, whatever its key.
      Trace(node.FirstNamedChild());
    } else if (IsCall(node)) {
      TraceCall(node);
    } else {
      TraceName(node);
    }
  }

  void TraceString(Node string) {
    flow.literals.append(string.text().substr(0, kLongestLiteral)).append(" ");
    for (const Node part : string.Children()) {
      if (!part.Is(&Kinds::interpolations)) continue;
      flow.is_built = true;
      // The number of a placeholder, as in `$${index}`.
      if (!part.PreviousSibling().text().ends_with('$')) Trace(part.FirstNamedChild());
    }
  }

  void TraceOperator(Node node) {
    const std::string_view sign = node.Child("operator").text();
    if (sign == "+" || sign == "%") flow.is_built = true;
    Trace(node.Child("left"));
    if (sign != "*") Trace(node.Child("right"));
  }

  void TraceName(Node node) {
    const Member member = AsMember(node);
    const std::vector<Binding> bindings =
        node.Is("identifier") ? variables.Reaching(node) : std::vector<Binding>();
    const bool had_input = flow.has_input;
    if (bindings.empty()) flow.has_input = true;
    for (const Binding& binding : bindings) {
      if (binding.kind == Binding::kUnknown) flow.has_input = true;
      if (binding.kind == Binding::kAppended) flow.is_built = true;
      Trace(binding.value);
    }
    // Constants are settings of the program, but a local variable's capitals prove nothing.
    const bool is_local = !bindings.empty() && bindings[0].site.Enclosing(&Kinds::blocks);
    if (!is_local && IsConstantName(member.name.text())) flow.has_input = had_input;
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
      flow.has_input = true;
      return;
    }
    flow.is_built |= builds;
    if (!IsNamespace(owner)) Trace(owner);
    const Node format = Argument(call, "0");
    if (name == "Sprintf" && format.Is(&Kinds::strings) &&
        !RE2::PartialMatch(format.text(), text_verb)) {
      return Trace(format);
    }
    for (const Node argument : Arguments(call)) Trace(argument);
  }

  const Bindings& variables;
  TextFlow flow;
  int steps_left = kFlowSteps;
};

}  // namespace

TextFlow TraceText(Node expression, const Bindings& bindings) {
  Tracer tracer{bindings};
  tracer.Trace(expression);
  return std::move(tracer.flow);
}

}  // namespace patchvet::syntax
