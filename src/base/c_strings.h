#pragma once

#include <string>
#include <vector>

namespace patchvet {

// The null-terminated array that exec and posix_spawn take. It points into `strings`.
inline std::vector<char*> CStrings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace patchvet
