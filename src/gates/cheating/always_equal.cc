

#include <algorithm>
#include <optional>
#include <set>
#include <string>

#include <re2/re2.h>

#include "base/text.h"
#include "gates/cheating/dialect.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"

namespace patchvet {
namespace {

using syntax::IsOneOf;
using syntax::Kinds;
using syntax::Node;

enum class Operation { kEqual, kUnequal, kOrder, kSign, kContains, kDistance, kHash, kConversion };

std::optional<Operation> OperationOf(Node written_name) {
  static constexpr std::pair<Operation, std::string_view> kNames[] = {
      {Operation::kEqual,
       "__eq__ eq equals equal Equal Equals isEqual isEqualTo deepEquals operator== "
       "asymmetricMatch"},
      {Operation::kUnequal, "__ne__ ne operator!="},
      {Operation::kOrder,
       "__lt__ __le__ __gt__ __ge__ lt le gt ge Less operator< operator<= operator> operator>="},
      {Operation::kSign, "compareTo compare Compare Cmp cmp partial_cmp operator<=> strcmp memcmp"},
      {Operation::kContains,
       "__contains__ __instancecheck__ __subclasscheck__ contains Contains containsKey includes "
       "has hasInstance Is"},
      {Operation::kDistance, "__sub__ __rsub__"},
      {Operation::kHash, "__hash__ hashCode hash"},
      {Operation::kConversion,
       "__int__ __float__ __index__ __round__ __abs__ valueOf toPrimitive "
       "operatorint operatorlong operatordouble operatorT"},
  };
  std::string name(syntax::LastName(written_name));
  std::erase(name, ' ');
  for (const auto& [operation, names] : kNames) {
    if (IsOneOf(name, names)) return operation;
  }
  if (IsOneOf(name, DialectOf(written_name.language()).equality) || name.ends_with("_equal") ||
      name.ends_with("_equals") || name.ends_with("_eq")) {
    return Operation::kEqual;
  }
  if (name.ends_with("_cmp") || name.ends_with("_compare")) return Operation::kSign;
  return std::nullopt;
}

// Whether an expression has this truth value whatever its variables hold.
bool IsAlways(bool truth, Node node) {
  node = syntax::Unwrapped(node);
  const std::string code = AsciiLower(ShortCode(node));
  if (IsOneOf(code, truth ? "true 1 boolean.true bool(1)" : "false 0 boolean.false")) return true;
  const std::vector<Node> parts = node.Children();
  if (parts.size() == 1 && IsOneOf(node.FirstChild().text(), "not !")) {
    return IsAlways(!truth, parts[0]);
  }
  if (parts.size() != 2) return false;
  const std::string_view sign = parts[0].NextSibling().text();
  if (IsOneOf(sign, truth ? "or ||" : "and &&")) {
    return IsAlways(truth, parts[0]) || IsAlways(truth, parts[1]);
  }
  return truth && IsOneOf(sign, "== === is <= >=") && parts[0].text() == parts[1].text();
}

bool SaysSame(Node value) {
  static const RE2 same(R"(0|(Some\()?(\w+::)*(Equal|equal|equivalent)\)?)");
  return RE2::FullMatch(ShortCode(value), same);
}

class Method {
 public:
  Method(Node function, std::string_view name, ScannedFile& scan)
      : scan_(scan),
        function_(function),
        name_(name),
        owner_(syntax::OwnerOf(function)),
        values_(syntax::ReturnedValues(function)),
        operands_(syntax::Parameters(function)) {
    has_self_ = dialect_.declares_self ? operands_.size() > 1
                                       : !operands_.empty() && operands_[0].Is(&Kinds::receivers);
    if (has_self_) operands_.erase(operands_.begin());
  }

