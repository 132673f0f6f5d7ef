// The record of what a run was denied and which limits it reached.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "patchvet/v1/run.pb.h"
#include "sandbox/protocol.h"

namespace patchvet {

void AddLimit(v1::RunResult& result, std::string_view rule, std::string message);
void AddDenial(v1::RunResult& result, const protocol::Denial& denial);

// An overlay cannot rename a folder of a lower layer. Only the output shows that it happened.
void NoteRefusedRename(v1::RunResult& result);

// Makes the file if it is missing. Unavailable if it cannot be appended to.
absl::Status CheckAuditLog(const std::string& path);

// Appends one line, an AuditEntry, if the run has violations or connections. Secrets are masked,
// among them the values in the command's `env`.
absl::Status AppendToAuditLog(const std::string& path, std::string_view workspace,
                              std::string_view command, const v1::RunResult& result,
                              const std::vector<std::string>& env = {});

}  // namespace patchvet
