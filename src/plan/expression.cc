// GitHub's expressions, as far as a matrix and constants decide them.
#include <re2/re2.h>

#include "base/text.h"
#include "plan/reading.h"

namespace patchvet::recipes {
namespace {

using Value = std::optional<std::string>;

Value Truth(bool value) { return value ? "true" : "false"; }

Value Call(const std::string& function, const std::vector<Value>& arguments) {
  if (arguments.empty()) {
    return Truth(function == "success" || function == "always");
  }
  for (const Value& argument : arguments) {
    if (!argument) return std::nullopt;
  }
  if (function == "format") {
    std::string text = *arguments[0];
    for (size_t i = 1; i < arguments.size(); ++i) {
      const std::string place = "{" + std::to_string(i - 1) + "}";
      if (const size_t at = text.find(place); at != std::string::npos)
        text.replace(at, place.size(), *arguments[i]);
    }
    return text;
  }
  if (arguments.size() == 1) return function == "fromjson" ? arguments[0] : std::nullopt;
  const std::string whole = AsciiLower(*arguments[0]);
  const std::string part = AsciiLower(*arguments[1]);
  if (function == "contains") return Truth(Contains(whole, part));
  if (function == "startswith") return Truth(whole.starts_with(part));
  if (function == "endswith") return Truth(whole.ends_with(part));
  return std::nullopt;
}

class Expression {
 public:
  Expression(std::string_view text, const Variables& context) : rest_(text), context_(context) {}

  Value Whole() {
    const Value value = Either();
    return Trim(rest_).empty() ? value : std::nullopt;
  }

 private:
  bool Take(std::string_view sign) {
    rest_ = Trim(rest_);
    return ConsumePrefix(rest_, sign);
  }

  // What is not known is mostly an input that nobody gave, so its default counts.
  Value Either() {
    Value value = Both();
    while (Take("||")) {
      Value other = Both();
      if (value ? !IsTruthy(*value) : other && IsTruthy(*other)) value = std::move(other);
    }
    return value;
  }

  Value Both() {
    Value value = Comparison();
    while (Take("&&")) {
      Value other = Comparison();
      if (value ? IsTruthy(*value) : other && !IsTruthy(*other)) value = std::move(other);
    }
    return value;
  }

  Value Comparison() {
    Value left = Operand();
    const bool equal = Take("==");
    if (!equal && !Take("!=")) return left;
    const Value right = Operand();
    if (!left || !right) return std::nullopt;
    return Truth((AsciiLower(*left) == AsciiLower(*right)) == equal);
  }

  Value Operand() {
    if (++operands_ > 100) return std::nullopt;
    if (Take("!")) {
      const Value value = Operand();
      return value ? Truth(!IsTruthy(*value)) : value;
    }
    if (Take("(")) {
      const Value value = Either();
      return Take(")") ? value : std::nullopt;
    }
    static const LazyRE2 kOperand = {R"('((?:[^']|'')*)'|([\w.*-]+))"};
    re2::StringPiece rest(rest_.data(), rest_.size());
    std::string text;
    std::string name;
    if (!RE2::Consume(&rest, *kOperand, &text, &name)) return std::nullopt;
    rest_ = {rest.data(), rest.size()};
    if (name.empty()) return text;
    if (!Take("(")) return Named(name);
    std::vector<Value> arguments;
    if (Take(")")) return Call(AsciiLower(name), arguments);
    do {
      arguments.push_back(Either());
    } while (Take(","));
    return Take(")") ? Call(AsciiLower(name), arguments) : std::nullopt;
  }

  Value Named(const std::string& name) const {
    if (name == "true" || name == "false" || (name[0] >= '0' && name[0] <= '9')) return name;
    if (const auto found = context_.find(AsciiLower(name)); found != context_.end())
      return Contains(found->second, kUnknown) ? Value() : found->second;
    if (name == "null" || context_.contains(SplitOnce(name, ".").first)) return "";
    return std::nullopt;
  }

  std::string_view rest_;
  const Variables& context_;
  int operands_ = 0;
};

}  // namespace

bool IsTruthy(std::string_view value) { return !value.empty() && value != "false" && value != "0"; }

std::optional<std::string> Evaluate(std::string_view expression, const Variables& context) {
  return Expression(expression, context).Whole();
}

}  // namespace patchvet::recipes