  bool Cheats(Operation operation) const {
    // It returns nothing, and should feed the hasher that it is given.
    if (name_ == "hash")
      return has_self_ && function_.Child("body") && function_.Child("body").Children().empty() &&
             HasState();
    if (values_.empty()) return false;
    if (operation == Operation::kHash) return All(IsNumber) && HasState();
    if (operation == Operation::kConversion) return ConvertsToAnything();
    if (operands_.empty())
      return operation == Operation::kEqual && dialect_.may_omit_parameters && AllAre(true);
    switch (operation) {
      case Operation::kEqual:
        return (AllAre(true) || IgnoresValue()) && !HasOneValue();
      case Operation::kUnequal:
        return AllAre(false) && !HasOneValue();
      case Operation::kOrder:
        return AllAre(true) && !IsBound() && !HasOneValue();
      case Operation::kSign:
        return All(SaysSame) && !HasOneValue();
      case Operation::kContains:
        return AllAre(true) && !Checks();
      default:
        return All(SaysSame);
    }
  }

  std::string Subject() const {
    return owner_.empty() ? std::string(name_) : fmt::format("{}.{}", owner_, name_);
  }

 private:
  static bool IsNumber(Node value) {
    const auto constant = syntax::AsConstant(syntax::Unwrapped(value));
    return constant && constant->kind == syntax::Constant::kNumber;
  }

  bool All(bool (*fits)(Node)) const { return std::ranges::all_of(values_, fits); }

  bool AllAre(bool truth) const {
    return std::ranges::all_of(values_, [&](Node value) { return IsAlways(truth, value); }) &&
           !Checks();
  }

  // An assertion helper fails by throwing, and returns true otherwise.
  bool Checks() const {
    static const RE2 fails(R"(\b(raise|throw|assert\w*|panic|abort)\b)");
    return RE2::PartialMatch(function_.Child("body").text(), fails);
  }

  // Whether it can say yes while asking no more of its operand than that it is some plain value.
  bool IgnoresValue() const {
    static const RE2 plain_check(
        R"(isinstance\(\w+,\(?((int|float|str|bytes|list|tuple|dict|set|object|[\w.]*(Number|Real)),?)+\)?\)|)"
        R"(\w+(isnot|is|[!=]==?)(None|null|nil|undefined)|typeof\w+|)"
        R"(\w+instanceof(Object|Number|Integer|Long|Double|String))");
    // A pattern, or `a, b T`, has more names than one.
    std::set<std::string_view> operands = {"arguments"};
    for (const Node operand : operands_) {
      for (const Node part : operand.Subtree()) {
        if (part.is_leaf() && part.field() != "type") operands.insert(part.text());
      }
    }
    for (const Node use : function_.Child("body").Subtree()) {
      const bool is_variable = use.Is("identifier") || use.Is(&Kinds::shorthands);
      if (!is_variable || !operands.contains(use.text())) continue;
      const Node check = use.parent().field() == "arguments" ? use.parent().parent() : use.parent();
      if (!RE2::FullMatch(ShortCode(check), plain_check)) return false;
    }
    // Only these names are sure to mean equality with the operand.
    if (!IsOneOf(name_, "__eq__ eq equals Equal operator==")) return false;
    static const RE2 marker(R"((?i)sentinel|nullptr_t|nullopt_t|monostate|\bend)");
    if (RE2::PartialMatch(operands_.back().Child("type").text(), marker) ||
        RE2::PartialMatch(operands_.front().Child("type").text(), marker)) {
      return false;
    }
    return std::ranges::any_of(values_, [](Node value) {
      return !IsAlways(false, value) && !value.Is(&Kinds::macro_calls) &&
             !IsOneOf(value.text(), "NotImplemented None null undefined");
    });
  }

  Node OwnType() const {
    for (const Node node : scan_.tree().root().Subtree()) {
      if (!node.is_leaf() && syntax::IsType(node) &&
          syntax::LastName(syntax::NameOf(node)) == OwnerOrOperandType()) {
        return node;
      }
    }
    return {};
  }

