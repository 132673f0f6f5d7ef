#include <fmt/core.h>

#include "evidence/dialect.h"
#include "syntax/functions.h"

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

constexpr const char* kWatcherImports =
    R"go(; import (_pv_json "encoding/json"; _pv_fmt "fmt"; _pv_os "os"; _pv_reflect "reflect"; _pv_strings "strings"))go";
constexpr const char* kWatcher = R"go(
var {0}_busy uint32
var {0}_counts = map[int]int{{}}

func {0}(number int, function interface{{}}, own ...interface{{}}) {{
	if !_pv_atomic.CompareAndSwapUint32(&{0}_busy, 0, 1) {{
		return
	}}
	defer _pv_atomic.StoreUint32(&{0}_busy, 0)
	defer func() {{ _ = recover() }}()
	if {0}_counts[number] >= 20 {{
		return
	}}
	{0}_counts[number]++
	folder, found := _pv_syscall.Getenv("{1}")
	if !found {{
		folder = "{2}"
	}}
	log, _ := _pv_os.OpenFile(folder+"/calls", _pv_os.O_APPEND|_pv_os.O_CREATE|_pv_os.O_WRONLY, 0644)
	defer log.Close()
	plan, _ := _pv_os.ReadFile(folder + "/plan")
	call := _pv_reflect.ValueOf(function)
	if len(plan) == 0 {{
		line := _pv_strconv.Itoa(number)
		for i, value := range own {{
			line += "\t"
			name := _pv_strings.TrimLeft(call.Type().In(i).String(), "[]")
			if kind := call.Type().In(i).Kind(); kind <= _pv_reflect.Float64 || kind == _pv_reflect.String ||
				name == "string" || name == "int" || name == "float64" {{
				text, _ := _pv_json.Marshal(value)
				line += string(text)
			}}
		}}
		_, _ = log.WriteString(line + "\n")
		return
	}}
	{0}_counts[number] = 20
	answer := func(texts []string) (result string) {{
		defer func() {{
			if recover() != nil {{
				result = "!panic"
			}}
		}}()
		var values []_pv_reflect.Value
		for i, text := range texts {{
			value := _pv_reflect.New(call.Type().In(i))
			if text == "" && own[i] != nil {{
				value.Elem().Set(_pv_reflect.ValueOf(own[i]))
			}} else if text != "" && _pv_json.Unmarshal([]byte(text), value.Interface()) != nil {{
				return "!no such argument"
			}}
			values = append(values, value.Elem())
		}}
		var parts []string
		for _, value := range call.Call(values) {{
			if _, failed := value.Interface().(error); failed {{
				return "!error"
			}} else if value.Type().String() != "error" {{
				parts = append(parts, _pv_fmt.Sprintf("%#v", value.Interface()))
			}}
		}}
		return _pv_fmt.Sprintf("=%.200s", _pv_strings.Join(parts, ", "))
	}}
	for index, line := range _pv_strings.Split(string(plan), "\n") {{
		if texts := _pv_strings.Split(line, "\t"); texts[0] == _pv_strconv.Itoa(number) {{
			_, _ = _pv_fmt.Fprintf(log, "%d\t%d\t%s\n", number, index, answer(texts[1:]))
		}}
	}}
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
  const std::string folder = evidence::InHex(recorder.folder, "\\x");
  std::string imports = kImports;
  std::string code =
      fmt::format(kRecorder, recorder.name, evidence::kHitsVariable, folder, recorder.probes);
  if (!recorder.watcher.empty()) {
    imports += kWatcherImports;
    code += fmt::format(kWatcher, recorder.watcher, evidence::kHitsVariable, folder);
  }
  return {{after_package, after_package, std::move(imports)},
          {root.end(), root.end(), std::move(code)}};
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

std::optional<std::string> OwnCall(Node function) {
  std::string call(function.Child("name").text());
  if (const Node receiver = function.Child("receiver")) {
    call = fmt::format("{}.{}", receiver.FirstNamedChild().Child("name").text(), call);
  }
  if (call.starts_with('.') || call.starts_with('_') || !function.Child("result") ||
      function.Child("type_parameters")) {
    return std::nullopt;
  }
  const size_t without_arguments = call.size();
  for (const Node parameter : syntax::Parameters(function)) {
    if (!parameter.Is("parameter_declaration") || !parameter.Child("name")) return std::nullopt;
    for (const Node part : parameter.Children()) {
      if (part.text() == "_") return std::nullopt;
      if (part.field() == "name") call.append(", ").append(part.text());
    }
  }
  return call.size() > without_arguments ? std::optional(call) : std::nullopt;
}

// A deferred function that recovers.
Node CatchAll(Node node, std::string_view /*exception*/) {
  const bool recovers = node.Is("call_expression") && node.text() == "recover()";
  return recovers ? syntax::EnclosingFunction(node).Child("body") : Node();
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
    .own_call = OwnCall,
    .catch_all = CatchAll,
};

}  // namespace patchvet::go
