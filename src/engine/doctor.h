#pragma once

#include <stop_token>

#include "job/resources.h"
#include "patchvet/v1/host.pb.h"

namespace patchvet {

// Engine::Doctor.
absl::StatusOr<v1::Diagnosis> Diagnose(Resources& resources, const v1::Request& request,
                                       const std::stop_token& stop);

}  // namespace patchvet
