// Counts and sizes, in words.
#pragma once

#include <string>

#include "patchvet/v1/analysis.pb.h"
#include "patchvet/v1/cache.pb.h"
#include "patchvet/v1/run.pb.h"

namespace patchvet::cli {

// One line each, without its end. Empty if there is nothing to say.
std::string Describe(const v1::Analysis& analysis);
std::string Describe(const v1::Strength& strength);
std::string Describe(const v1::Connection& connection);

std::string Summarise(const v1::CacheReport& report, const v1::CacheRequest& request);

}  // namespace patchvet::cli
