#include "dispatch/forges/forge.h"

#include <algorithm>

#include <absl/time/time.h>

#include "base/text.h"

namespace patchvet::dispatch {
namespace {

constexpr const ForgeKind& (*kForges[])() = {GitHub, GitLab, Gitea};

}  // namespace

absl::StatusOr<std::vector<Pull>> PullsFrom(const std::string& branch,
                                            const absl::StatusOr<std::vector<Document>>& listed,
                                            Pull (*read)(const Document&)) {
  RETURN_IF_ERROR(listed.status());
  std::vector<Pull> pulls;
  for (const Document& json : *listed) {
    Pull pull = read(json);
    if (pull.branch == branch && !pull.from_fork) pulls.push_back(std::move(pull));
  }
  return pulls;
}

absl::StatusOr<const ForgeKind*> ForgeNamed(std::string_view name) {
  std::vector<std::string_view> names;
  for (const auto row : kForges) {
    if (row().name == AsciiLower(name)) return &row();
    names.push_back(row().name);
  }
  return InvalidArgument("there is no forge `{}`; there are {}", Abbreviate(name, 100),
                         Join(names, ", "));
}

const ForgeKind* ForgeAt(std::string_view host) {
  for (const auto row : kForges) {
    if (std::ranges::count(row().hosts, host) > 0) return &row();
  }
  return nullptr;
}

double ReadTime(const std::string& text) {
  for (const char* format :
       {"%Y-%m-%dT%H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%S UTC", "%Y-%m-%d %H:%M:%S %z"}) {
    if (absl::Time time; absl::ParseTime(format, text, &time, nullptr))
      return absl::ToDoubleSeconds(time - absl::UnixEpoch());
  }
  return 0;
}

}  // namespace patchvet::dispatch
