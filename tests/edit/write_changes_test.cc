#include "edit_cases.h"

namespace patchvet::test {
namespace {

const File kOld{.content = "old"};
const File kNew{.content = "new"};

std::string Listing(const ScratchFolder& folder) {
  return folder.Shell("find . -mindepth 1 -printf '%P %y\\n' | sort | tr '\\n' ,");
}

TEST(WriteChanges, AddsReplacesAndRemoves) {
  const ScratchFolder folder;
  folder.Write(
      {{"changed", "old"}, {"emptied/d/f", "old"}, {"was_file", "old"}, {"was_folder/d/f", "old"}});
  ASSERT_OK(WriteChanges(folder.path(), {{"changed", kOld, kNew},
                                         {"emptied/d/f", kOld, {}},
                                         {"link", {}, File{FileMode::kSymlink, "changed"}},
                                         {"was_file", kOld, {}},
                                         {"was_file/d/f", {}, kNew},
                                         {"was_folder", {}, kNew},
                                         {"was_folder/d/f", kOld, {}}}));
  EXPECT_EQ(Listing(folder),
            "changed f,link l,was_file d,was_file/d d,was_file/d/f f,was_folder f,");
  EXPECT_EQ(folder.Read(),
            (Contents{{"changed", "new"}, {"was_file/d/f", "new"}, {"was_folder", "new"}}));
}

TEST(WriteChanges, KeepsPermissions) {
  const ScratchFolder folder;
  folder.Write({{"a", "old"}, {"b", "old"}, {"c", "old"}});
  folder.Shell("chmod 600 a; chmod 640 b; chmod 604 c");
  ASSERT_OK(WriteChanges(folder.path(), {{"a", kOld, kNew},
                                         {"b", kOld, File{FileMode::kExecutable, "old"}},
                                         {"c", kOld, {}},
                                         {"d", {}, kOld, "c"}}));
  EXPECT_EQ(folder.Shell("stat -c %a a b d"), "600\n750\n604\n");
}

TEST(WriteChanges, LeavesNoTraceWhenAnyChangeFails) {
  const ScratchFolder outside;
  outside.Write({{"f", "old"}});
  const ScratchFolder folder;
  folder.Write({{"a", "old"}, {"b", "old"}, {"x/kept", "old"}, {"y", "edited since"}});
  folder.Shell("ln -s " + outside.path() + " z; ln -s z/f zf");
  const std::string listing = Listing(folder);
  const Contents contents = folder.Read();

  for (const FileChange& bad : ChangeSet{{"missing", kOld, kNew},
                                         {"x", {}, kNew},
                                         {"y", kOld, kNew},
                                         {"y", {}, kNew},
                                         {"y/f", {}, kNew},
                                         {"z/f", kOld, kNew},
                                         {"z/g", {}, kNew},
                                         {"zf", kOld, kNew}}) {
    SCOPED_TRACE(bad.path);
    const absl::Status status =
        WriteChanges(folder.path(), {{"a", kOld, kNew}, {"b", kOld, {}}, {"c/d/e", {}, kNew}, bad});
    EXPECT_EQ(status.code(), absl::StatusCode::kFailedPrecondition) << status;
    EXPECT_EQ(Listing(folder), listing);
    EXPECT_EQ(folder.Read(), contents);
  }
  EXPECT_EQ(outside.Read(), (Contents{{"f", "old"}}));
  EXPECT_EQ(WriteChanges(folder.path(), {{".git/x", {}, kNew}}).code(),
            absl::StatusCode::kInvalidArgument);
}

}  // namespace
}  // namespace patchvet::test
