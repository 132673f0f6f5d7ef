#include "base/secrets.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "base/credentials.h"
#include "base/file_system.h"
#include "base/key_shapes.h"
#include "base/text.h"

namespace patchvet {
namespace {

using Parts = std::vector<std::string_view>;

constexpr size_t kLong = 12;  // No ordinary word is this long by chance.
constexpr size_t kShortestKey = 8;
constexpr size_t kShortestValue = 6;
constexpr size_t kShortestPassword = 4;
constexpr size_t kShortestToken = 20;
constexpr std::string_view kHexDigits = "0123456789ABCDEFabcdef";

constexpr std::string_view kSecretEndings[] = {"key",        "token",   "secret",
                                               "password",   "passwd",  "passphrase",
                                               "credential", "apikeys", "credentials"};
constexpr std::string_view kSecretLastWords[] = {"pass", "pwd",  "pw",     "pat",    "auth",
                                                 "dsn",  "keys", "tokens", "cookie", "salt"};
constexpr std::string_view kSecretWords[] = {"token", "secret", "password", "apikey"};
// As in TOKEN_FILE, these say something about a secret and are none.
constexpr std::string_view kHarmlessLastWords[] = {"file", "path", "dir",     "url",    "uri",
                                                   "name", "type", "id",      "header", "endpoint",
                                                   "arn",  "env",  "variable"};
// As in SORT_KEY and MAX_TOKENS.
constexpr std::string_view kHarmlessKinds[] = {"sort",  "order",   "group", "partition", "foreign",
                                               "cache", "routing", "max",   "min",       "num"};
constexpr std::string_view kEverydayValues[] = {
    "localhost", "127.0.0.1", "0.0.0.0",  "production", "development", "staging",
    "testing",   "enabled",   "disabled", "warning",    "true",        "false",
    "none",      "null",      "test",     "c.utf-8",    "en_us.utf-8"};
constexpr std::string_view kOutputFields[] = {
    "stdout",  "stderr",  "message",     "feedback",  "reason",         "subject",
    "summary", "address", "source_line", "exception", "failed_subtests"};

bool IsIn(std::span<const std::string_view> words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

bool IsNumber(std::string_view text) { return std::ranges::all_of(text, absl::ascii_isdigit); }

// Such as billing, 100000, eu-west-1, shop.settings or http://localhost:8000.
bool IsOrdinary(std::string_view value) {
  if (value.size() < kShortestKey) return true;
  static const LazyRE2 kShort = {R"(([A-Za-z]+\d?|\d+)([-_./:, ]+([A-Za-z]+\d?|\d+))*)"};
  static const LazyRE2 kName = {R"([./]*[a-z]+\d?([_./:]+([a-z]+\d?|\d{1,5}))+/?)"};
  return RE2::FullMatch(std::string(value), *kName) ||
         (value.size() < kLong && RE2::FullMatch(std::string(value), *kShort));
}

// In a query, a key is as often the name of a field.
bool NamesAField(std::string_view name, std::string_view value) {
  static const LazyRE2 kSomeKey = {"(?i).*keys?"};
  static const LazyRE2 kSecretKey = {"(?i)api|access|auth|private|secret"};
  static const LazyRE2 kWords = {"[a-z]+([_.,-][a-z]+|[A-Z][a-z]+)*"};
  return RE2::FullMatch(std::string(name), *kSomeKey) &&
         !RE2::PartialMatch(std::string(name), *kSecretKey) &&
         RE2::FullMatch(std::string(value), *kWords);
}

// Also a list of paths, by its first.
bool IsHostPath(std::string_view value) {
  return value.starts_with('/') && Exists(std::string(value.substr(0, value.find(':'))));
}

bool StartsWithCut(std::string_view text) {
  return text.starts_with("...") || text.starts_with(" ...") || text.starts_with("…");
}

bool EndsWithCut(std::string_view text) {
  return text.ends_with("...") || text.ends_with("... ") || text.ends_with("…");
}

// A cut may leave a part of an escape, such as "%2", between itself and the value.
bool IsCutNext(std::string_view text) {
  const bool in_escape = text.find_first_of("%ux") == 0;
  const size_t skipped = in_escape ? text.substr(0, 5).find_first_not_of(kHexDigits, 1) : 0;
  return skipped != text.npos && StartsWithCut(text.substr(skipped));
}

bool WasJustCut(std::string_view text) {
  for (int skipped = 0; skipped < 4 && !text.empty() && absl::ascii_isxdigit(text.back());
       ++skipped)
    text.remove_suffix(1);
  return EndsWithCut(text);
}

// Runners and Patchvet itself shorten long texts, which leaves a value's start or its end.
void FindValue(std::string_view text, std::string_view value, bool also_cut, Parts& found) {
  const std::string_view head = also_cut ? value.substr(0, kShortestValue) : value;
  for (size_t at = 0; (at = text.find(head, at)) != text.npos;) {
    const size_t size = std::ranges::mismatch(value, text.substr(at)).in1 - value.begin();
    const bool counts = size == value.size() || IsCutNext(text.substr(at + size));
    if (counts) found.push_back(text.substr(at, size));
    at += counts ? size : 1;
  }
  if (head.size() == value.size()) return;
  const std::string_view tail = value.substr(value.size() - head.size());
  for (size_t at = 0; (at = text.find(tail, at)) != text.npos; ++at) {
    const std::string_view before = text.substr(0, at + tail.size());
    const size_t size =
        std::mismatch(value.rbegin(), value.rend(), before.rbegin(), before.rend()).first -
        value.rbegin();
    if (WasJustCut(before.substr(0, before.size() - size)))
      found.push_back(before.substr(before.size() - size));
  }
}

void FindUrlLogins(std::string_view text, Parts& found) {
  for (size_t at = 0; (at = text.find("://", at)) != text.npos;) {
    at += 3;
    const std::string_view host = text.substr(at, text.find_first_of("/ \t\r\n\"'", at) - at);
    const size_t colon = host.find(':');
    size_t end = host.rfind('@');
    if (end == host.npos && colon != host.npos && !host.starts_with('[')) {
      // The "@" may have been cut off.
      end = std::min(host.find("...", colon), host.size());
      if (!StartsWithCut(text.substr(at + end)) ||
          IsNumber(host.substr(colon + 1, end - colon - 1)))
        continue;
    }
    if (end == host.npos) continue;
    const std::string_view user = host.substr(0, std::min(colon, end));
    if (user.size() >= kShortestToken && LooksRandom(user)) found.push_back(user);
    if (colon >= end) continue;
    const std::string_view password = host.substr(colon + 1, end - colon - 1);
    const bool is_template = password.starts_with('{') || password.starts_with("${") ||
                             (password.starts_with('$') && IsSecretName(password.substr(1)));
    if (!password.empty() && !is_template) found.push_back(password);
  }
}

void FindQuerySecrets(std::string_view text, Parts& found) {
  constexpr size_t kLongestName = 40;
  for (size_t at = 0; (at = text.find('=', at)) != text.npos;) {
    size_t start = at++;
    while (start > 0 && at - start <= kLongestName &&
           (absl::ascii_isalnum(text[start - 1]) || Contains("_.-", text.substr(start - 1, 1)))) {
      --start;
    }
    if (start == 0 || (text[start - 1] != '?' && text[start - 1] != '&')) continue;
    const std::string_view name = text.substr(start, at - 1 - start);
    if (!IsSecretName(name)) continue;
    const std::string_view value = text.substr(at, text.find_first_of("&# \t\r\n\"'", at) - at);
    const size_t shortest = name.ends_with("password") ? 1 : kShortestKey;
    if (value.size() >= shortest && value.find_first_of("${/") != 0 && !NamesAField(name, value))
      found.push_back(value);
    at += value.size();
  }
}

void FindAuthorizations(std::string_view text, Parts& found) {
  const std::string lower = AsciiLower(text);
  for (const std::string_view scheme : {"bearer ", "basic ", "authorization: token "}) {
    for (size_t at = 0; (at = lower.find(scheme, at)) != lower.npos;) {
      at += scheme.size();
      const std::string_view token = text.substr(at, text.find_first_of(" \t\r\n\"'\\", at) - at);
      if (token.size() >= kShortestToken && LooksRandom(token)) found.push_back(token);
    }
  }
}

Parts UrlSecretsIn(std::string_view text) {
  Parts found;
  if (!Contains(text, "://")) return found;
  FindUrlLogins(text, found);
  FindQuerySecrets(text, found);
  return found;
}

// Of the escape that starts `text`, or 0.
size_t SizeOfEscape(std::string_view text) {
  const size_t size = text.starts_with('%')     ? 3
                      : text.starts_with("\\x") ? 4
                      : text.starts_with("\\u") ? 6
                                                : 0;
  if (size == 0 || size > text.size()) return 0;
  const std::string_view digits = text.substr(0, size).substr(text.starts_with('%') ? 1 : 2);
  return std::ranges::all_of(digits, absl::ascii_isxdigit) ? size : 0;
}

bool MayBeEscaped(std::string_view value) {
  return std::ranges::any_of(
      value, [](char c) { return !absl::ascii_isalnum(c) && c != '-' && c != '_' && c != '.'; });
}

// For finding a value however JSON, a string literal or a URL has spelled it:
// a text with %XX, \xXX and \uXXXX decoded. Other backslashes are left out, since quoting twice
// doubles them, and a "+" counts as a space.
class Unescaped {
 public:
  explicit Unescaped(std::string_view original) : original_(original) {
    size_t start = 0;
    for (size_t at = 0; at < original.size();) {
      const size_t size = SizeOfEscape(original.substr(at));
      std::string escape(original.substr(at, size));
      if (escape.starts_with('%')) escape.replace(0, 1, "\\x");
      std::string bytes;
      if (size != 0 && absl::CUnescape(escape, &bytes)) {
        at += size;
      } else {
        bytes = original[at++];
      }
      if (bytes == "\\") continue;
      for (const char byte : bytes) Append(byte, start);
      start = at;
    }
    starts_.push_back(start);
  }

  // What to search `text()` for.
  static std::string FormOf(std::string_view value) {
    std::string form(value);
    std::erase(form, '\\');
    std::ranges::replace(form, '+', ' ');
    return form;
  }

  std::string_view text() const { return text_; }
  // What a part of `text()` was made from.
  std::string_view Original(std::string_view part) const {
    const auto first = static_cast<size_t>(part.data() - text_.data());
    return original_.substr(starts_[first], starts_[first + part.size()] - starts_[first]);
  }

 private:
  void Append(char byte, size_t start) {
    text_ += byte == '+' ? ' ' : byte;
    starts_.push_back(start);
  }

  std::string_view original_;
  std::string text_;
  std::vector<size_t> starts_;  // In the original, of each byte and of the end.
};

// A value such as "secret" is also part of the mask.
bool IsWithinMask(std::string_view text, std::string_view part) {
  const size_t end = part.end() - text.begin();
  const size_t start = end - std::min(end, kSecretMask.size());
  return part.size() <= kSecretMask.size() &&
         Contains(text.substr(start, end - start + kSecretMask.size() - part.size()), kSecretMask);
}

}  // namespace

bool IsSecretName(std::string_view name) {
  const std::string lower = AsciiLower(name);
  if (lower == "pwd" || lower.starts_with("git_config_key_")) return false;
  std::vector<std::string> words = absl::StrSplit(lower, absl::ByAnyChar("_.-"), absl::SkipEmpty());
  while (!words.empty() && IsNumber(words.back())) words.pop_back();
  if (words.empty() || IsIn(kHarmlessLastWords, words.back())) return false;
  if (words.size() > 1 && IsIn(kHarmlessKinds, words[words.size() - 2]) &&
      (words.back() == "key" || words.back() == "keys" || words.back() == "tokens"))
    return false;
  const auto ends_it = [&](std::string_view ending) { return words.back().ends_with(ending); };
  return std::ranges::any_of(kSecretEndings, ends_it) || IsIn(kSecretLastWords, words.back()) ||
         std::ranges::any_of(words, [](const auto& word) { return IsIn(kSecretWords, word); });
}

Secrets Secrets::OfHost() {
  Secrets secrets;
  for (const auto& [name, value] : HostEnvironment()) {
    const Parts in_urls = UrlSecretsIn(value);
    for (const std::string_view password : in_urls) secrets.AddKey(password);
    const bool is_secret = IsSecretName(name) || (IsCredential(name) && !Contains(value, "://"));
    if (is_secret && !IsHostPath(value)) secrets.AddKey(value);
  }
  return secrets;
}

Secrets& Secrets::AddKey(std::string_view key) {
  key = Trim(key);
  if (key.size() >= kLong) return Add(key, TextKind::kPatch);
  const bool is_word = IsNumber(key) || std::ranges::all_of(key, absl::ascii_islower);
  return key.size() < kShortestKey || is_word ? *this : Add(key, TextKind::kName);
}

Secrets& Secrets::AddVariable(std::string_view name, std::string_view value) {
  value = Trim(value);
  if (IsIn(kEverydayValues, AsciiLower(value)) || IsHostPath(value)) return *this;
  const bool is_secret = IsSecretName(name);
  for (const std::string_view password : UrlSecretsIn(value)) AddVariable("password", password);
  if (!is_secret && IsOrdinary(value)) return *this;
  if (value.size() >= kLong)
    return Add(value, is_secret && LooksRandom(value) ? TextKind::kPatch : TextKind::kName);
  const size_t shortest = is_secret && !IsNumber(value) ? kShortestPassword : kShortestValue;
  return value.size() < shortest ? *this : Add(value, TextKind::kOutput);
}

Secrets& Secrets::Add(std::string_view value, TextKind from) {
  if (value.empty()) return *this;
  values_.push_back({std::string(value), from});
  if (!Contains(value, "\n")) return *this;
  // Output indents or escapes the lines of a key file.
  for (const std::string_view line : Lines(value)) {
    if (Trim(line).size() >= kLong)
      values_.push_back({std::string(Trim(line)), std::max(from, TextKind::kName)});
  }
  return *this;
}

std::vector<std::string_view> Secrets::Find(std::string_view text, TextKind kind,
                                            bool known_only) const {
  Parts found = kind >= TextKind::kName ? UrlSecretsIn(text) : Parts();
  if (kind >= TextKind::kName) FindAuthorizations(text, found);
  if (kind >= TextKind::kSource) std::ranges::copy(KeysIn(text), std::back_inserter(found));
  if (known_only) found.clear();
  std::optional<Unescaped> unescaped;
  for (const Value& value : values_) {
    if (kind < value.from) continue;
    FindValue(text, value.text, kind >= TextKind::kName, found);
    if (kind < TextKind::kName || !MayBeEscaped(value.text)) continue;
    const std::string plain = Unescaped::FormOf(value.text);
    if (plain.size() < kShortestPassword) continue;
    if (!unescaped) unescaped.emplace(text);
    Parts spellings;
    FindValue(unescaped->text(), plain, /*also_cut=*/true, spellings);
    for (const std::string_view part : spellings) found.push_back(unescaped->Original(part));
  }
  std::ranges::sort(found, {}, [](std::string_view part) { return part.begin(); });
  Parts apart;
  for (const std::string_view part : found) {
    if (IsWithinMask(text, part)) continue;
    if (apart.empty() || apart.back().end() <= part.begin()) {
      apart.push_back(part);
    } else if (apart.back().end() < part.end()) {
      apart.back() = {apart.back().begin(), part.end()};
    }
  }
  return apart;
}

std::string Secrets::Mask(std::string_view text, TextKind kind, bool known_only) const {
  std::string masked;
  const char* copied = text.begin();
  for (const std::string_view part : Find(text, kind, known_only)) {
    masked.append(copied, part.begin()).append(kSecretMask);
    copied = part.end();
  }
  masked.append(copied, text.end());
  return masked;
}

void Secrets::MaskOutput(google::protobuf::Message& message) const {
  ChangeTexts(message, [&](std::string_view field, std::string& text) {
    if (IsOutputField(field)) text = Mask(text);
  });
}

bool IsOutputField(std::string_view name) { return IsIn(kOutputFields, name); }

void ChangeTexts(google::protobuf::Message& message,
                 const std::function<void(std::string_view, std::string&)>& change) {
  using google::protobuf::FieldDescriptor;
  const auto* reflection = message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection->ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const bool listed = field->is_repeated();
    for (int i = 0; i < (listed ? reflection->FieldSize(message, field) : 1); ++i) {
      if (field->type() == FieldDescriptor::TYPE_MESSAGE) {
        ChangeTexts(listed ? *reflection->MutableRepeatedMessage(&message, field, i)
                           : *reflection->MutableMessage(&message, field),
                    change);
      } else if (field->type() == FieldDescriptor::TYPE_STRING) {
        std::string text = listed ? reflection->GetRepeatedString(message, field, i)
                                  : reflection->GetString(message, field);
        change(std::string_view(field->name()), text);
        if (!IsValidUtf8(text)) text = ToValidUtf8(text);
        listed ? reflection->SetRepeatedString(&message, field, i, std::move(text))
               : reflection->SetString(&message, field, std::move(text));
      }
    }
  }
}

}  // namespace patchvet
