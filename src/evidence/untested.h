#pragma once

#include "patchvet/v1/verdict.pb.h"

namespace patchvet::evidence {

// For the joined results of all suites: leaves each changed function in one list of the strength,
// and adds the findings for those that no test executes.
void NoteUntested(v1::Verdict& verdict);

}  // namespace patchvet::evidence
