// The tests that live inside a Rust source file: `#[cfg(test)]` items, `#[test]` functions and the
// examples in its documentation.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace patchvet::rust {

// `after` with its tests as `before` has them. Empty if either cannot be parsed. Where the tests
// are the same in both, it is `after` itself.
std::optional<std::string> WithTestsOf(std::string_view before, std::string_view after);

// The code of the examples in Markdown, with the words after each opening fence.
std::string ExamplesIn(std::string_view markdown);

}  // namespace patchvet::rust
