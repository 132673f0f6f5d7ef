// Random changes, written out and read back. Each seed gives the same case on every run.

#include <filesystem>
#include <random>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "edit_cases.h"

namespace patchvet::test {
namespace {

using Files = MemoryTree::Files;

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  size_t Below(size_t limit) { return engine_() % limit; }
  bool OneIn(size_t odds) { return Below(odds) == 0; }
  std::string Among(const std::vector<std::string>& choices) {
    return choices[Below(choices.size())];
  }

 private:
  std::mt19937 engine_;
};

// Lines that repeat and that look like the syntax of a patch, with any line ends and encoding.
std::string AwkwardLines(Dice& dice, size_t count) {
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    text += dice.Among({"x",
                        "x",
                        "",
                        "",
                        " ",
                        "  x",
                        "-- a/f",
                        "++ b/f",
                        "- ",
                        "- item",
                        "+ item",
                        "```",
                        "@@ -1 +1 @@",
                        "\\ No newline",
                        "=======",
                        "<<<<<<< SEARCH",
                        "é",
                        "*** End Patch",
                        "diff --git a/f b/f",
                        "\xEF\xBB\xBFx",
                        "a\rb",
                        "2.0"});
    if (dice.OneIn(60)) text += '\xE9';
    text += dice.OneIn(10) ? "\r\n" : "\n";
  }
  return text;
}

std::string Mutated(Dice& dice, std::string text) {
  for (size_t left = 1 + dice.Below(3); left > 0; --left) {
    const size_t at = dice.Below(text.size() + 1);
    const size_t length = dice.Below(12);
    text.replace(at, length, AwkwardLines(dice, dice.Below(3)));
  }
  return text;
}

File RandomFile(Dice& dice) {
  if (dice.OneIn(10)) return {FileMode::kSymlink, dice.Among({"one", "two"})};
  File file{dice.OneIn(5) ? FileMode::kExecutable : FileMode::kRegular,
            AwkwardLines(dice, dice.Below(40))};
  if (dice.OneIn(4) && !file.content.empty()) file.content.pop_back();
  if (dice.OneIn(8)) {
    file.content += '\0';
    for (int i = 0; i < 300; ++i) file.content += static_cast<char>(dice.Below(256));
  }
  return file;
}

struct Trees {
  Files before;
  Files after;
};

Trees RandomTrees(Dice& dice, int files) {
  Trees trees;
  for (int i = 0; i < files; ++i) {
    const std::string path =
        dice.Among({"f", "a/f", "b/f", "with space/f b/", "größe", "q\"\t\\"}) + std::to_string(i);
    const File file = RandomFile(dice);
    File changed = file;
    if (file.mode != FileMode::kSymlink) changed.content = Mutated(dice, file.content);
    const size_t kind = dice.Below(10);
    if (kind != 0) trees.before[path] = file;
    if (kind == 1) continue;
    if (kind == 2) {
      trees.after[path + dice.Among({" moved", "/below"})] = dice.OneIn(2) ? file : changed;
    } else {
      trees.after[path] = kind == 3 ? RandomFile(dice) : changed;
    }
    if (kind == 4) trees.after[path + ".copy"] = file;
  }
  return trees;
}

ChangeSet Additions(const Files& files) {
  ChangeSet changes;
  for (const auto& [path, file] : files) changes.push_back({.path = path, .after = file});
  return changes;
}

Files FilesIn(const ScratchFolder& folder) {
  Files files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path())) {
    const std::string path = RelativePath(entry.path().native(), folder.path());
    if (HasComponent(path, ".git")) continue;
    if (entry.is_symlink()) {
      files[path] = {FileMode::kSymlink, ReadLink(entry.path()).value()};
    } else if (entry.is_regular_file()) {
      files[path] = {IsExecutableFile(entry.path()) ? FileMode::kExecutable : FileMode::kRegular,
                     ReadFile(entry.path()).value()};
    }
  }
  return files;
}

void ExpectSameFiles(const Files& actual, const Files& expected) {
  EXPECT_EQ(actual.size(), expected.size());
  for (const auto& [path, file] : expected) {
    ASSERT_TRUE(actual.contains(path)) << path;
    EXPECT_EQ(actual.at(path).mode, file.mode) << path;
    ASSERT_EQ(actual.at(path).content, file.content) << path;
  }
}

class AgainstGit : public testing::TestWithParam<unsigned> {};

