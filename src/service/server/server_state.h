#pragma once

#include "patchvet/engine.h"
#include "queue/queue.h"
#include "service/server/counters.h"
#include "service/server/job_table.h"
#include "service/server/live_jobs.h"
#include "service/settings.h"

namespace patchvet::service {

// What the parts of the server share.
struct ServerState {
  const Settings& settings;
  Queue& queue;
  JobTable& jobs;
  Engine& history;  // Used for its store of runs only.
  LiveJobs live;
  Counters counters;
};

}  // namespace patchvet::service
