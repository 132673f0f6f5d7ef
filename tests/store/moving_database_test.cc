#include "store/moving_database.h"

#include <future>

#include "support/scratch.h"

namespace patchvet::store {
namespace {

constexpr const char* kMigrations[] = {"CREATE TABLE notes (number INTEGER PRIMARY KEY)"};
constexpr Schema kSchema{"notes", 1, kMigrations};

absl::Status Insert(MovingDatabase& file, int64_t number, const std::function<void()>& meanwhile) {
  return file.Use([&](Database& database) {
    return database.Write([&] {
      meanwhile();
      return database.Run("REPLACE INTO notes VALUES (?)", {number});
    });
  });
}

TEST(MovingDatabase, AStalledWriterHoldsUpNobodyAndLosesNothing) {
  const test::ScratchFolder folder;
  const std::string path = folder.path() + "/notes.db";
  ASSERT_OK_AND_ASSIGN(const auto stalled, MovingDatabase::Open(path, kSchema));
  ASSERT_OK(Insert(*stalled, 1, [] {}));
  const auto other = [&](int64_t number) {
    return std::async(std::launch::async, [&, number] {
      ASSIGN_OR_RETURN(const auto own, MovingDatabase::Open(path, kSchema));
      return Insert(*own, number, [] {});
    });
  };
  bool first_try = true;
  ASSERT_OK(Insert(*stalled, 20, [&] {
    if (!std::exchange(first_try, false)) return;
    std::future<absl::Status> others[] = {other(300), other(4000)};
    for (auto& done : others) EXPECT_EQ(done.get(), absl::OkStatus());
  }));

  ASSERT_OK_AND_ASSIGN(const auto later, MovingDatabase::Open(path, kSchema));
  ASSERT_OK(later->Use([](Database& database) {
    EXPECT_EQ(database.Integer("SELECT sum(number) FROM notes").value_or(0), 4321);
    EXPECT_EQ(database.Integer("SELECT journal_mode = 'wal' FROM pragma_journal_mode").value_or(0),
              1);
    return absl::OkStatus();
  }));
}

}  // namespace
}  // namespace patchvet::store