TEST_P(AgainstGit, ItsDiffsAreReadAndOursApply) {
  Dice dice(GetParam());
  const Trees trees = RandomTrees(dice, 60);
  const MemoryTree base(trees.before);
  const ScratchFolder repository;
  ASSERT_OK(WriteChanges(repository.path(), Additions(trees.before)));
  repository.Commit({});
  repository.Shell("git rm -rq .");
  ASSERT_OK(WriteChanges(repository.path(), Additions(trees.after)));
  repository.Commit({});

  ChangeSet changes;
  for (const std::string_view command :
       {"diff HEAD~ --no-renames", "diff HEAD~ -U0", "diff HEAD~ -U1 --no-prefix",
        "-c core.quotePath=false diff HEAD~ -C -C", "format-patch -1 --stdout", "show --stat -M"}) {
    const std::string diff = repository.Shell(fmt::format("git {} --binary", command));
    const ReadEdit edit = ReadEditText(diff, {base});
    SCOPED_TRACE(fmt::format("{}\n{}", command, Describe(edit)));
    ASSERT_FALSE(edit.refused());
    ExpectSameFiles(FilesAfter(base, edit.changes), trees.after);
    changes = edit.changes;
  }

  ASSERT_OK_AND_ASSIGN(const std::string diff, RenderDiff(changes));
  EXPECT_TRUE(IsValidUtf8(diff));
  ExpectSameFiles(FilesAfter(base, ReadEditText(diff, {base}).changes), trees.after);
  repository.Shell("git checkout -q HEAD~; git apply --whitespace=nowarn", diff);
  ExpectSameFiles(FilesIn(repository), trees.after);

  const ScratchFolder folder;
  ASSERT_OK(WriteChanges(folder.path(), Additions(trees.before)));
  ASSERT_OK(WriteChanges(folder.path(), changes));
  ExpectSameFiles(FilesIn(folder), trees.after);
}

INSTANTIATE_TEST_SUITE_P(Seeds, AgainstGit, testing::Range(0U, 4U));

TEST(Mails, ASeriesIsAppliedInOrder) {
  const ScratchFolder repository;
  repository.Commit({{"f", kShapes}});
  repository.Shell(
      "echo one >>f; git commit -qam 'One\n\nf\n```\nquoted\n```\n@@ -1 +1 @@'\n"
      "cp f g; git add g; git commit -qm Two; git mv f h; git commit -qm Three");
  ExpectAccepted({{"series",
                   repository.Shell("git format-patch -3 -C -C --stdout"),
                   "",
                   {{"f", kShapes}},
                   repository.Read()}});
}

// One change to a file of distinct lines, and the texts that a model might write for it.
struct Writings {
  std::string before;
  std::string after;
  std::vector<std::string> texts;
};

Writings RandomWritings(Dice& dice) {
  int serial = 0;
  const auto lines = [&](size_t count) {
    std::string text;
    for (; count > 0; --count) {
      if (dice.OneIn(5)) text += "\n";
      text += dice.Among({"", "    ", "\t"});
      text += dice.Among({"call(", "é = ", "- item "}) + std::to_string(++serial) + "\n";
    }
    return text;
  };
  const auto prefixed = [](char prefix, std::string_view text) {
    std::string result;
    for (const std::string_view line : Lines(text)) result += fmt::format("{}{}\n", prefix, line);
    return result;
  };
  Writings writings;
  std::string misnumbered = "--- a/f.py\n+++ b/f.py\n";
  std::string unnumbered;
  std::string blocks;
  for (size_t hunks = 1 + dice.Below(4); hunks > 0; --hunks) {
    const std::string gap = lines(dice.Below(5));
    const std::string context = lines(1 + dice.Below(2));
    const std::string removed = lines(dice.Below(3));
    const std::string added = lines(dice.Below(3) + (removed.empty() ? 1 : 0));
    writings.before.append(gap).append(context).append(removed);
    writings.after.append(gap).append(context).append(added);
    const std::string body = prefixed(' ', context) + prefixed('-', removed) + prefixed('+', added);
    const size_t start = dice.Below(99);
    misnumbered += fmt::format("@@ -{0},{1} +{0},{1} @@\n{2}", start, dice.Below(9), body);
    unnumbered += "@@\n" + body;
    blocks += "Next:\n\n" + Block(context + removed, context + added, "f.py");
  }
  writings.texts = {"```diff\n" + misnumbered + "```\n",
                    "f.py\n" + Replaced(unnumbered, "\n \n", "\n\n"), blocks,
                    Envelope("*** Update File: f.py\n" + unnumbered),
                    "f.py\n```python\n" + writings.after + "```\n"};
  return writings;
}

TEST(EveryFormat, ReadsBackAsTheSameTree) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const Writings writings = RandomWritings(dice);
    const std::string file_ending = dice.Among({"\n", "\r\n"});
    const std::string patch_ending = dice.Among({"\n", "\r\n"});
    for (const std::string& text : writings.texts) {
      const std::string reply = "Here is the fix.\n\n" + text + "\nNotes:\n- It is tested.\n";
      ExpectAccepted({{fmt::format("seed {}\n{}", seed, reply),
                       Replaced(reply, "\n", patch_ending),
                       "",
                       {{"f.py", Replaced(writings.before, "\n", file_ending)}},
                       {{"f.py", Replaced(writings.after, "\n", file_ending)}}}});
      if (HasFailure()) return;
    }
  }
}

TEST(EveryFormat, WithAnEndMarkIsRefusedWhereverItIsCut) {
  Dice dice(1);
  const Writings writings = RandomWritings(dice);
  const MemoryTree base = TreeOf({{"f.py", writings.before}});
  for (const std::string& text : {writings.texts[0], writings.texts[3], writings.texts[4]}) {
    for (size_t length = 20; length + 1 < text.size(); ++length) {
      SCOPED_TRACE(text.substr(0, length));
      ExpectRefused(ReadEditText(text.substr(0, length), {base}), "edit-cut-off");
      if (HasFailure()) return;
    }
  }
}

}  // namespace
}  // namespace patchvet::test
