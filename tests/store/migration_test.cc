#include <thread>

#include <gmock/gmock.h>

#include "base/file_system.h"
#include "store/database.h"
#include "store/run_store.h"
#include "support/scratch.h"

namespace patchvet::store {
namespace {

using testing::HasSubstr;

constexpr const char* kScripts[] = {
    "CREATE TABLE notes (text TEXT)",
    "ALTER TABLE notes ADD COLUMN stars INTEGER; UPDATE notes SET stars = length(text)",
    "DELETE FROM notes; SELECT * FROM nowhere"};

class MigrationTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_OK(Open(1).value()->Run("INSERT INTO notes VALUES ('abc')")); }

  absl::StatusOr<std::unique_ptr<Database>> Open(size_t version) const {
    return Database::Open(path_, {"notebook", 7, std::span(kScripts).first(version)});
  }

  test::ScratchFolder folder_;
  const std::string path_ = folder_.path() + "/notes.db";
};

TEST_F(MigrationTest, ManyAtOnceBringAnOldFileUpToDateOnce) {
  std::vector<std::jthread> openers(8);
  for (std::jthread& opener : openers) {
    opener = std::jthread([&] {
      ASSERT_OK_AND_ASSIGN(const auto database, Open(2));
      EXPECT_EQ(database->Integer("SELECT stars FROM notes").value(), 3);
      EXPECT_EQ(database->Integer("PRAGMA user_version").value(), 2);
    });
  }
}

TEST_F(MigrationTest, OneThatFailsChangesNothing) {
  EXPECT_THAT(Message(Open(3).status()), HasSubstr("nowhere"));
  ASSERT_OK_AND_ASSIGN(const auto database, Open(1));
  EXPECT_EQ(database->Integer("SELECT count(*) FROM notes").value(), 1);
}

TEST_F(MigrationTest, AnOlderProgramStopsWritingToANewerFile) {
  ASSERT_OK_AND_ASSIGN(const auto older, Open(1));
  ASSERT_OK(Open(2).status());
  EXPECT_THAT(Message(older->Write([&] { return older->Run("DELETE FROM notes"); })),
              HasSubstr("a newer Patchvet"));
  EXPECT_THAT(Message(Open(1).status()), HasSubstr("its schema is 2, and this one's is 1"));
}

TEST_F(MigrationTest, AnotherProgramsFileIsLeftAlone) {
  EXPECT_THAT(Message(Database::Open(path_, RunSchema()).status()), HasSubstr("something else"));
  EXPECT_EQ(Open(1).value()->Integer("SELECT count(*) FROM sqlite_master").value(), 1);
}

// A new version needs a new dump: `sqlite3 runs.db .dump` of one reviewed run, with the two
// pragmas.
TEST(RunSchemaTest, AStoreOfEachVersionCanBeRead) {
  for (size_t version = 1; version <= RunSchema().migrations.size(); ++version) {
    const test::ScratchFolder folder;
    const std::string path = folder.path() + "/runs.db";
    ASSERT_OK_AND_ASSIGN(
        const std::string dump,
        ReadFile(fmt::format("{}/tests/store/version{}.sql", test::SourceFolder(), version)));
    ASSERT_OK(Database::Open(path, {}).value()->Script(dump.c_str()));

    RunStore store(path);
    ASSERT_OK_AND_ASSIGN(const v1::Run run, store.Get("https://forge.example/shop/pull/7"));
    EXPECT_EQ(run.outcome(), v1::Outcome::ACCEPTED);
    EXPECT_THAT(run.verdict().diff(), HasSubstr("+42"));
    EXPECT_EQ(run.review().minutes(), 3);
    ASSERT_OK_AND_ASSIGN(const v1::RunSummary summary, store.AddReview(run.id(), {}));
    EXPECT_TRUE(summary.passed());
    EXPECT_EQ(summary.model(), "small");
  }
}

}  // namespace
}  // namespace patchvet::store
