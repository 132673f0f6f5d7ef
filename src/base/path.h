// Paths as text. Nothing here looks at the file system.
#pragma once

#include <string>
#include <string_view>

namespace patchvet {

// "a/b" from "a" and "b". Either may be empty.
std::string JoinPath(std::string_view folder, std::string_view name);

// "a/b" of "a/b/c", "/" of "/a", and "" of "a" and "/".
std::string_view Parent(std::string_view path);
std::string_view BaseName(std::string_view path);

// ".py" of "a/b.py"; empty if the name has none.
std::string_view Extension(std::string_view path);

// Whether `path` is `folder` or below it. The empty folder holds every path.
bool IsWithin(std::string_view path, std::string_view folder);

// Whether any part of `path` is `name`.
bool HasComponent(std::string_view path, std::string_view name);

// Without ".", doubled or trailing slashes, and with ".." folded. "." becomes "".
std::string NormalPath(std::string_view path);

// The way from `folder` to `path`, through ".." if need be. Both start from the same place.
std::string RelativePath(std::string_view path, std::string_view folder);

// Globs as in .gitignore: `*`, `?` and `[...]` stay within one name and `**` crosses folders; a
// pattern without a slash matches at any depth; a match of a folder matches all below it.
bool GlobMatches(std::string_view pattern, std::string_view path);
// Only `path` itself, as one rule of git's does. `pattern` has no final slash.
bool GlobMatchesWhole(std::string_view pattern, std::string_view path);

}  // namespace patchvet
