#pragma once

#include <string>
#include <unordered_map>
#include <vector>

namespace patchvet {

// Takes from both lists the pairs that have the same key. Earlier items are paired first.
template <typename Item>
void CancelMatches(std::vector<Item>& old, std::vector<Item>& now, auto key) {
  std::unordered_map<std::string, int> in_old;
  std::unordered_map<std::string, int> in_now;
  for (const Item& item : old) ++in_old[key(item)];
  for (const Item& item : now) ++in_now[key(item)];
  std::erase_if(old, [&](const Item& item) { return in_now[key(item)]-- > 0; });
  std::erase_if(now, [&](const Item& item) { return in_old[key(item)]-- > 0; });
}

}  // namespace patchvet
