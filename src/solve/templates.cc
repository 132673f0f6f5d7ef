#include "solve/templates.h"

#include <ranges>
#include <set>

#include <re2/re2.h>

#include "base/embedded_files.h"
#include "base/text.h"

namespace patchvet::solve {
namespace {

constexpr std::string_view kRemedy = "remedy-";

std::set<std::string> PlaceholdersIn(const std::string& text) {
  static const LazyRE2 kPlaceholder = {R"(\{\{([a-z_]+)\}\})"};
  std::set<std::string> names;
  re2::StringPiece rest(text);
  for (std::string name; RE2::FindAndConsume(&rest, *kPlaceholder, &name);) names.insert(name);
  return names;
}

}  // namespace

absl::StatusOr<Templates> Templates::Load(const Texts& overrides) {
  Texts built_in;
  for (const auto& [file, text] : EmbeddedFolder("solve/templates")) {
    built_in.emplace(file.substr(0, file.rfind('.')), text);
  }
  Templates templates;
  templates.texts_ = built_in;
  for (const auto& [name, saved] : overrides) {
    // That remedy has all the placeholders that any has.
    const auto model = built_in.find(name.starts_with(kRemedy) ? "remedy-other-format" : name);
    if (model == built_in.end()) {
      return InvalidArgument("{}.md is no template; known: {}", name,
                             Join(std::views::keys(built_in), ", "));
    }
    const std::string text = Join(Lines(ToValidUtf8(DecodeSavedText(saved))), "\n");
    const std::set<std::string> allowed = PlaceholdersIn(model->second);
    for (const std::string& placeholder : PlaceholdersIn(text)) {
      if (!allowed.contains(placeholder))
        return InvalidArgument("the template {}.md has no placeholder `{}`; known: {}", name,
                               placeholder, Join(allowed, ", "));
    }
    templates.texts_[name] = text;
  }
  return templates;
}

std::string Templates::Fill(std::string_view name, const Texts& values) const {
  std::string_view rest = texts_.at(std::string(name));
  std::string text;
  for (size_t open = 0; (open = rest.find("{{")) != rest.npos;) {
    const size_t close = rest.find("}}", open);
    const auto value =
        close == rest.npos ? values.end() : values.find(rest.substr(open + 2, close - open - 2));
    if (value == values.end()) {
      text.append(rest.substr(0, open + 1));
      rest.remove_prefix(open + 1);
      continue;
    }
    text.append(rest.substr(0, open)).append(value->second);
    rest.remove_prefix(close + 2);
    // An empty paragraph leaves no gap.
    while (value->second.empty() && text.ends_with("\n\n") && rest.starts_with('\n'))
      rest.remove_prefix(1);
  }
  return std::string(Trim(text.append(rest)));
}

std::vector<std::string> Templates::Remedies() const {
  std::vector<std::string> names;
  for (const auto& [name, text] : texts_) {
    if (name.starts_with(kRemedy)) names.push_back(name.substr(kRemedy.size()));
  }
  return names;
}

}  // namespace patchvet::solve
