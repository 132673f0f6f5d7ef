#include <fmt/core.h>

#include "evidence/dialect.h"

namespace patchvet::go {
namespace {

using evidence::Site;
using evidence::Splice;
using syntax::IsOneOf;
using syntax::Node;

constexpr std::string_view kCases = "expression_case type_case communication_case default_case";
constexpr std::string_view kLoopsAndSwitches =
    "for_statement expression_switch_statement type_switch_statement select_statement";

// In the file itself, which may have build constraints of its own. The race detector must find
// nothing wrong with it.
constexpr const char* kImports =
    R"go(; import (_pv_atomic "sync/atomic"; _pv_strconv "strconv"; _pv_syscall "syscall"))go";
constexpr const char* kRecorder = R"go(
var {0}_seen [{3}]uint32

func {0}(n int) {{
	if _pv_atomic.LoadUint32(&{0}_seen[n]) != 0 {{
		return
	}}
	folder, found := _pv_syscall.Getenv("{1}")
	if !found {{
		folder = "{2}"
	}}
	_ = _pv_syscall.Mkdir(folder+"/"+_pv_strconv.Itoa(n), 0755)
	_pv_atomic.StoreUint32(&{0}_seen[n], 1)
}}
)go";

bool IsStatement(Node node) { return node.named() && node.parent().Is("statement_list"); }

std::optional<Site> Before(Node statement) {
  if (!statement || statement.Is("type_declaration const_declaration empty_statement")) {
    return std::nullopt;
  }
  // A jump must not pass the probe, and a loop must keep its label.
  if (statement.Is("labeled_statement")) {
    const Node labelled = statement.LastNamedChild();
    if (!labelled.Is(kLoopsAndSwitches) && !labelled.Is("label_name")) statement = labelled;
  }
  return Site{statement, "", "; ", ""};
}

std::optional<Site> SiteOf(Node token) {
  for (Node node = token; node; node = node.parent()) {
    if (node.Is(kCases)) {
      const std::vector<Node> parts = node.Children();
      const bool has_body = !parts.empty() && parts.back().Is("statement_list");
      return has_body ? Before(parts.back().FirstNamedChild()) : std::nullopt;
    }
    if (node.Is("if_statement") && node.field() == "alternative") return Site{node, "{", "; ", "}"};
    if (IsStatement(node)) return Before(node);
  }
  return std::nullopt;
}

std::vector<Splice> Define(Node root, const evidence::Recorder& recorder) {
  const uint32_t after_package = root.FirstNamedChild().end();
  return {{after_package, after_package, kImports},
          {root.end(), root.end(),
           fmt::format(kRecorder, recorder.name, evidence::kHitsVariable,
                       evidence::InHex(recorder.folder, "\\x"), recorder.probes)}};
}

bool IsInert(Node node) { return node.Is("type_declaration import_declaration"); }

// Empty where the type's name does not tell.
std::string_view ZeroOf(Node type) {
  const std::string_view name = type.text();
  if (type.Is("pointer_type slice_type map_type function_type channel_type") || name == "error") {
    return "nil";
  }
  if (name == "string") return R"("")";
  if (name == "bool") return "false";
  return IsOneOf(name,
                 "int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 byte rune float32 "
                 "float64")
             ? "0"
             : "";
}

// The last value that is not empty already: the error, if there is one.
std::optional<Splice> EmptyReturn(Node statement) {
  const Node result =
      statement.Enclosing("function_declaration method_declaration func_literal").Child("result");
  std::vector<Node> types = {result};
  if (result.Is("parameter_list")) {
    types = result.Children();
    for (Node& type : types) type = type.Child("type");
  }
  const std::vector<Node> values = statement.FirstNamedChild().Children();
  if (values.size() != types.size()) return std::nullopt;
  for (size_t i = values.size(); i-- > 0;) {
    const std::string_view zero = ZeroOf(types[i]);
    if (zero.empty() || values[i].text() == zero || values[i].Is("true int_literal")) continue;
    return Splice::Over(values[i], std::string(zero));
  }
  return std::nullopt;
}

std::optional<std::string_view> Removal(Node node) {
  const bool has_effect =
      IsStatement(node) &&
      node.Is(
          "expression_statement assignment_statement inc_statement dec_statement send_statement "
          "defer_statement go_statement break_statement continue_statement");
  return has_effect && !node.text().starts_with("_ =") ? std::optional("{}") : std::nullopt;
}

}  // namespace

extern const evidence::Dialect kEvidence = {
    .site_of = SiteOf,
    .define = Define,
    .operations = "binary_expression assignment_statement inc_statement dec_statement",
    .strings = "interpreted_string_literal raw_string_literal",
    .conditionals = "if_statement",
    .is_inert = IsInert,
    .empty_return = EmptyReturn,
    .removal = Removal,
};

}  // namespace patchvet::go
