// The embedded queue: one file, which the processes of one machine may share.
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

#include <array>
#include <cerrno>
#include <span>
#include <string>
#include <thread>
#include <tuple>

#include "base/background.h"
#include "base/hash.h"
#include "base/unique_fd.h"
#include "queue/backend.h"
#include "queue/notifier.h"
#include "store/moving_database.h"

namespace patchvet {
namespace {

using std::chrono::milliseconds;
using store::Blob;
using store::Database;
using store::Row;

// At the time `due`, a message's delay or a half of its lease ends. Bodies are apart,
// since SQLite rewrites a whole row for each renewal. A key is in `turns` while it has messages.
constexpr std::array<const char*, 1> kMigrations = {R"sql(
  CREATE TABLE messages (
    place INTEGER PRIMARY KEY, lane INTEGER NOT NULL, key BLOB NOT NULL, sent INTEGER NOT NULL,
    due INTEGER NOT NULL DEFAULT 0, attempts INTEGER NOT NULL DEFAULT 0, token TEXT,
    doubted INTEGER NOT NULL DEFAULT 0);
  CREATE INDEX messages_by_key ON messages (lane, key);
  CREATE INDEX held_messages ON messages (lane, due) WHERE token IS NOT NULL;
  CREATE TABLE contents (
    place INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    id BLOB NOT NULL, failure BLOB NOT NULL, body BLOB NOT NULL);
  CREATE TABLE turns (
    turn INTEGER PRIMARY KEY, lane INTEGER NOT NULL, key BLOB NOT NULL, UNIQUE (lane, key));
  CREATE INDEX turns_in_order ON turns (lane);
  CREATE TABLE cancellations (id BLOB PRIMARY KEY, time INTEGER NOT NULL) WITHOUT ROWID;
  CREATE INDEX cancellations_by_time ON cancellations (time);
  CREATE TABLE dead_letters (
    lane INTEGER NOT NULL, time INTEGER NOT NULL, attempts INTEGER NOT NULL,
    id BLOB NOT NULL, key BLOB NOT NULL, failure BLOB NOT NULL, body BLOB NOT NULL);
  CREATE INDEX dead_letters_by_time ON dead_letters (lane, time);
)sql"};

constexpr store::Schema kSchema = {"queue", 0x50565155, kMigrations};

constexpr std::string_view kNextPlace = R"sql(
  SELECT coalesce(
    (SELECT place FROM messages WHERE lane = ?1 AND token IS NOT NULL AND due <= ?2
     ORDER BY due LIMIT 1),
    (SELECT place FROM turns CROSS JOIN messages USING (lane, key) WHERE lane = ?1 AND due <= ?2
     ORDER BY turn, place LIMIT 1)))sql";

int64_t Now() { return UnixMilliseconds(std::chrono::system_clock::now()); }
int64_t Number(Lane lane) { return static_cast<int64_t>(lane); }

// From the first four columns.
QueueMessage ReadMessage(const Row& row) {
  return {.id = std::string(row.Bytes(0)),
          .key = std::string(row.Bytes(1)),
          .body = std::string(row.Bytes(2)),
          .failure = std::string(row.Bytes(3))};
}

// Carries notifications between the processes that share a database, which SQLite cannot: each lane
// has a file that is written to notify it. Where that fails, they fall back on looking now and
// then.
class NotifyFiles {
 public:
  NotifyFiles(const std::string& database, Notifier& notifier)
      : notifier_(notifier), events_(inotify_init1(IN_CLOEXEC)), closing_(eventfd(0, EFD_CLOEXEC)) {
    for (const Lane lane : kLanes) {
      const std::string path = database + "-" + std::string(LaneName(lane));
      const auto index = static_cast<size_t>(lane);
      files_[index].Reset(open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
      watches_[index] = inotify_add_watch(events_.get(), path.c_str(), IN_MODIFY);
    }
    if (events_ && closing_) thread_ = StartQuietThread([this] { Listen(); });
  }

  ~NotifyFiles() { eventfd_write(closing_.get(), 1); }

  void Notify(Lane lane) {
    notifier_.Notify(lane);
    std::ignore = pwrite(files_[static_cast<size_t>(lane)].get(), "\n", 1, 0);
  }

 private:
  void Listen() {
    // An event about a watched file has no name, so all are of one size.
    alignas(inotify_event) std::array<char, 64 * sizeof(inotify_event)> buffer;
    while (true) {
      std::array<pollfd, 2> waits = {{{events_.get(), POLLIN, 0}, {closing_.get(), POLLIN, 0}}};
      if (poll(waits.data(), waits.size(), -1) < 0 && errno == EINTR) continue;
      if (waits[0].revents == 0 || waits[1].revents != 0) return;
      const ssize_t size = read(events_.get(), buffer.data(), buffer.size());
      if (size <= 0) return;
      for (const inotify_event& event : std::span(reinterpret_cast<inotify_event*>(buffer.data()),
                                                  size / sizeof(inotify_event))) {
        for (const Lane lane : kLanes) {
          if (watches_[static_cast<size_t>(lane)] == event.wd) notifier_.Notify(lane);
        }
      }
    }
  }

  Notifier& notifier_;
  UniqueFd events_;
  UniqueFd closing_;
  std::array<UniqueFd, kLanes.size()> files_;
  std::array<int, kLanes.size()> watches_{};
  std::jthread thread_;
};

class SqliteQueue final : public QueueBackend {
 public:
  SqliteQueue(std::unique_ptr<store::MovingDatabase> file, const BackendOptions& options)
      : file_(std::move(file)),
        half_lease_(options.half_lease),
        notify_files_(options.url.path, options.notifier) {}

