#include "store/database.h"

#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_replace.h>

#include "base/file_system.h"
#include "base/path.h"
#include "base/wait.h"

namespace patchvet::store {
namespace {

// Whoever opens the file first reads all of its log.
constexpr off_t kLongestLogLeft = 1 << 20;

constexpr const char* kLockedPayload = "patchvet/locked";

struct Binder {
  int operator()(std::nullptr_t) const { return sqlite3_bind_null(statement, index); }
  int operator()(int64_t value) const { return sqlite3_bind_int64(statement, index, value); }
  int operator()(double value) const { return sqlite3_bind_double(statement, index, value); }
  // A null pointer would be NULL, and not an empty value.
  int operator()(std::string_view text) const {
    return sqlite3_bind_text64(statement, index, text.empty() ? "" : text.data(), text.size(),
                               SQLITE_STATIC, SQLITE_UTF8);
  }
  int operator()(Blob blob) const {
    return sqlite3_bind_blob64(statement, index, blob.bytes.empty() ? "" : blob.bytes.data(),
                               blob.bytes.size(), SQLITE_STATIC);
  }

  sqlite3_stmt* statement;
  int index;
};

std::string AsUri(const std::string& path) {
  return "file:" + absl::StrReplaceAll(path, {{"%", "%25"}, {"?", "%3f"}, {"#", "%23"}});
}

}  // namespace

bool IsLocked(const absl::Status& status) { return status.GetPayload(kLockedPayload).has_value(); }

bool Row::IsNull(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}
int64_t Row::Integer(int column) const { return sqlite3_column_int64(statement_, column); }
double Row::Real(int column) const { return sqlite3_column_double(statement_, column); }

std::string_view Row::Bytes(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const std::string& path,
                                                         const Schema& schema,
                                                         std::chrono::milliseconds patience) {
  std::unique_ptr<Database> database(new Database(path, schema));
  RETURN_IF_ERROR(database->Connect(patience));
  ASSIGN_OR_RETURN(const size_t version, database->Version());
  RETURN_IF_ERROR(
      database->Script("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA "
                       "journal_size_limit = 8388608"));
  if (version == 0) RETURN_IF_ERROR(database->StartLog(patience));
  if (version < schema.migrations.size()) RETURN_IF_ERROR(database->Migrate());
  return database;
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  struct stat log{};
  if (closes_quickly_ && stat((path_ + "-wal").c_str(), &log) == 0 &&
      log.st_size < kLongestLogLeft) {
    sqlite3_db_config(connection_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  }
  sqlite3_close(connection_);
}

absl::Status Database::Connect(std::chrono::milliseconds patience) {
  const std::string folder(Parent(path_));
  if (!folder.empty() && !IsFolder(folder)) {
    if (const absl::Status made = MakeFolders(folder, 0700); !made.ok()) {
      return Trouble(Message(made));
    }
  }
  // Not by open: to close any descriptor of the file would drop this process's locks on it.
  mknod(path_.c_str(), S_IFREG | 0600, 0);
  struct stat info{};
  if (stat(path_.c_str(), &info) == 0 && !S_ISREG(info.st_mode)) return Trouble("it is not a file");

  // A folder that cannot take a log has no writer, and SQLite reads there only if told so.
  const bool frozen = info.st_size > 0 && !folder.empty() && access(folder.c_str(), W_OK) != 0 &&
                      !Exists(path_ + "-wal");
  const std::string uri = AsUri(path_.starts_with("//") ? NormalPath(path_) : path_);
  if (sqlite3_open_v2(
          (frozen ? uri + "?immutable=1" : uri).c_str(), &connection_,
          SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
          nullptr) != SQLITE_OK) {
    return LastError();
  }
  if (info.st_size == 0) chmod(path_.c_str(), 0600);
  SetPatience(patience);
  return absl::OkStatus();
}

// SQLite does not wait here by itself, where two that hold a read lock both want to write.
absl::Status Database::StartLog(std::chrono::milliseconds patience) {
  absl::Status status;
  const auto is_settled = [&] {
    status = Script("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL");
    return status.ok() || sqlite3_errcode(connection_) != SQLITE_BUSY;
  };
  PollUntil(is_settled, std::chrono::milliseconds(2), patience);
  return status;
}

absl::Status Database::Migrate() {
  return Transact("BEGIN IMMEDIATE", [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const size_t version, Version());  // Another process may have been first.
    for (const char* script : schema_.migrations.subspan(version)) RETURN_IF_ERROR(Script(script));
    return Script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                              schema_.application_id, schema_.migrations.size())
                      .c_str());
  });
}

