// What the search for a plan adds to a verdict.
#pragma once

#include "job/plan_search.h"
#include "verify/setup_stages.h"

namespace patchvet {

// SetUpBase, with remedies if it fails.
SetUpJob SetUpWithRemedies(const Job& job, const StageCallback& announce, v1::Verdict& verdict);

// The time that the search took, and a note on how it ended.
void NotePlan(const PlanRecord& record, v1::Verdict& verdict);

// `trouble`, with what was tried against it.
absl::Status WithFailedTries(const absl::Status& trouble, const PlanRecord& record);

// A command that nobody named, and that gives only an exit code, may exit with 0 whatever the code
// does. Asks for review unless the verdict shows otherwise.
void DoubtBareCommand(const Plan& plan, v1::Verdict& verdict);

}  // namespace patchvet
