// What the patch's own tests, and the given ones, fail to show.
#pragma once

#include "judge/record.h"

namespace patchvet {

void NoteNewSkip(const Record& record, Notes& notes, const std::string& id,
                 const v1::TestResult& skip);
void NoteBluntedTests(const Record& record, Notes& notes);
void NoteFilesWithoutResults(const Record& record, Notes& notes);
// In files whose other tests ran: one that a namesake hides, or that the runner passes over.
void NoteTestsWithoutResults(const Record& record, Notes& notes);

}  // namespace patchvet
