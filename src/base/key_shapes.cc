#include "base/key_shapes.h"

#include <algorithm>
#include <bitset>
#include <map>

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include "base/text.h"

namespace patchvet {
namespace {

constexpr size_t kShortestMatch = 16;

struct Shape {
  std::string_view what;
  // Lower-case text of which a line must hold one. Most runs thus compile no expression.
  std::string_view hints;
  LazyRE2 expression;  // Its one group is the secret.
  // Whether its form alone identifies it. Otherwise the value must look random too.
  bool distinctive = true;
};

const Shape kShapes[] = {
    {kPrivateKey,
     "-----begin",
     {R"(-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\\+[rn]|[\s"'+,#*/]|[\w-]+: [\w,. -]+)*)"
      R"(([A-Za-z0-9+/]{20}(?:[A-Za-z0-9+/=]|\\+[rn])*))"}},
    {"an AWS access key", "akia asia", {R"(\b((?:AKIA|ASIA)[A-Z0-9]{16})\b)"}},
    {"a GitHub token",
     "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
     {R"(\b(gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{60,}))"}},
    {"a GitLab token", "glpat-", {R"(\b(glpat-[\w-]{20,}))"}},
    {"a Slack token", "xox", {R"(\b(xox[abeprs]-\d{6,}-[A-Za-z0-9-]{12,}))"}},
    {"a Slack webhook", "hooks.slack", {R"(hooks\.slack\.com/services/(T\w+/B\w+/\w{20,}))"}},
    {"a Stripe key", "k_live_", {R"(\b([sr]k_live_[A-Za-z0-9]{20,}))"}},
    {"a Google API key", "aiza", {R"(\b(AIza[\w-]{35}))"}},
    {"a model provider's API key",
     "sk- hf_",
     {R"(\b(sk-(?:ant|proj|svcacct|or)-[\w-]{32,}|sk-[A-Za-z0-9]{32,}|hf_[A-Za-z0-9]{34,}))"}},
    {"a package registry's token", "npm_ pypi-", {R"(\b(npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{50,}))"}},
    {"a password in a URL", "://", {R"(://[\w.%-]+:([^\s:@/'"${}<>]{10,})@\w)"}, false},
    {"a credential",
     "_key apikey api-key secret token passw",
     {R"((?i)(?:api[_-]?key|access_key|secret(?:_?key)?|token|passw(?:or)?d)["']?)"
      R"(\s*(?::\s*\w+\s*=|:=|=>|[:=])\s*["']([^\s"'{}<>()]{16,})["'])"},
     false},
    {"a credential",
     "_key= secret= token= password=",
     {R"((?:API_KEY|ACCESS_KEY|SECRET(?:_KEY)?|TOKEN|PASSWORD)=([\w+/=-]{16,})(?:\s|$))"},
     false},
};

bool IsHinted(const Shape& shape, std::string_view lower) {
  for (std::string_view rest = shape.hints; !rest.empty();) {
    const std::string_view hint = rest.substr(0, rest.find(' '));
    if (Contains(lower, hint)) return true;
    rest.remove_prefix(std::min(hint.size() + 1, rest.size()));
  }
  return false;
}

}  // namespace

std::vector<KeyMatch> MatchKeyShapes(std::string_view text) {
  if (text.size() < kShortestMatch) return {};
  std::multimap<const char*, KeyMatch> found;  // By start, and then in the order of the shapes.
  const std::string lower = AsciiLower(text);
  for (const Shape& shape : kShapes) {
    if (!IsHinted(shape, lower)) continue;
    re2::StringPiece rest(text.data(), text.size());
    for (re2::StringPiece value; RE2::FindAndConsume(&rest, *shape.expression, &value);) {
      found.emplace(value.data(),
                    KeyMatch{shape.what, shape.distinctive, {value.data(), value.size()}});
    }
  }
  std::vector<KeyMatch> apart;
  for (const auto& [start, match] : found) {
    if (apart.empty() || apart.back().value.end() <= match.value.begin()) apart.push_back(match);
  }
  return apart;
}

bool IsPlaceholder(std::string_view value) {
  const std::string lower = AsciiLower(value.substr(0, 64));
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"example", "xxxxx", "your_", "your-", "placeholder",
                                              "dummy", "sample", "redacted", "changeme"},
      [&](std::string_view word) { return Contains(lower, word); });
}

bool LooksRandom(std::string_view value) {
  const auto kind = [](char c) {
    return absl::ascii_isdigit(c) ? 0 : absl::ascii_isupper(c) ? 1 : absl::ascii_islower(c) ? 2 : 3;
  };
  std::bitset<256> seen;
  size_t switches = 0;
  size_t steps = 0;
  for (size_t i = 0; i < value.size(); ++i) {
    seen.set(static_cast<unsigned char>(value[i]));
    if (i == 0) continue;
    if (kind(value[i]) != kind(value[i - 1]) && kind(value[i]) != 3 && kind(value[i - 1]) != 3) {
      ++switches;
    }
    if (value[i] == value[i - 1] + 1) ++steps;
  }
  return seen.count() >= 10 && switches * 4 >= value.size() && steps * 3 < value.size() &&
         std::ranges::any_of(value, absl::ascii_isdigit);
}

std::vector<std::string_view> KeysIn(std::string_view text) {
  constexpr size_t kLongestKey = 16 << 10;
  static const LazyRE2 kPartOfKey = {"([A-Za-z0-9/][A-Za-z0-9+/=]{7,})"};
  std::vector<std::string_view> keys;
  for (const KeyMatch& match : MatchKeyShapes(text)) {
    if (IsPlaceholder(match.value)) continue;
    if (match.what != kPrivateKey) {
      if (match.distinctive || LooksRandom(match.value)) keys.push_back(match.value);
      continue;
    }
    const std::string_view key = text.substr(match.value.begin() - text.begin(), kLongestKey);
    const size_t end = key.find("-----END");
    re2::StringPiece rest(match.value.data(), end == key.npos ? match.value.size() : end);
    for (re2::StringPiece part; RE2::FindAndConsume(&rest, *kPartOfKey, &part);)
      keys.emplace_back(part.data(), part.size());
  }
  return keys;
}

}  // namespace patchvet
