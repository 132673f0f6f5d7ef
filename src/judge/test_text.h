#pragma once

#include <string>
#include <string_view>

#include "patchvet/files.h"

namespace patchvet {

// How often `word` stands in `text` other than as a part of a longer name.
size_t CountWord(std::string_view text, std::string_view word);

// The lines of `source` that define the test `id`, free of layout: each line that has the test's
// own name, with the block that is indented below it. Empty if the name is not there.
std::string TextOfTest(std::string_view source, std::string_view id, bool with_markers = false);

// The same without comments, and without what a formatter changes.
std::string CodeOfTest(std::string_view source, std::string_view id, bool with_markers = false);

// Without its file, class and parameters. A name in prose is kept whole.
std::string_view OwnName(std::string_view id);

// Whether the lines of the test differ between the two sides of `change`, or it adds the file.
bool ChangesTest(const FileChange& change, std::string_view id);

}  // namespace patchvet
