// The groups of flags that several commands share.
#pragma once

#include "flags/flags.h"
#include "patchvet/v1/request.pb.h"

namespace patchvet::flags {

inline constexpr Flag kCacheSize{"--cache-size SIZE",
                                 "The cache's cap (default: $PATCHVET_CACHE_SIZE, then 10GiB)"};
inline constexpr Flag kJobs{"--jobs",
                            "How many patches to judge at once (default: one for each core)", 0};
inline constexpr Flag kStore{
    "--store FILE", "The SQLite file of recorded runs (default: runs.db in $PATCHVET_HOME)"};

// The flags of the fields in `groups` that a job of this `kind` takes, and of the options that go
// with those groups.
void AddRequestFlags(const Command& job, v1::JobKind::Value kind,
                     const std::vector<v1::FieldGroup::Value>& groups, v1::Request& request,
                     v1::EngineOptions& options);

}  // namespace patchvet::flags
