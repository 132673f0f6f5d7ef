#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gates/analysis/sides.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

inline constexpr std::string_view kAssertionRemoved = "assertion-removed";

// As in `t.Errorf(...)` and `t.equal(...)`, for a Language whose tests are handed such an object.
bool AssertsOnTestObject(syntax::Node call);

// In the order of the text, without those such as `assert True`.
std::vector<syntax::Node> FindAssertions(const syntax::Tree& tree);

// The name of the outermost function around `node`, or the quoted title of the nearest `it(...)`.
std::string_view TestAround(syntax::Node node);

// Counts the assertions that are neither moved nor replaced by others, and adds a finding for each
// file that loses any.
uint32_t FindRemovedAssertions(std::span<const Sides> files, std::vector<v1::Finding>& findings);

}  // namespace patchvet
