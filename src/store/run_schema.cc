#include "store/run_store.h"

namespace patchvet::store {
namespace {

// To change the schema, add a script at the end. tests/store holds a dump of each version.
constexpr const char* kMigrations[] = {
    R"sql(
CREATE TABLE runs (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  time REAL NOT NULL,
  kind TEXT NOT NULL,
  outcome TEXT NOT NULL,
  failure TEXT NOT NULL,
  repo TEXT NOT NULL,
  model TEXT NOT NULL,
  task_id TEXT NOT NULL,
  held_out INTEGER NOT NULL,
  evaluation TEXT NOT NULL,
  summary BLOB NOT NULL  -- patchvet.v1.RunSummary
);
CREATE INDEX runs_by_time ON runs (time);

CREATE TABLE details (
  run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
  body BLOB NOT NULL  -- patchvet.v1.Run, without its inputs
);

CREATE TABLE inputs (
  number INTEGER PRIMARY KEY,
  hash TEXT NOT NULL UNIQUE,
  content TEXT NOT NULL
);
CREATE TABLE run_inputs (
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
  role TEXT NOT NULL,
  input INTEGER NOT NULL REFERENCES inputs,
  PRIMARY KEY (run, role)
) WITHOUT ROWID;
CREATE INDEX run_inputs_by_input ON run_inputs (input);
CREATE TRIGGER drop_unused_input AFTER DELETE ON run_inputs BEGIN
  DELETE FROM inputs
  WHERE number = old.input AND NOT EXISTS (SELECT 1 FROM run_inputs WHERE input = old.input);
END;

CREATE TABLE reviews (
  run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
  time REAL NOT NULL,
  decision TEXT NOT NULL,
  minutes REAL,
  lines_changed INTEGER,
  reviewer TEXT NOT NULL,
  note TEXT NOT NULL
);

CREATE TABLE pull_requests (
  url TEXT PRIMARY KEY COLLATE NOCASE,
  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE
);
CREATE INDEX pull_requests_by_run ON pull_requests (run);
)sql",
};

}  // namespace

const Schema& RunSchema() {
  static constexpr Schema kSchema{
      .what = "run store", .application_id = 0x50767452 /* "PvtR" */, .migrations = kMigrations};
  return kSchema;
}

}  // namespace patchvet::store
