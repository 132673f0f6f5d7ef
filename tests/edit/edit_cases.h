// Reading an edit against files in memory, and tables of such cases.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>

#include "base/trees.h"
#include "edit/edit.h"
#include "support/scratch.h"

namespace patchvet::test {

inline const std::string kShapes = R"(def area(width, height):
    check(width)
    return width + height


def perimeter(width, height):
    check(width)
    return 2 * (width + height)


def check(value):
    assert value >= 0
)";
inline const std::string kWrongLine = "    return width + height\n";
inline const std::string kRightLine = "    return width * height\n";
inline const std::string kChange = "-" + kWrongLine + "+" + kRightLine;
inline const std::string kHeader = "--- a/shapes.py\n+++ b/shapes.py\n";
inline const std::string kBody =
    " def area(width, height):\n     check(width)\n" + kChange + " \n \n";
inline const std::string kDiff = kHeader + "@@ -1,5 +1,5 @@\n" + kBody;

// Replaces every occurrence.
std::string Replaced(std::string text, std::string_view from, std::string_view to);
std::string Block(std::string_view search, std::string_view replace,
                  std::string_view path = "shapes.py");
std::string Envelope(std::string_view sections);
std::string Utf16(std::string_view latin1);

MemoryTree TreeOf(const Contents& files);
MemoryTree::Files FilesAfter(const FileTree& base, const ChangeSet& changes);
Contents ContentsAfter(const FileTree& base, const ChangeSet& changes);

// One line for each finding: its rule, path and message.
std::string Describe(const ReadEdit& edit);

struct Accepted {
  std::string name;
  std::string edit;
  std::string note;  // Part of Describe() of the result.
  Contents before = {{"shapes.py", kShapes}};
  Contents after = {{"shapes.py", Replaced(kShapes, kWrongLine, kRightLine)}};
};

struct Refused {
  std::string name;
  std::string edit;
  std::string refusal;  // Part of Describe() of the result.
  Contents before = {{"shapes.py", kShapes}};
};

void ExpectAccepted(const std::vector<Accepted>& cases);
void ExpectRefused(const std::vector<Refused>& cases);
void ExpectRefused(const ReadEdit& edit, std::string_view refusal);

}  // namespace patchvet::test
