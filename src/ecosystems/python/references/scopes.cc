// Which names a Python file binds, and which it uses. In doubt, a name counts as bound.
#include "ecosystems/python/references/scopes.h"

#include <algorithm>

#include "base/text.h"
#include "syntax/imports.h"

namespace patchvet::python {
namespace {

using references::Use;
using syntax::IsOneOf;
using syntax::Node;

constexpr std::string_view kScopes = "function_definition class_definition lambda module";

// With Python 2's, and gettext's `_`. Names of the form __x__, and those of exceptions, go by rule.
constexpr std::string_view kBuiltIns =
    "_ abs aiter all anext any apply ascii basestring bin bool breakpoint buffer bytearray bytes "
    "callable chr classmethod cmp compile complex copyright credits delattr dict dir divmod "
    "enumerate eval exec execfile exit file filter float format frozendict frozenset getattr "
    "globals hasattr hash help hex id input int intern isinstance issubclass iter len license list "
    "locals long map max memoryview min next object oct open ord pow print property quit range "
    "raw_input reduce reload repr reveal_type reversed round sentinel set setattr slice sorted "
    "staticmethod str sum super tuple type unichr unicode vars xrange zip BaseException "
    "BaseExceptionGroup Ellipsis Exception ExceptionGroup GeneratorExit KeyboardInterrupt "
    "NotImplemented StopAsyncIteration StopIteration SystemExit Warning";
constexpr std::string_view kErrors =
    "Arithmetic Assertion Attribute BlockingIO BrokenPipe Buffer ChildProcess Connection "
    "ConnectionAborted ConnectionRefused ConnectionReset EOF Environment FileExists FileNotFound "
    "FloatingPoint IO Import ImportCycle Indentation Index Interrupted IsADirectory Key Lookup "
    "Memory ModuleNotFound Name NotADirectory NotImplemented OS Overflow Permission ProcessLookup "
    "PythonFinalization Recursion Reference Runtime Standard Syntax System Tab Timeout Type "
    "UnboundLocal Unicode UnicodeDecode UnicodeEncode UnicodeTranslate Value Windows ZeroDivision";
constexpr std::string_view kWarnings =
    "Bytes Deprecation Encoding Future Import PendingDeprecation Resource Runtime Syntax Unicode "
    "User";

bool IsDunder(std::string_view name) { return name.starts_with("__") && name.ends_with("__"); }

bool IsBuiltIn(std::string_view name) {
  const auto is = [&](std::string_view ending, std::string_view starts) {
    return name.ends_with(ending) && IsOneOf(name.substr(0, name.size() - ending.size()), starts);
  };
  return IsDunder(name) || IsOneOf(name, kBuiltIns) || is("Error", kErrors) ||
         is("Warning", kWarnings);
}

bool Binds(Node name) {
  Node node = name;
  while (node.parent().Is(
      "pattern_list tuple_pattern list_pattern list_splat_pattern dictionary_splat_pattern tuple "
      "list parenthesized_expression list_splat")) {
    node = node.parent();
  }
  const Node parent = node.parent();
  if (node.field() == "left") {
    return parent.Is("assignment augmented_assignment for_statement for_in_clause");
  }
  if (node.field() == "name") return !parent.Is("keyword_argument");
  return parent.Is("parameters lambda_parameters typed_parameter as_pattern_target") ||
         node.field() == "alias" || name.Enclosing("case_pattern type_parameter") ||
         name.Enclosing("type").field() == "left";
}

// Annotations are often never evaluated, and a handler may expect the failure.
bool MayFailHarmlessly(Node name) {
  for (Node node = name; node; node = node.parent()) {
    if (node.Is("type")) return true;
    if (node.field() != "body" || !node.parent().Is("try_statement")) continue;
    for (const Node clause : node.parent().Children()) {
      const std::string_view caught =
          clause.Is("except_clause") ? clause.FirstNamedChild().text() : "";
      if (Contains(caught, "NameError") || Contains(caught, "AttributeError") ||
          Contains(caught, "TypeError")) {
        return true;
      }
    }
  }
  return false;
}

class ModuleReader {
 public:
  explicit ModuleReader(const syntax::Tree& tree) : root_(tree.root()) {
    for (const syntax::Import& import : syntax::FindImports(tree)) AddImport(import);
    std::vector<Node> used;
    root_.Walk([&](Node node) {
      if (node.Is("import_statement import_from_statement future_import_statement")) return false;
      if (node.kind() == "identifier") Visit(node, used);
      return true;
    });
    std::erase_if(module_.functions,
                  [&](const auto& each) { return Count(root_, each.first) > 1; });
    for (const auto& [place, import] : imports_) {
      if (place.first == 0 && bindings_[place] == 1) module_.imports.emplace(place.second, import);
    }
    for (const Node name : used) AddUse(name);
  }