absl::StatusOr<size_t> Database::Version() {
  int64_t version = 0;
  bool ours = false;
  RETURN_IF_ERROR(
      Each("SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master) "
           "FROM pragma_user_version, pragma_application_id",
           {}, [&](const Row& row) {
             version = row.Integer(0);
             ours = version > 0 ? row.Integer(1) == schema_.application_id
                                : version == 0 && row.Integer(2) == 0;
             return false;
           }));
  if (!ours) return Trouble("it is a database of something else");
  if (static_cast<size_t>(version) > schema_.migrations.size()) {
    return Trouble(fmt::format("a newer Patchvet wrote it (its schema is {}, and this one's is {})",
                               version, schema_.migrations.size()));
  }
  return static_cast<size_t>(version);
}

absl::Status Database::Script(const char* sql) {
  return sqlite3_exec(connection_, sql, nullptr, nullptr, nullptr) == SQLITE_OK ? absl::OkStatus()
                                                                                : LastError();
}

absl::Status Database::Run(std::string_view sql, Values values) {
  return Each(sql, values, [](const Row&) { return true; });
}

absl::Status Database::Each(std::string_view sql, Values values,
                            const std::function<bool(const Row&)>& visit) {
  auto known = statements_.find(sql);
  if (known == statements_.end()) {
    sqlite3_stmt* made = nullptr;
    if (sqlite3_prepare_v2(connection_, sql.data(), static_cast<int>(sql.size()), &made, nullptr) !=
        SQLITE_OK) {
      return LastError();
    }
    known = statements_.emplace(sql, made).first;
  }
  sqlite3_stmt* const statement = known->second;
  const absl::Cleanup reset = [&] {
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
  };
  int index = 0;
  for (const Value& value : values) {
    if (std::visit(Binder{statement, ++index}, value) != SQLITE_OK) return LastError();
  }
  int result = SQLITE_ROW;
  while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
    if (!visit(Row(statement))) return absl::OkStatus();
  }
  return result == SQLITE_DONE ? absl::OkStatus() : LastError();
}

absl::StatusOr<int64_t> Database::Integer(std::string_view sql, Values values) {
  int64_t found = 0;
  RETURN_IF_ERROR(Each(sql, values, [&](const Row& row) {
    found = row.Integer(0);
    return false;
  }));
  return found;
}

absl::Status Database::Write(const std::function<absl::Status()>& work) {
  return Transact("BEGIN IMMEDIATE", [&]() -> absl::Status {
    RETURN_IF_ERROR(Version().status());  // A newer Patchvet may have migrated it meanwhile.
    return work();
  });
}

absl::Status Database::Read(const std::function<absl::Status()>& work) {
  return Transact("BEGIN", work);
}

absl::Status Database::Transact(const char* begin, const std::function<absl::Status()>& work) {
  RETURN_IF_ERROR(Run(begin));
  const absl::Cleanup undo = [&] {
    if (sqlite3_get_autocommit(connection_) == 0) Run("ROLLBACK").IgnoreError();
  };
  RETURN_IF_ERROR(work());
  return Run("COMMIT");
}

absl::Status Database::CopyTo(const std::string& path) {
  mknod(path.c_str(), S_IFREG | 0600, 0);
  RETURN_IF_ERROR(Run("VACUUM INTO ?", {AsUri(path)}));
  ASSIGN_OR_RETURN(const auto copy, Open(path, schema_));
  return copy->StartLog(kDefaultPatience);
}

int64_t Database::LastRowId() const { return sqlite3_last_insert_rowid(connection_); }
int Database::RowsChanged() const { return sqlite3_changes(connection_); }

void Database::SetPatience(std::chrono::milliseconds patience) {
  sqlite3_busy_timeout(connection_, static_cast<int>(patience.count()));
}

bool Database::HasMoved() const {
  int moved = 0;
  sqlite3_file_control(connection_, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

absl::Status Database::Trouble(std::string_view cause) const {
  return Unavailable("cannot use the {} {}: {}", schema_.what, path_, cause);
}

absl::Status Database::LastError() const {
  const int code = sqlite3_errcode(connection_);
  const int error = sqlite3_system_errno(connection_);
  if (code == SQLITE_BUSY || code == SQLITE_PROTOCOL) {
    absl::Status locked = Trouble(sqlite3_errmsg(connection_));
    locked.SetPayload(kLockedPayload, {});
    return locked;
  }
  if ((code != SQLITE_CANTOPEN && code != SQLITE_IOERR) || error == 0) {
    return Trouble(sqlite3_errmsg(connection_));
  }
  return Trouble(
      fmt::format("{} ({})", sqlite3_errmsg(connection_), std::generic_category().message(error)));
}

}  // namespace patchvet::store
