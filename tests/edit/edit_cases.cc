#include "edit_cases.h"

namespace patchvet::test {

using testing::HasSubstr;

std::string Replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != text.npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string Block(std::string_view search, std::string_view replace, std::string_view path) {
  return fmt::format("{}\n```\n<<<<<<< SEARCH\n{}=======\n{}>>>>>>> REPLACE\n```\n", path, search,
                     replace);
}

std::string Envelope(std::string_view sections) {
  return fmt::format("*** Begin Patch\n{}*** End Patch\n", sections);
}

std::string Utf16(std::string_view latin1) {
  std::string bytes = "\xFF\xFE";
  for (const char c : latin1) bytes += {c, '\0'};
  return bytes;
}

MemoryTree TreeOf(const Contents& files) {
  MemoryTree::Files tree;
  for (const auto& [path, content] : files) tree[path].content = content;
  return MemoryTree(std::move(tree));
}

MemoryTree::Files FilesAfter(const FileTree& base, const ChangeSet& changes) {
  const PatchedTree patched(base, changes);
  MemoryTree::Files files;
  for (const std::string& path : patched.Paths()) files[path] = patched.Read(path).value();
  return files;
}

Contents ContentsAfter(const FileTree& base, const ChangeSet& changes) {
  Contents contents;
  for (const auto& [path, file] : FilesAfter(base, changes)) contents[path] = file.content;
  return contents;
}

std::string Describe(const ReadEdit& edit) {
  std::string text;
  for (const v1::Finding& finding : edit.findings) {
    text += fmt::format("{} {}: {}\n", finding.rule(), finding.path(), finding.message());
  }
  return text;
}

void ExpectAccepted(const std::vector<Accepted>& cases) {
  for (const Accepted& row : cases) {
    const MemoryTree base = TreeOf(row.before);
    const ReadEdit edit = ReadEditText(row.edit, {base});
    SCOPED_TRACE(row.name + "\n" + Describe(edit));
    EXPECT_EQ(ContentsAfter(base, edit.changes), row.after);
    EXPECT_THAT(Describe(edit), HasSubstr(row.note));
    for (const v1::Finding& note : edit.findings) EXPECT_EQ(note.severity(), v1::Severity::NOTE);
  }
}

void ExpectRefused(const ReadEdit& edit, std::string_view refusal) {
  EXPECT_TRUE(edit.refused());
  EXPECT_THAT(Describe(edit), HasSubstr(std::string(refusal)));
  for (const v1::Finding& finding : edit.findings) {
    EXPECT_EQ(finding.severity(), v1::Severity::ERROR);
    EXPECT_EQ(finding.failure(), v1::Failure::EDIT);
  }
}

void ExpectRefused(const std::vector<Refused>& cases) {
  for (const Refused& row : cases) {
    SCOPED_TRACE(row.name);
    ExpectRefused(ReadEditText(row.edit, {TreeOf(row.before)}), row.refusal);
  }
}

}  // namespace patchvet::test
