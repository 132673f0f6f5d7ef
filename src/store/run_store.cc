#include "store/run_store.h"

#include <sys/stat.h>

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/text.h"
#include "store/database.h"

namespace patchvet::store {
namespace {

constexpr std::chrono::milliseconds kPatienceOfVerdicts(250);

// Without a password, a query, or the tab that a browser was on. InvalidArgument if it is no URL.
absl::StatusOr<std::string> PullRequestKey(std::string_view url) {
  url = Trim(url);
  const size_t scheme = url.find("://");
  if (scheme == std::string_view::npos || !IsValidUtf8(url)) {
    return InvalidArgument("a pull request is named by its URL");
  }
  std::string_view rest = url.substr(scheme + 3);
  rest.remove_prefix(rest.substr(0, rest.find('/')).rfind('@') + 1);
  rest = rest.substr(0, rest.find_first_of("?#"));
  for (const std::string_view ending : {"/", "/files", "/commits", "/checks", "/diffs"}) {
    if (rest.ends_with(ending)) rest.remove_suffix(ending.size());
  }
  return std::string(url.substr(0, scheme + 3)).append(rest);
}

absl::StatusOr<int64_t> FindByStart(Database& database, const std::string& start) {
  std::vector<std::string> ids;
  int64_t number = 0;
  RETURN_IF_ERROR(
      database.Each("SELECT id, number FROM runs WHERE id >= ? AND id < ? ORDER BY id LIMIT 3",
                    {start, start + '\xff'}, [&](const Row& row) {
                      number = row.Integer(1);
                      return ids.emplace_back(row.Bytes(0)) != start;
                    }));
  if (ids.size() < 2) return number;
  return InvalidArgument("several runs start with `{}`, such as {}", start, Join(ids, ", "));
}

absl::StatusOr<int64_t> Find(Database& database, std::string_view name) {
  if (name.empty()) return InvalidArgument("name a run: its id, or `last`");
  if (AsciiLower(name) == "last") {
    return database.Integer("SELECT number FROM runs ORDER BY time DESC, number DESC LIMIT 1");
  }
  if (const auto url = PullRequestKey(name); url.ok()) {
    return database.Integer("SELECT run FROM pull_requests WHERE url = ?", {*url});
  }
  ASSIGN_OR_RETURN(const int64_t number, FindByStart(database, std::string(name)));
  return number != 0 ? number : FindByStart(database, AsciiLower(name));
}

absl::Status NoSuchRun(std::string_view name, std::string_view store_path) {
  return NotFound("no run `{}` is recorded in {}",
                  Abbreviate(PullRequestKey(name).value_or(std::string(name)), 200), store_path);
}

// The `number` of the run with this id, start of an id or pull request, or of the "last" one.
absl::StatusOr<int64_t> FindRun(Database& database, std::string_view name,
                                std::string_view store_path) {
  ASSIGN_OR_RETURN(const int64_t number, Find(database, Trim(name)));
  if (number == 0) return NoSuchRun(name, store_path);
  return number;
}

// A run's message, and then its review.
std::string Select(std::string_view message, std::string_view from, std::string_view rest) {
  return fmt::format(
      "SELECT {}, reviews.time, decision, minutes, lines_changed, reviewer, note FROM {} "
      "LEFT JOIN reviews ON reviews.run = runs.number {}",
      message, from, rest);
}

template <typename RunOrSummary>
absl::Status ReadRow(const Row& row, std::string_view path, RunOrSummary& run) {
  if (!run.ParseFromArray(row.Bytes(0).data(), static_cast<int>(row.Bytes(0).size()))) {
    return Unavailable("cannot use the run store {}: a run in it is damaged", path);
  }
  if (row.IsNull(1)) return absl::OkStatus();
  v1::Review& review = *run.mutable_review();
  review.set_time(row.Real(1));
  v1::Decision::Value decision = v1::Decision::UNSPECIFIED;
  v1::Decision::Value_Parse(std::string(row.Bytes(2)), &decision);
  review.set_decision(decision);
  if (!row.IsNull(3)) review.set_minutes(row.Real(3));
  if (!row.IsNull(4)) review.set_lines_changed(static_cast<uint32_t>(row.Integer(4)));
  review.set_reviewer(std::string(row.Bytes(5)));
  review.set_note(std::string(row.Bytes(6)));
  return absl::OkStatus();
}

template <typename RunOrSummary>
absl::Status ReadOne(Database& database, std::string_view message, int64_t number,
                     std::string_view path, RunOrSummary& run) {
  absl::Status read = Unavailable("cannot use the run store {}: part of a run is missing", path);
  RETURN_IF_ERROR(database.Each(
      Select(message, "runs JOIN details ON details.run = runs.number", "WHERE runs.number = ?"),
      {number}, [&](const Row& row) {
        read = ReadRow(row, path, run);
        return false;
      }));
  return read;
}

absl::Status PutReview(Database& database, int64_t number, const v1::Review& review) {
  return database.Run(
      "INSERT OR REPLACE INTO reviews VALUES (?, ?, ?, ?, ?, ?, ?)",
      {number, review.time(), v1::Decision::Value_Name(review.decision()),
       review.has_minutes() ? Value(review.minutes()) : Value(),
       review.has_lines_changed() ? Value(int64_t{review.lines_changed()}) : Value(),
       review.reviewer(), review.note()});
}

absl::Status PutPullRequest(Database& database, int64_t number, std::string_view url) {
  ASSIGN_OR_RETURN(const std::string key, PullRequestKey(url));
  return database.Run("INSERT OR REPLACE INTO pull_requests VALUES (?, ?)", {key, number});
}

absl::Status PutRun(Database& database, const PackedRun& run) {
  const v1::RunSummary& summary = run.summary;
  RETURN_IF_ERROR(database.Run(
      "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
      {summary.id(), summary.time(), v1::RunKind::Value_Name(summary.kind()),
       v1::Outcome::Value_Name(summary.outcome()), v1::Failure::Value_Name(summary.failure()),
       summary.repo(), summary.model(), summary.task_id(), int64_t{summary.held_out()},
       summary.evaluation(), Blob{summary.SerializeAsString()}}));
  if (database.RowsChanged() == 0) return absl::OkStatus();
  const int64_t number = database.LastRowId();
  RETURN_IF_ERROR(database.Run("INSERT INTO details VALUES (?, ?)", {number, Blob{run.body}}));
  for (const PackedRun::Input& input : run.inputs) {
    ASSIGN_OR_RETURN(int64_t known,
                     database.Integer("SELECT number FROM inputs WHERE hash = ?", {input.hash}));
    if (known == 0) {
      RETURN_IF_ERROR(
          database.Run("INSERT INTO inputs VALUES (NULL, ?, ?)", {input.hash, input.content}));
      known = database.LastRowId();
    }
    RETURN_IF_ERROR(
        database.Run("INSERT INTO run_inputs VALUES (?, ?, ?)", {number, input.role, known}));
  }
  for (const std::string& url : run.pull_requests) {
    RETURN_IF_ERROR(PutPullRequest(database, number, url));
  }
  return run.review.time() != 0 ? PutReview(database, number, run.review) : absl::OkStatus();
}

absl::Status PutRuns(Database& database, std::span<const PackedRun> runs) {
  return database.Write([&] {
    for (const PackedRun& run : runs) RETURN_IF_ERROR(PutRun(database, run));
    return absl::OkStatus();
  });
}

// By its id, a start of it that no other has, or a pull request; or the newest.
const PackedRun* FindPending(const std::vector<PackedRun>& pending, std::string_view name) {
  if (AsciiLower(name) == "last") return pending.empty() ? nullptr : &pending.front();
  const absl::StatusOr<std::string> url = PullRequestKey(name);
  std::vector<const PackedRun*> found;
  for (const PackedRun& run : pending) {
    const std::string& id = run.summary.id();
    const auto is_it = [&](const std::string& other) { return PullRequestKey(other) == url; };
    if (id == name || (url.ok() && std::ranges::any_of(run.pull_requests, is_it))) return &run;
    if (id.starts_with(name) || id.starts_with(AsciiLower(name))) found.push_back(&run);
  }
  return found.size() == 1 ? found.front() : nullptr;
}

absl::Status ReadRun(Database& database, int64_t number, std::string_view path, v1::Run& run) {
  RETURN_IF_ERROR(ReadOne(database, "body", number, path, run));
  RETURN_IF_ERROR(database.Each(
      "SELECT role, content FROM run_inputs JOIN inputs ON number = input WHERE run = ?", {number},
      [&](const Row& row) {
        PutInput(row.Bytes(0), row.Bytes(1), run);
        return true;
      }));
  FinishUnpacking(run);
  return database.Each("SELECT url FROM pull_requests WHERE run = ? ORDER BY rowid", {number},
                       [&](const Row& row) {
                         run.add_pull_requests(std::string(row.Bytes(0)));
                         return true;
                       });
}

}  // namespace

RunStore::RunStore(std::string path, bool one_shot)
    : path_(std::move(path)),
      pending_(path_ + "-pending"),
      adder_(path_, RunSchema(), one_shot, kPatienceOfVerdicts),
      writer_(path_, RunSchema(), one_shot),
      reader_(path_, RunSchema(), one_shot) {}

std::vector<std::string> RunStore::Files() const {
  return {path_, path_ + "-wal", path_ + "-shm", path_ + "-journal", pending_.folder()};
}

uint64_t RunStore::SizeOnDisk() const {
  uint64_t size = 0;
  for (const std::string& file : {path_, path_ + "-wal"}) {
    if (struct stat info{}; stat(file.c_str(), &info) == 0) size += info.st_size;
  }
  return size;
}

bool RunStore::IsMissing() const {
  struct stat info{};
  return stat(path_.c_str(), &info) != 0 && errno == ENOENT;
}

absl::Status RunStore::Add(std::span<const PackedRun> runs) {
  absl::Status added = adder_.Use([&](Database& database) {
    RETURN_IF_ERROR(TakeInPending(database));
    return PutRuns(database, runs);
  });
  if (!IsLocked(added)) return added;
  // What the store would refuse later must be refused now.
  for (const PackedRun& run : runs) {
    for (const std::string& url : run.pull_requests) RETURN_IF_ERROR(PullRequestKey(url).status());
  }
  return pending_.Add(runs);
}

absl::Status RunStore::TakeInPending(Database& database) {
  for (const std::string& file : pending_.Files()) {
    const std::vector<PackedRun> runs = pending_.Read(file);
    if (runs.empty()) continue;
    RETURN_IF_ERROR(PutRuns(database, runs));
    pending_.Remove(file);
  }
  return absl::OkStatus();
}

std::vector<PackedRun> RunStore::StillPending() {
  if (pending_.Files().empty()) return {};
  adder_.Use([&](Database& database) { return TakeInPending(database); }).IgnoreError();
  return pending_.ReadAll();
}

absl::StatusOr<v1::Run> RunStore::Get(std::string_view name) {
  const std::vector<PackedRun> pending = StillPending();
  if (IsMissing()) return NoSuchRun(name, path_);
  v1::Run run;
  const absl::Status read = reader_.Use([&](Database& database) {
    return database.Read([&] {
      ASSIGN_OR_RETURN(const int64_t number, FindRun(database, name, path_));
      return ReadRun(database, number, path_, run);
    });
  });
  name = Trim(name);
  if (const PackedRun* other = FindPending(pending, name); other != nullptr && !name.empty()) {
    if (absl::IsNotFound(read) || IsLocked(read)) return other->Unpacked();
    if (read.ok() && run.id() != name && run.id() != other->summary.id()) {
      if (other->summary.id().starts_with(name) && other->summary.id() != name)
        return InvalidArgument("several runs start with `{}`", name);
      if (other->summary.id() == name || other->summary.time() > run.time())
        return other->Unpacked();
    }
  }
  RETURN_IF_ERROR(read);
  return run;
}

absl::Status RunStore::Scan(const std::function<bool(const v1::RunSummary&)>& visit) {
  // Read first: a run that is taken in meanwhile is then seen in one place or in both.
  const std::vector<PackedRun> pending = StillPending();
  if (IsMissing()) return absl::OkStatus();
  auto next = pending.begin();
  bool goes_on = true;
  const auto visit_pending_since = [&](double time) {
    for (; goes_on && next != pending.end() && next->summary.time() >= time; ++next) {
      v1::RunSummary summary = next->summary;
      if (next->review.time() != 0) *summary.mutable_review() = next->review;
      goes_on = visit(summary);
    }
  };
  std::set<std::string_view> pending_ids;
  for (const PackedRun& run : pending) pending_ids.insert(run.summary.id());
  const absl::Status scanned = reader_.Use([&](Database& database) {
    v1::RunSummary summary;
    absl::Status read;
    RETURN_IF_ERROR(
        database.Each(Select("summary", "runs", "ORDER BY runs.time DESC, runs.number DESC"), {},
                      [&](const Row& row) {
                        read = ReadRow(row, path_, summary);
                        if (!read.ok()) return false;
                        visit_pending_since(summary.time());
                        if (goes_on && !pending_ids.contains(summary.id()))
                          goes_on = visit(summary);
                        return goes_on;
                      }));
    return read;
  });
  if (scanned.ok()) visit_pending_since(0);
  return scanned;
}

absl::Status RunStore::ChangeRun(std::string_view name, const RunWork& work) {
  if (IsMissing()) return NoSuchRun(name, path_);
  return writer_.Use([&](Database& database) {
    RETURN_IF_ERROR(TakeInPending(database));
    return database.Write([&] {
      ASSIGN_OR_RETURN(const int64_t number, FindRun(database, name, path_));
      return work(database, number);
    });
  });
}

absl::StatusOr<v1::RunSummary> RunStore::AddReview(std::string_view name,
                                                   const v1::Review& review) {
  v1::RunSummary summary;
  const absl::Status changed = ChangeRun(name, [&](Database& database, int64_t number) {
    RETURN_IF_ERROR(ReadOne(database, "summary", number, path_, summary));
    summary.mutable_review()->MergeFrom(review);
    if (summary.review().decision() == v1::Decision::UNSPECIFIED) {
      return InvalidArgument(
          "the first review of a run needs a decision: merged, edited or refused");
    }
    return PutReview(database, number, summary.review());
  });
  RETURN_IF_ERROR(changed);
  return summary;
}

absl::Status RunStore::LinkPullRequest(std::string_view name, std::string_view url) {
  return ChangeRun(name, [&](Database& database, int64_t number) {
    return PutPullRequest(database, number, url);
  });
}

absl::Status RunStore::Remove(std::span<const std::string> ids, const std::stop_token& stop) {
  constexpr size_t kAtOnce = 1000;
  if (ids.empty() || IsMissing()) return absl::OkStatus();
  while (!ids.empty()) {
    if (stop.stop_requested()) return Cancelled();
    const std::span<const std::string> batch = ids.first(std::min(kAtOnce, ids.size()));
    ids = ids.subspan(batch.size());
    const absl::Status removed = writer_.Use([&](Database& database) {
      return database.Write([&] {
        for (const std::string& id : batch) {
          RETURN_IF_ERROR(database.Run("DELETE FROM runs WHERE id = ?", {id}));
        }
        return database.Script("PRAGMA incremental_vacuum");
      });
    });
    RETURN_IF_ERROR(removed);
    // SQLite's lock has no queue: those who wait only try again now and then.
    if (!ids.empty()) std::this_thread::sleep_for(std::chrono::milliseconds(15));
  }
  return writer_.Use([](Database& database) {
    // It holds writers up while it waits for readers. If it gives up, a later one frees the space.
    database.SetPatience(std::chrono::milliseconds(500));
    return database.Run("PRAGMA wal_checkpoint(TRUNCATE)");
  });
}

}  // namespace patchvet::store