  references::Module module() && { return std::move(module_); }

 private:
  using Place = std::pair<uint32_t, std::string>;  // A scope's node, and a name.

  int Count(Node scope, std::string_view name) const {
    const auto found = bindings_.find({scope.index(), std::string(name)});
    return found == bindings_.end() ? 0 : found->second;
  }

  void Bind(Node scope, std::string_view name) {
    ++bindings_[{scope.index(), std::string(name)}];
    if (scope == root_) module_.names.emplace(name);
  }

  void AddImport(const syntax::Import& import) {
    const Node scope = import.node.Enclosing(kScopes);
    const bool is_from = import.node.field() == "module_name";
    if (!import.guarded) module_.uses.push_back({.module = import.module, .line = import.line});
    for (const syntax::ImportedName& name : import.names) {
      module_.is_open |= name.local == "*";
      Bind(scope, name.local);
      if (import.guarded || name.local == "*") continue;
      Use use{.module = is_from ? import.module : name.target, .line = import.line};
      if (is_from) use.members = {syntax::LastPart(name.target, '.')};
      if (is_from && !IsDunder(use.members[0])) module_.uses.push_back(use);
      imports_[{scope.index(), name.local}] = std::move(use);
    }
  }

  void Visit(Node name, std::vector<Node>& used) {
    const Node parent = name.parent();
    const std::string_view text = name.text();
    // Each of these can make names that the text does not show.
    module_.is_open |= IsOneOf(text, "globals __builtins__") ||
                       (parent.text() == "sys.modules" && name.field() == "attribute");
    if (name.field() == "attribute" || (name.field() == "name" && parent.Is("keyword_argument"))) {
      return;
    }
    if (parent.Is("global_statement")) {
      Bind(root_, text);
    } else if (Binds(name)) {
      const bool is_defined = parent.Is("function_definition class_definition");
      const Node scope = (is_defined ? parent : name).Enclosing(kScopes);
      Bind(scope, text);
      module_.is_open |= scope == root_ && text == "__getattr__";
      if (parent.Is("function_definition") && parent.parent() == root_) {
        module_.functions.emplace(text, parent);
      }
    } else {
      module_.is_open |= IsOneOf(text, "exec locals vars") && name.Enclosing(kScopes) == root_;
      used.push_back(name);
    }
  }

  void AddUse(Node name) {
    Node scope = name.Enclosing(kScopes);
    while (scope && Count(scope, name.text()) == 0) scope = scope.Enclosing(kScopes);
    const Place place(scope.index(), name.text());
    Use use{.members = {place.second}, .line = name.line()};
    const auto import = scope ? imports_.find(place) : imports_.end();
    if (import != imports_.end() && bindings_[place] == 1) {
      use.module = import->second.module;
      use.members = import->second.members;
    } else if (scope ? scope != root_ : IsBuiltIn(name.text())) {
      return;
    }
    Node whole = name;
    while (whole.field() == "object" && whole.parent().field() != "left" &&
           !IsDunder(whole.parent().Child("attribute").text())) {
      whole = whole.parent();
      use.members.emplace_back(whole.Child("attribute").text());
    }
    if (whole.field() == "function") use.call = whole.parent();
    if (!MayFailHarmlessly(name)) module_.uses.push_back(std::move(use));
  }

  const Node root_;
  std::map<Place, int> bindings_;
  std::map<Place, Use> imports_;
  references::Module module_;
};

}  // namespace

references::Module ReadModule(const syntax::Tree& tree) { return ModuleReader(tree).module(); }

}  // namespace patchvet::python