  absl::Status Send(Lane lane, const QueueMessage& message, Durability durability) override {
    const auto insert = [&](Database& database) {
      const Blob key{message.key};
      RETURN_IF_ERROR(database.Run("INSERT INTO messages (lane, key, sent) VALUES (?, ?, ?)",
                                   {Number(lane), key, Now()}));
      RETURN_IF_ERROR(database.Run(
          "INSERT INTO contents VALUES (?, ?, ?, ?)",
          {database.LastRowId(), Blob{message.id}, Blob{message.failure}, Blob{message.body}}));
      return database.Run("INSERT OR IGNORE INTO turns (lane, key) VALUES (?, ?)",
                          {Number(lane), key});
    };
    RETURN_IF_ERROR(Write(durability, insert));
    notify_files_.Notify(lane);
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<Claim>> TryTake(Lane lane) override {
    std::optional<Claim> claim;
    // Most looks find nothing, and need not wait for a writer.
    ASSIGN_OR_RETURN(const int64_t offered, Integer(kNextPlace, {Number(lane), Now()}));
    if (offered == 0) return claim;
    const auto take = [&](Database& database) -> absl::Status {
      claim.reset();
      const int64_t now = Now();
      RETURN_IF_ERROR(
          database.Run("UPDATE messages SET doubted = 1, due = ?3 "
                       "WHERE lane = ?1 AND token IS NOT NULL AND due <= ?2 AND NOT doubted",
                       {Number(lane), now, now + half_lease_.count()}));
      ASSIGN_OR_RETURN(const int64_t place, database.Integer(kNextPlace, {Number(lane), now}));
      if (place == 0) return absl::OkStatus();
      ASSIGN_OR_RETURN(claim, Hold(database, lane, place));
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(Write(Durability::kExpendable, take));
    return claim;
  }

  absl::Status Renew(const Claim& claim) override {
    return AsHolder("UPDATE messages SET due = ?, doubted = 0 WHERE place = ? AND token = ?",
                    {Now() + half_lease_.count(), claim.place, claim.token});
  }

  absl::Status Remove(const Claim& claim) override {
    return Write(Durability::kExpendable, [&](Database& database) {
      RETURN_IF_ERROR(AsHolder(database, "DELETE FROM messages WHERE place = ? AND token = ?",
                               {claim.place, claim.token}));
      return database.Run(
          "DELETE FROM turns WHERE lane = ?1 AND key = ?2 "
          "AND NOT EXISTS (SELECT 1 FROM messages WHERE lane = ?1 AND key = ?2)",
          {Number(claim.lane), Blob{claim.message.key}});
    });
  }

  absl::Status Release(const Claim& claim, uint32_t attempts, milliseconds delay) override {
    RETURN_IF_ERROR(AsHolder(
        "UPDATE messages SET due = ?, attempts = ?, token = NULL WHERE place = ? AND token = ?",
        {Now() + delay.count(), int64_t{attempts}, claim.place, claim.token}));
    notify_files_.Notify(claim.lane);
    return absl::OkStatus();
  }

  absl::Status Cancel(std::string_view id) override {
    return Write(Durability::kDurable, [&](Database& database) {
      RETURN_IF_ERROR(database.Run("DELETE FROM cancellations WHERE time < ?",
                                   {Now() - kCancellationsKept.count()}));
      return database.Run("REPLACE INTO cancellations VALUES (?, ?)", {Blob{id}, Now()});
    });
  }

  absl::StatusOr<bool> IsCancelled(const Claim& claim) override {
    ASSIGN_OR_RETURN(const int64_t found,
                     Integer("SELECT 1 FROM cancellations WHERE id = ?", {Blob{claim.message.id}}));
    return found != 0;
  }

  absl::Status AddDeadLetter(const DeadLetter& letter) override {
    const QueueMessage& message = letter.message;
    return Write(Durability::kDurable, [&](Database& database) {
      RETURN_IF_ERROR(database.Run("DELETE FROM dead_letters WHERE lane = ? AND time < ?",
                                   {Number(letter.lane), Now() - kDeadLettersKept.count()}));
      return database.Run(
          "INSERT INTO dead_letters VALUES (?, ?, ?, ?, ?, ?, ?)",
          {Number(letter.lane), UnixMilliseconds(letter.time), int64_t{letter.attempts},
           Blob{message.id}, Blob{message.key}, Blob{message.failure}, Blob{message.body}});
    });
  }

  absl::StatusOr<std::vector<DeadLetter>> DeadLetters(Lane lane, size_t limit) override {
    std::vector<DeadLetter> letters;
    const auto read = [&](Database& database) {
      letters.clear();
      return database.Each(
          "SELECT id, key, body, failure, attempts, time FROM dead_letters WHERE lane = ? "
          "ORDER BY time DESC LIMIT ?",
          {Number(lane), static_cast<int64_t>(limit)}, [&](const Row& row) {
            letters.push_back({ReadMessage(row), lane, static_cast<uint32_t>(row.Integer(4)),
                               FromUnixMilliseconds(row.Integer(5))});
            return true;
          });
    };
    RETURN_IF_ERROR(file_->Use(read));
    return letters;
  }

  absl::StatusOr<LaneDepth> Depth(Lane lane) override {
    LaneDepth depth;
    const auto read = [&](Database& database) {
      return database.Each(
          "SELECT sum(NOT held), sum(held), (SELECT count(*) FROM dead_letters WHERE lane = ?1), "
          "max(0, max(iif(held, 0, ?2 - sent))) "
          "FROM (SELECT sent, token IS NOT NULL AND due > ?2 AS held "
          "FROM messages WHERE lane = ?1)",
          {Number(lane), Now()}, [&](const Row& row) {
            const auto count = [&](int column) {
              return static_cast<uint64_t>(row.Integer(column));
            };
            depth = {count(0), count(1), count(2), milliseconds(row.Integer(3))};
            return false;
          });
    };
    RETURN_IF_ERROR(file_->Use(read));
    return depth;
  }

 private:
  // A change to a lease that a loss of power undoes costs only another delivery.
  absl::Status Write(Durability durability, const std::function<absl::Status(Database&)>& work) {
    return file_->Use([&](Database& database) {
      RETURN_IF_ERROR(database.Script(durability == Durability::kDurable
                                          ? "PRAGMA synchronous = FULL"
                                          : "PRAGMA synchronous = NORMAL"));
      return database.Write([&] { return work(database); });
    });
  }

  absl::StatusOr<int64_t> Integer(std::string_view sql, store::Values values) {
    int64_t found = 0;
    RETURN_IF_ERROR(file_->Use([&](Database& database) {
      ASSIGN_OR_RETURN(found, database.Integer(sql, values));
      return absl::OkStatus();
    }));
    return found;
  }

  static absl::Status AsHolder(Database& database, std::string_view sql, store::Values values) {
    RETURN_IF_ERROR(database.Run(sql, values));
    return database.RowsChanged() == 0 ? LeaseLost() : absl::OkStatus();
  }

  absl::Status AsHolder(std::string_view sql, store::Values values) {
    return Write(Durability::kExpendable,
                 [&](Database& database) { return AsHolder(database, sql, values); });
  }

  absl::StatusOr<Claim> Hold(Database& database, Lane lane, int64_t place) {
    Claim claim{.lane = lane, .place = std::to_string(place), .token = RandomHex(8)};
    RETURN_IF_ERROR(
        database.Run("UPDATE messages SET token = ?, due = ?, doubted = 0, attempts = attempts + 1 "
                     "WHERE place = ?",
                     {claim.token, Now() + half_lease_.count(), place}));
    RETURN_IF_ERROR(database.Each(
        "SELECT id, key, body, failure, attempts FROM messages JOIN contents USING (place) "
        "WHERE place = ?",
        {place}, [&](const Row& row) {
          claim.message = ReadMessage(row);
          claim.attempt = static_cast<uint32_t>(row.Integer(4));
          return false;
        }));
    // A new row gets the highest turn.
    RETURN_IF_ERROR(database.Run("REPLACE INTO turns (lane, key) VALUES (?, ?)",
                                 {Number(lane), Blob{claim.message.key}}));
    return claim;
  }

  const std::unique_ptr<store::MovingDatabase> file_;
  const milliseconds half_lease_;
  NotifyFiles notify_files_;
};

}  // namespace

OpenedBackend OpenSqliteQueue(const BackendOptions& options) {
  ASSIGN_OR_RETURN(auto file, store::MovingDatabase::Open(options.url.path, kSchema));
  return std::make_unique<SqliteQueue>(std::move(file), options);
}

}  // namespace patchvet
