// The one place that masks secrets. docs/security.md has the rules.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <google/protobuf/message.h>

namespace patchvet {

inline constexpr std::string_view kSecretMask = "[secret]";

// A password may well be an ordinary word, so the more a wrong mask would spoil, the less is
// masked. Each kind of text loses what the kinds before it lose.
enum class TextKind : uint8_t {
  kPatch,   // Is applied, or names a file: values that cannot be there by chance.
  kSource,  // Is shown to a model that edits it: also well-known shapes of keys.
  kName,    // A command, a task or an id: also long values, and passwords in URLs.
  kOutput,  // Was printed: also short values.
};

// Such as GITHUB_TOKEN, db.password or SECRET_KEY_BASE.
bool IsSecretName(std::string_view name);

// Known values, and the rules that find unknown ones. The same values and text always give the
// same result, and masking it again changes nothing.
class Secrets {
 public:
  // The secret-looking values of this process's environment.
  static Secrets OfHost();

  // A key or token. Local servers take words such as "none" for one, which are left alone.
  Secrets& AddKey(std::string_view key);
  // A variable that the user has given and that may hold anything, as by --env or in a .env file.
  Secrets& AddVariable(std::string_view name, std::string_view value);
  // Masks `value`, however short, in text of the kind `from` and later ones.
  Secrets& Add(std::string_view value, TextKind from);

  // The parts of `text` to mask, in order and apart. A value counts too where "..." cuts it short.
  // With `known_only`, the rules for unknown values are left out.
  std::vector<std::string_view> Find(std::string_view text, TextKind kind,
                                     bool known_only = false) const;
  std::string Mask(std::string_view text, TextKind kind = TextKind::kOutput,
                   bool known_only = false) const;

  // Masks the fields that hold what a command printed, however deep. Ids, paths and diffs stay.
  void MaskOutput(google::protobuf::Message& message) const;

 private:
  struct Value {
    std::string text;
    TextKind from;
  };

  std::vector<Value> values_;
};

bool IsOutputField(std::string_view name);

// Calls `change` with the field's name and the text of each string in `message`, however deep.
void ChangeTexts(google::protobuf::Message& message,
                 const std::function<void(std::string_view, std::string&)>& change);

}  // namespace patchvet
