// The words of every prompt. The built-in ones are the files in templates/.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace patchvet::solve {

class Templates {
 public:
  using Texts = std::map<std::string, std::string, std::less<>>;

  // `overrides` are by name, without ".md". A new one may only be a remedy. InvalidArgument names
  // an unknown template or placeholder.
  static absl::StatusOr<Templates> Load(const Texts& overrides);

  // Each {{name}} takes its value, which is not searched for more of them.
  std::string Fill(std::string_view name, const Texts& values = {}) const;

  // Without "remedy-".
  std::vector<std::string> Remedies() const;

 private:
  Texts texts_;
};

}  // namespace patchvet::solve
