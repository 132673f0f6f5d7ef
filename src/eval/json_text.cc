#include "eval/json_text.h"

#include <algorithm>
#include <charconv>

#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include "base/text.h"

namespace patchvet::eval {
namespace {

constexpr int kDeepest = 200;
constexpr std::string_view kEscapes = "\"\\/bfnrt";
constexpr std::string_view kEscaped = "\"\\/\b\f\n\r\t";

std::optional<uint32_t> CodeUnit(std::string_view text) {
  uint32_t unit = 0;
  if (text.size() < 6 || !text.starts_with("\\u")) return std::nullopt;
  const char* end = text.data() + 6;
  return std::from_chars(text.data() + 2, end, unit, 16).ptr == end ? std::optional(unit)
                                                                    : std::nullopt;
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  absl::Status Whole(std::vector<JsonMember>& members) {
    SkipSpace();
    if (Peek() != '{' && Peek() != '[') return Expected("an object");
    RETURN_IF_ERROR(Container(0, &members));
    SkipSpace();
    return at_ == text_.size() ? absl::OkStatus() : Expected("the end");
  }

 private:
  char Peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }
  void SkipSpace() { at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); }

  bool Take(char expected) {
    SkipSpace();
    if (Peek() != expected) return false;
    ++at_;
    return true;
  }

  absl::Status Expected(std::string_view what) const {
    if (at_ >= text_.size()) return InvalidArgument("it ends where JSON needs {}", what);
    const std::string_view rest = text_.substr(at_, 20);
    return InvalidArgument("JSON needs {} at `{}`", what,
                           ToValidUtf8(rest.substr(0, rest.find_first_of("\r\n"))));
  }

  absl::Status String() {
    if (!Take('"')) return Expected("a string");
    for (; at_ < text_.size() && text_[at_] != '"'; ++at_) {
      if (static_cast<unsigned char>(text_[at_]) < ' ') return Expected("a closing quote");
      if (text_[at_] != '\\' || CodeUnit(text_.substr(at_))) continue;
      ++at_;
      if (kEscapes.find(Peek()) == std::string_view::npos) return Expected("an escape");
    }
    return Take('"') ? absl::OkStatus() : Expected("a closing quote");
  }

  absl::Status Value(int depth) {
    static const LazyRE2 kScalar = {
        R"(true|false|null|NaN|-?(Infinity|(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?))"};
    if (Peek() == '"') return String();
    if (Peek() == '{' || Peek() == '[') return Container(depth + 1, nullptr);
    const size_t end = std::min(text_.find_first_of(",]} \t\r\n", at_), text_.size());
    if (!RE2::FullMatch({text_.data() + at_, end - at_}, *kScalar)) return Expected("a value");
    at_ = end;
    return absl::OkStatus();
  }

  absl::Status Container(int depth, std::vector<JsonMember>* members) {
    if (depth > kDeepest) return InvalidArgument("it is nested more than {} deep", kDeepest);
    const char close = text_[at_++] == '{' ? '}' : ']';
    if (Take(close)) return absl::OkStatus();
    do {
      std::string_view key;
      SkipSpace();
      if (const size_t start = at_; close == '}') {
        RETURN_IF_ERROR(String());
        key = text_.substr(start, at_ - start);
        if (!Take(':')) return Expected("a colon");
        SkipSpace();
      }
      const size_t start = at_;
      RETURN_IF_ERROR(Value(depth));
      if (members != nullptr) {
        members->push_back({JsonString(key).value_or(""), text_.substr(start, at_ - start)});
      }
    } while (Take(','));
    return Take(close) ? absl::OkStatus() : Expected(fmt::format("a comma or `{}`", close));
  }

  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<JsonMember>> JsonMembers(std::string_view text) {
  std::vector<JsonMember> members;
  RETURN_IF_ERROR(Scanner(text).Whole(members));
  return members;
}

std::optional<std::string> JsonString(std::string_view value) {
  if (value.size() < 2 || value.front() != '"') return std::nullopt;
  value = value.substr(1, value.size() - 2);
  std::string text;
  for (size_t escape = 0; (escape = value.find('\\')) != std::string_view::npos;) {
    text += value.substr(0, escape);
    value.remove_prefix(escape);
    const std::optional<uint32_t> unit = CodeUnit(value);
    if (!unit) {
      const size_t which = value.size() > 1 ? kEscapes.find(value[1]) : std::string_view::npos;
      if (which == std::string_view::npos) return std::nullopt;
      text += kEscaped[which];
      value.remove_prefix(2);
      continue;
    }
    value.remove_prefix(6);
    char32_t code = *unit;
    if (const uint32_t low = CodeUnit(value).value_or(0); code >> 10 == 0x36 && low >> 10 == 0x37) {
      code = 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF);
      value.remove_prefix(6);
    }
    text += FromCodePoints(std::u32string(1, code >> 11 == 0x1B ? U'\uFFFD' : code));
  }
  text += value;
  return ToValidUtf8(text);
}

std::string JsonQuoted(std::string_view text) { return nlohmann::json(ToValidUtf8(text)).dump(); }

JsonObject& JsonObject::Add(std::string_view key, std::string_view value) {
  members_ += (members_.empty() ? "" : ", ") + JsonQuoted(key) + ": ";
  // Within JSON, a line can end only between its tokens.
  std::ranges::copy_if(value, std::back_inserter(members_),
                       [](char byte) { return byte != '\n' && byte != '\r'; });
  return *this;
}

JsonObject& JsonObject::AddText(std::string_view key, std::string_view text) {
  return Add(key, JsonQuoted(text));
}

}  // namespace patchvet::eval
