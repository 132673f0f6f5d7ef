// Undoing what saving, pasting and quoting do to an edit's text.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "edit/text/line.h"

namespace patchvet::edit {

// UTF-8 with newlines, and without a byte-order mark or a terminal's colours.
std::string PlainText(std::string_view saved);

// Drops `margin` from the start of the lines, if all that are not blank have it.
void DropMargin(std::span<Line> lines, std::string_view margin);

// Drops the indentation, the mail quotation marks and the trailing spaces that every line has.
void DropCommonMargins(std::span<Line> lines);

}  // namespace patchvet::edit
