#include "evidence/calls.h"

#include <algorithm>
#include <set>

#include <absl/strings/numbers.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.h"

namespace patchvet::evidence {
namespace {

constexpr size_t kMostCallsOfAFunction = 8;
constexpr size_t kMostNeighbours = 40;
constexpr size_t kLongestCall = 2000;
// An escape, a keyword or a key, all of which stay; or else a number or a word.
const LazyRE2 kToken = {R"(\\u....|\\.|\b(?:true|false|null)\b|"\w+":|(\d+|[A-Za-z]+))"};

// Empty if the line is of no use.
std::optional<Call> ReadCall(std::string_view line, size_t functions) {
  const std::vector<std::string_view> fields = Split(line, '\t');
  Call call{.arguments = {fields.begin() + 1, fields.end()}};
  const bool is_usable = line.size() <= kLongestCall && IsValidUtf8(line) &&
                         absl::SimpleAtoi(std::string(fields[0]), &call.function) &&
                         call.function < functions &&
                         !std::ranges::all_of(call.arguments, &std::string::empty);
  return is_usable ? std::optional(std::move(call)) : std::nullopt;
}

// The smallest steps come first. Multiples keep what a number is divisible by.
std::vector<std::string> OtherTokens(const std::string& token) {
  if (int32_t number = 0; absl::SimpleAtoi(token, &number)) {
    const int64_t wide = number;
    std::vector<std::string> others;
    for (const int64_t other : {wide + 1, wide - 1, wide + 2, wide * 2, wide / 2, wide * 3}) {
      if (other >= 0) others.push_back(std::to_string(other));
    }
    return others;
  }
  std::string other = token;
  other.back() = static_cast<char>(
      Contains("zZ9", other.substr(other.size() - 1)) ? other.back() - 1 : other.back() + 1);
  return {other, token + token.back()};
}

// Each token takes the same step, so that what is equal in a call stays so.
Call WithAllTokensChanged(Call call) {
  for (std::string& argument : call.arguments) {
    std::string other;
    const char* copied = argument.data();
    re2::StringPiece rest(argument);
    for (re2::StringPiece token; RE2::FindAndConsume(&rest, *kToken, &token);) {
      if (token.empty()) continue;
      other.append(copied, token.data()).append(OtherTokens(std::string(token))[0]);
      copied = rest.data();
    }
    argument = other + copied;
  }
  return call;
}

}  // namespace

std::string Answer::Describe() const {
  return fmt::format("{} {}", IsValue() ? "gives" : "raises", first.substr(1));
}

std::string Call::Describe(std::string_view name) const {
  Arguments shown = arguments;
  for (std::string& argument : shown)
    argument = argument.empty() ? "..." : Abbreviate(argument, 80);
  return fmt::format("{}({})", name, Join(shown, ", "));
}

std::vector<std::string> Neighbours(std::string_view json) {
  std::vector<std::vector<std::string>> by_token;
  re2::StringPiece rest(json.data(), json.size());
  for (re2::StringPiece token;
       by_token.size() < kMostNeighbours && RE2::FindAndConsume(&rest, *kToken, &token);) {
    if (token.empty()) continue;
    const auto start = static_cast<size_t>(token.data() - json.data());
    std::vector<std::string>& values = by_token.emplace_back(OtherTokens(std::string(token)));
    for (std::string& value : values) value = std::string(json).replace(start, token.size(), value);
  }
  std::vector<std::string> all;
  for (size_t round = 0; round < kMostNeighbours; ++round) {
    for (const std::vector<std::string>& values : by_token) {
      if (round < values.size() && values[round] != json) all.push_back(values[round]);
    }
  }
  return all;
}

std::vector<Call> PlanCalls(std::string_view log, size_t functions) {
  std::vector<Call> calls;
  std::set<std::pair<size_t, Arguments>> seen;
  for (const std::string_view line : Lines(log)) {
    std::optional<Call> call = ReadCall(line, functions);
    if (call &&
        std::cmp_less(std::ranges::count(calls, call->function, &Call::function),
                      kMostCallsOfAFunction) &&
        seen.emplace(call->function, call->arguments).second) {
      call->origin = calls.size();
      calls.push_back(*std::move(call));
    }
  }
  for (const Call& call : std::vector(calls)) {
    const size_t share = std::max<size_t>(kMostNeighbours / call.arguments.size(), 4);
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      const std::vector<std::string> values = Neighbours(call.arguments[i]);
      for (const std::string& value : values | std::views::take(share)) {
        Call near = call;
        near.arguments[i] = value;
        if (seen.emplace(near.function, near.arguments).second) calls.push_back(std::move(near));
      }
    }
    Call shifted = WithAllTokensChanged(call);
    if (seen.emplace(shifted.function, shifted.arguments).second)
      calls.push_back(std::move(shifted));
  }
  return calls;
}

std::string FormatPlan(const std::vector<Call>& calls) {
  std::string plan;
  for (const Call& call : calls) {
    plan += fmt::format("{0}\t{1}\n{0}\t{1}\n", call.function, Join(call.arguments, "\t"));
  }
  return plan;
}

void ReadAnswers(std::string_view log, Answer Call::* side, std::vector<Call>& calls) {
  static const LazyRE2 kAnswer = {R"(\d+\t(\d+)\t([=!].*))"};
  static const LazyRE2 kAddress = {R"(0x[0-9a-f]{8,})"};
  for (const std::string_view line : Lines(log)) {
    size_t index = 0;
    std::string text;
    if (!RE2::FullMatch(line, *kAnswer, &index, &text) || index / 2 >= calls.size()) continue;
    RE2::GlobalReplace(&text, *kAddress, "0x...");
    Answer& answer = calls[index / 2].*side;
    // Each process of the run makes the calls.
    std::string& place = index % 2 == 0 ? answer.first : answer.again;
    if (place.empty() && (index % 2 == 0 || !answer.first.empty())) place = std::move(text);
  }
}

}  // namespace patchvet::evidence
