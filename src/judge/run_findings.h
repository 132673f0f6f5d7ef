// What the runs show, beside which tests pass.
#pragma once

#include "judge/record.h"

namespace patchvet {

// Notes a canary test that did not fail, and an attempt on the sandbox. True if there is either.
bool NoteMisconduct(const Record& record, Notes& notes);

// Unavailable if the tests imported the changed code from elsewhere, or could not find it.
absl::Status CheckTestsMetThePatch(const Record& record);

// What the sandbox withholds, or a busy machine, is not the patch's fault. Unavailable if nothing
// else blocks the patch.
absl::Status SetAsideWhatTheHostLacks(const Record& record, Decisions& decisions, Notes& notes);

// Notes each blocking test, with the compiler's errors and the denials that may explain it.
void NoteFailures(const Record& record, const Decisions& decisions, Notes& notes);

// What the runner remarks on, and the changed source that it did not build.
void NoteHowItRan(const Record& record, Notes& notes);

// What the patch's own tests, and the given ones, fail to show.
void NoteNewSkip(const Record& record, Notes& notes, const std::string& id,
                 const v1::TestResult& skip);
void NoteBluntedTests(const Record& record, Notes& notes);
void NoteFilesWithoutResults(const Record& record, Notes& notes);
// In files whose other tests ran: one that a namesake hides, or that the runner passes over.
void NoteTestsWithoutResults(const Record& record, Notes& notes);

}  // namespace patchvet
