#pragma once

#include "patchvet/v1/service.pb.h"
#include "queue/message.h"
#include "store/database.h"

namespace patchvet::service {

// `state` is a v1::JobState, `lane` a Lane, and times are seconds since 1970. `errand` is what the
// queue has yet to be told: 1 to cancel the job, 2 the job itself. `put_off` and `chosen` each hold
// a WorkerUpdate.start, and `start` the last few. A body is a JobPayload until the job ends, and
// then a JobResult.
inline constexpr const char* kJobMigrations[] = {R"(
  CREATE TABLE jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE, key TEXT UNIQUE, digest TEXT,
    repo TEXT NOT NULL, lane INTEGER NOT NULL, kind TEXT NOT NULL,
    state INTEGER NOT NULL, errand INTEGER,
    created REAL NOT NULL, sent REAL, started REAL, finished REAL,
    starts INTEGER NOT NULL DEFAULT 0, start TEXT, put_off TEXT, chosen TEXT, worker TEXT,
    outcome INTEGER, run_id TEXT, summary TEXT, url TEXT, error TEXT, cancelled INTEGER);
  CREATE TABLE bodies (number INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
  CREATE INDEX jobs_by_repo ON jobs (repo);
  CREATE INDEX jobs_by_state ON jobs (state);
  CREATE INDEX errands ON jobs (errand, lane) WHERE errand IS NOT NULL;
  CREATE INDEX finished_jobs ON jobs (finished) WHERE finished IS NOT NULL;
)"};

inline constexpr store::Schema kJobSchema{
    .what = "table of jobs", .application_id = 0x50564a42, .migrations = kJobMigrations};

// The statements spell these out.
static_assert(v1::JobState::QUEUED == 1 && v1::JobState::RUNNING == 2);
static_assert(static_cast<int>(Lane::kInteractive) == 0 && static_cast<int>(Lane::kBatch) == 1);

}  // namespace patchvet::service
