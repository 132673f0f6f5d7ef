#include <algorithm>
#include <optional>

#include "base/path.h"
#include "base/shell.h"
#include "base/text.h"
#include "plan/reading.h"

namespace patchvet {
namespace {

std::optional<size_t> EndOfPhrase(const std::vector<std::string>& words, std::string_view phrase) {
  const std::vector<std::string_view> wanted = Split(phrase, ' ');
  const auto found =
      std::ranges::search(words, wanted, [](std::string_view word, std::string_view name) {
        return word == name || BaseName(word) == name;
      });
  if (found.empty()) return std::nullopt;
  return static_cast<size_t>(found.end() - words.begin());
}

}  // namespace

std::vector<std::string> Step::After(std::string_view phrase) const {
  const size_t end = EndOfPhrase(words, phrase).value_or(words.size());
  return {words.begin() + static_cast<ptrdiff_t>(end), words.end()};
}

bool Step::Runs(std::string_view phrase) const { return EndOfPhrase(words, phrase).has_value(); }

std::vector<std::string> Step::Option(std::string_view name) const {
  std::vector<std::string> values;
  for (size_t i = 1; i < words.size(); ++i) {
    std::string_view rest = words[i];
    if (!ConsumePrefix(rest, name)) continue;
    if (rest.empty()) {
      if (i + 1 < words.size()) values.push_back(words[i + 1]);
    } else if (ConsumePrefix(rest, "=") || name.size() == 2) {
      values.emplace_back(rest);
    }
  }
  return values;
}

std::string Step::Variable(std::string_view name) const {
  std::string_view found;
  for (const std::string& variable : env) {
    if (const auto [key, value] = SplitOnce(variable, "="); key == name) found = value;
  }
  return std::string(found);
}

bool Step::SeemsToRunTests() const {
  if (is_action || recipes::NamesTests(Join(After("install"), " "))) return false;
  const auto is_sign = [](const std::string& word) {
    return word == "--test" || word == "verify" ||
           (!word.starts_with('-') && recipes::NamesTests(BaseName(word)));
  };
  return std::ranges::any_of(words, is_sign) || Runs("make check");
}

std::string Step::CommandLine() const {
  std::vector<std::string> quoted;
  quoted.reserve(words.size());
  for (const std::string& word : words) quoted.push_back(QuoteForShell(word));
  return Join(quoted, " ");
}

std::vector<Step> Recipes::Running(std::string_view phrase) const {
  std::vector<Step> found;
  for (const Step& step : steps()) {
    if (step.for_tests && step.Runs(phrase)) found.push_back(step);
  }
  return found;
}

std::vector<std::string> Recipes::Values(std::string_view phrase, std::string_view name) const {
  std::vector<std::string> values;
  for (const Step& step : Running(phrase)) {
    for (std::string& value :
         step.is_action ? std::vector{step.Variable(name)} : step.Option(name)) {
      if (!value.empty() && std::ranges::count(values, value) == 0)
        values.push_back(std::move(value));
    }
  }
  return values;
}

}  // namespace patchvet
