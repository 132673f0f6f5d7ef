

#include <algorithm>
#include <string>

#include "gates/syntax/fault.h"

namespace patchvet {
namespace {

constexpr std::string_view kDigits = "0123456789";

// Each step returns false on an error, which is then `problem_` at `at_`.
class JsonChecker {
 public:
  JsonChecker(std::string_view text, JsonDialect dialect)
      : text_(text), lenient_(dialect == JsonDialect::kWithComments) {}

  std::optional<syntax::SyntaxError> Check() {
    if (Document()) return std::nullopt;
    return syntax::SyntaxError{.start = syntax::SourceText(text_).PositionOf(at_),
                               .message = problem_};
  }

 private:
  bool Document() {
    if (!Space()) return false;
    if (lenient_ && at_ == text_.size()) return true;
    do {
      if (!Value() || !Space()) return false;
      if (!Separator()) return false;
    } while (!closers_.empty());
    return at_ == text_.size() || Fail("unexpected text after the end of the document");
  }

  // Opens containers up to the first value that is whole: a scalar or an empty container.
  bool Value() {
    while (TakeOneOf("[{")) {
      const char closer = text_[at_ - 1] == '[' ? ']' : '}';
      if (!Space()) return false;
      if (Take({&closer, 1})) return true;
      closers_ += closer;
      if (closer == '}' && !Key()) return false;
    }
    if (Take("\"")) return RestOfString();
    return Take("true") || Take("false") || Take("null") || Number();
  }

  // Closes containers up to where the next value starts, or to the end of the document.
  bool Separator() {
    while (!closers_.empty()) {
      const size_t comma = at_;
      const bool has_comma = Take(",");
      if (!Space()) return false;
      if (!Take({&closers_.back(), 1})) {
        if (!has_comma) return Fail(fmt::format("expected `,` or `{}`", closers_.back()));
        return closers_.back() == ']' || Key();
      }
      if (has_comma && !lenient_) {
        at_ = comma;
        return Fail("a comma is not allowed after the last item");
      }
      closers_.pop_back();
      if (!Space()) return false;
    }
    return true;
  }

  bool Key() {
    if (!Take("\"")) return Fail("expected a key in double quotes");
    return RestOfString() && Space() && (Take(":") || Fail("expected `:` after the key")) &&
           Space();
  }

  bool RestOfString() {
    while (!Take("\"")) {
      if (at_ == text_.size() || text_[at_] == '\n') return Fail("the string is not closed");
      if (static_cast<unsigned char>(text_[at_]) < ' ') {
        return Fail("a control character in a string must be escaped");
      }
      if (text_[at_++] != '\\' || TakeOneOf("\"\\/bfnrt")) continue;
      if (!Take("u")) return Fail("invalid escape; write a backslash as `\\\\`");
      for (int digit = 0; digit < 4; ++digit) {
        if (!TakeOneOf("0123456789abcdefABCDEF")) return Fail("`\\u` needs four hex digits");
      }
    }
    return true;
  }

  bool Number() {
    Take("-");
    if (!Take("0") && !TakeAll(kDigits)) return Fail("expected a value");
    if (Take(".") && !TakeAll(kDigits)) return Fail("expected a digit");
    if (!TakeOneOf("eE")) return true;
    TakeOneOf("+-");
    return TakeAll(kDigits) || Fail("expected a digit");
  }

  bool Space() {
    while (true) {
      TakeAll(" \t\r\n");
      const std::string_view next = text_.substr(at_, 2);
      if (next != "//" && next != "/*") return true;
      if (!lenient_) return Fail("comments are not allowed");
      const std::string_view closer = next == "//" ? "\n" : "*/";
      const size_t end = text_.find(closer, at_ + 2);
      if (end == std::string_view::npos && next == "/*") return Fail("the comment is not closed");
      at_ = end == std::string_view::npos ? text_.size() : end + closer.size();
    }
  }

  bool Take(std::string_view word) {
    if (!text_.substr(at_).starts_with(word)) return false;
    at_ += word.size();
    return true;
  }

  bool TakeOneOf(std::string_view characters) {
    if (at_ == text_.size() || characters.find(text_[at_]) == std::string_view::npos) return false;
    ++at_;
    return true;
  }

  bool TakeAll(std::string_view characters) {
    const size_t end = std::min(text_.find_first_not_of(characters, at_), text_.size());
    return std::exchange(at_, end) != end;
  }

  bool Fail(std::string problem) {
    problem_ = std::move(problem);
    return false;
  }

  std::string_view text_;
  bool lenient_;
  size_t at_ = 0;
  std::string closers_;  // Of the containers that are open.
  std::string problem_;
};

}  // namespace

std::optional<syntax::SyntaxError> CheckJson(std::string_view text, JsonDialect dialect) {
  return JsonChecker(syntax::WithoutByteOrderMark(text), dialect).Check();
}

}  // namespace patchvet
