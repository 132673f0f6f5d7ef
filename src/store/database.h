// SQLite, with errors as statuses.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "base/status.h"

struct sqlite3;
struct sqlite3_stmt;

namespace patchvet::store {

struct Blob {
  std::string_view bytes;
};

// What stands in for a `?`.
using Value = std::variant<std::nullptr_t, int64_t, double, std::string_view, Blob>;
using Values = std::initializer_list<Value>;

// One result of a query. Columns count from 0, and text lasts until the next row.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  bool IsNull(int column) const;
  int64_t Integer(int column) const;
  double Real(int column) const;
  std::string_view Bytes(int column) const;  // Of text or a blob.

 private:
  sqlite3_stmt* statement_;
};

struct Schema {
  std::string_view what;  // For errors: "run store".
  int32_t application_id = 0;
  // Script N takes version N to N + 1. One that has been released never changes.
  std::span<const char* const> migrations;
};

// Whether the call failed because another connection holds a lock.
bool IsLocked(const absl::Status& status);

// One connection, for one thread at a time. Each error is Unavailable, and names the file.
class Database {
 public:
  static constexpr std::chrono::seconds kDefaultPatience{10};

  // Makes the file, private to the user, if it is missing, and brings it to the newest version.
  // Any number of processes may do so at once. Commits outlast a kill, but only with
  // `PRAGMA synchronous = FULL` a loss of power.
  static absl::StatusOr<std::unique_ptr<Database>> Open(
      const std::string& path, const Schema& schema,
      std::chrono::milliseconds patience = kDefaultPatience);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  // Any number of statements, without values.
  absl::Status Script(const char* sql);

  absl::Status Run(std::string_view sql, Values values = {});
  // Calls `visit` for each row, until it returns false. It must not start the same query.
  absl::Status Each(std::string_view sql, Values values,
                    const std::function<bool(const Row&)>& visit);
  // The first column of the first row; 0 if there is none.
  absl::StatusOr<int64_t> Integer(std::string_view sql, Values values = {});

  // Each is one transaction, which is undone unless `work` succeeds.
  absl::Status Write(const std::function<absl::Status()>& work);
  absl::Status Read(const std::function<absl::Status()>& work);

  // Writes what is committed to a new file. It needs no write lock.
  absl::Status CopyTo(const std::string& path);

  int64_t LastRowId() const;
  int RowsChanged() const;

  // How long to wait for another writer.
  void SetPatience(std::chrono::milliseconds patience);
  // The file has been removed or replaced since it was opened.
  bool HasMoved() const;
  // Leaves a short log beside the file on closing, which spares a wait for the disk.
  void CloseQuickly() { closes_quickly_ = true; }

 private:
  Database(std::string path, const Schema& schema) : path_(std::move(path)), schema_(schema) {}

  absl::Status Connect(std::chrono::milliseconds patience);
  absl::Status StartLog(std::chrono::milliseconds patience);
  absl::Status Migrate();
  absl::StatusOr<size_t> Version();
  absl::Status Transact(const char* begin, const std::function<absl::Status()>& work);
  absl::Status Trouble(std::string_view cause) const;
  absl::Status LastError() const;

  const std::string path_;
  const Schema schema_;
  sqlite3* connection_ = nullptr;
  std::map<std::string, sqlite3_stmt*, std::less<>> statements_;
  bool closes_quickly_ = false;
};

}  // namespace patchvet::store