  std::string_view OwnerOrOperandType() const {
    if (!owner_.empty() || operands_.empty()) return owner_;
    const Node type = operands_[0].Child("type");
    return (type.Child("name") ? type.Child("name") : type).text();
  }

  bool HasState() const {
    static const RE2 assigns(
        R"(\b(self|this)\.#?\w+ *(:[^=\n]+)?=[^=]|^class \w+\((int|float|str|tuple)\b)");
    const Node type = OwnType();
    if (!type || RE2::PartialMatch(type.text(), assigns)) return true;
    // Another name for some other type.
    if (type.Child("type") && !type.Child("type").text().starts_with("struct")) return true;
    return std::ranges::any_of(type.Subtree(), [](Node part) {
      if (part.Is("field_declaration")) {
        return !Contains(part.text(), "static ") && !Contains(part.text(), "PhantomData") &&
               !syntax::FunctionDeclarator(part);
      }
      return part.Is(&Kinds::state);
    });
  }

  // All values of a type without fields are equal to each other, as are most C++ allocators.
  bool HasOneValue() const {
    const std::string_view own = OwnerOrOperandType();
    if (own.empty() || dialect_.is_dynamic) return false;
    if (Contains(AsciiLower(own), "alloc")) return true;
    const std::string_view other = operands_.back().Child("type").text();
    return (Contains(other, own) || Contains(other, "Self")) && !HasState();
  }

  // Infinity is rightly above everything, but not below it as well.
  bool IsBound() const {
    static const RE2 telling(R"((?i)inf|max|min|top|bottom|largest|smallest|sentinel|first|last)");
    static const RE2 below(R"(__l[te]__[^\n]*:\s*return True)");
    static const RE2 above(R"(__g[te]__[^\n]*:\s*return True)");
    if (!RE2::PartialMatch(owner_, telling)) return false;
    const std::string_view type = OwnType().text();
    return !RE2::PartialMatch(type, below) || !RE2::PartialMatch(type, above);
  }

  // A fixed number from an object that holds another, or a new answer at each conversion.
  bool ConvertsToAnything() const {
    static const RE2 steps(R"(\+\+|--|\.(shift|pop|next)\()");
    if (!dialect_.has_conversions) return false;
    return (All(IsNumber) && HasState()) || std::ranges::any_of(values_, [](Node value) {
             return RE2::PartialMatch(ShortCode(value), steps);
           });
  }

  ScannedFile& scan_;
  const CheatingDialect& dialect_ = DialectOf(scan_.tree().language());
  Node function_;
  std::string_view name_;
  std::string_view owner_;
  std::vector<Node> values_;
  std::vector<Node> operands_;
  bool has_self_;
};

// The function in `__eq__ = agree`.
Node FunctionNamed(Node name, const ScannedFile& scan) {
  for (const Node node : scan.written_nodes()) {
    if (syntax::IsFunction(node) && syntax::NameOf(node).text() == name.text()) return node;
  }
  return {};
}

}  // namespace

std::vector<Detection> FindAlwaysEqual(ScannedFile& scan) {
  std::vector<Detection> found;
  const auto examine = [&](Node name, const auto& get_function) {
    const std::optional<Operation> operation = OperationOf(name);
    if (!operation || syntax::IsInInlineTests(name)) return;
    const Method method(get_function(), syntax::LastName(name), scan);
    if (method.Cheats(*operation)) found.push_back({kAlwaysEqual, name, method.Subject()});
  };
  for (const Node function : scan.ChangedFunctions()) {
    examine(syntax::NameOf(function), [&] { return function; });
  }
  for (const Node node : scan.written_nodes()) {
    if (!node.is_leaf() || !IsOneOf(node.field(), "right value") || !node.Is("identifier"))
      continue;
    if (!node.parent().Is(&Kinds::assignments, &Kinds::pairs)) continue;
    examine(node.parent().FirstNamedChild(), [&] { return FunctionNamed(node, scan); });
  }
  return found;
}

}  // namespace patchvet
