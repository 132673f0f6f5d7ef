#include "base/command_secrets.h"

#include <re2/re2.h>

#include "base/key_shapes.h"
#include "base/text.h"

namespace patchvet {
namespace {

// A word such as "postgres", or a file's name, is left, so that the command can be run again.
void AddValue(const std::string& value, Secrets& secrets) {
  static const LazyRE2 kHarmless = {
      R"(.{0,5}|[a-z]{0,11}|[$`].*|[a-z_.-]*/[a-z_./-]*|[\w./-]+\.[a-z]{2,4})"};
  if (RE2::FullMatch(value, *kHarmless) || IsPlaceholder(value)) return;
  secrets.AddVariable("password", value).Add(value, TextKind::kName);
}

}  // namespace

void AddSecretsOfCommand(std::string_view command, Secrets& secrets) {
  constexpr size_t kLongest = 16 << 10;  // Each value costs a search through all output.
  if (command.find_first_of("=:-") == command.npos) return;
  static const LazyRE2 kName = {R"(([\w.-]+)(=|: *| +))"};
  static const LazyRE2 kValue = {
      R"re((?i:(?:bearer|basic|token) +)?(?:"([^"]*)"|'([^']*)'|([^-\s"';&|<>()][^\s"';&|<>()]*)))re"};
  const std::string text = ToValidUtf8(command.substr(0, kLongest));
  re2::StringPiece rest(text);
  std::string name;
  std::string separator;
  while (RE2::FindAndConsume(&rest, *kName, &name, &separator)) {
    // No secret follows "test_token.py ", "test_token.py::" or "--no-auth ".
    const bool gives_value = separator.starts_with(' ')
                                 ? name.starts_with("--") && !name.starts_with("--no-")
                                 : !std::string_view(rest.data(), rest.size()).starts_with(':');
    if (!gives_value || !(IsSecretName(name) || AsciiLower(name).ends_with("authorization")))
      continue;
    std::string in_double_quotes;
    std::string in_single_quotes;
    std::string bare;
    if (RE2::Consume(&rest, *kValue, &in_double_quotes, &in_single_quotes, &bare))
      AddValue(in_double_quotes.append(in_single_quotes).append(bare), secrets);
  }
}

}  // namespace patchvet
