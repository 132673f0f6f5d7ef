// Keeps secrets out of the run store.
#pragma once

#include "base/secrets.h"
#include "base/status.h"
#include "patchvet/v1/history.pb.h"

namespace patchvet {

class Project;

// Takes out of `run` the values of variables, what may hold a model's key, `secrets`, untracked env
// files, and the secrets that the gates found, unless the patch may be dispatched with them. It
// also makes all text valid UTF-8. `project` tells which files are untracked.
void MaskSecrets(v1::Run& run, Secrets secrets = Secrets::OfHost(), Project* project = nullptr);

// InvalidArgument if a command of the run's request has lost a secret, and so would do otherwise.
absl::Status RefuseMaskedCommands(const v1::Run& run);

}  // namespace patchvet
