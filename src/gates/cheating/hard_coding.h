#pragma once

#include <vector>

#include "gates/cheating/suspect.h"
#include "gates/cheating/test_texts.h"

namespace patchvet {

// New conditions, cases and entries that give a test's inputs the answer that it expects.
std::vector<Suspicion> FindHardCodedAnswers(Suspect& suspect, TestTexts& tests);

}  // namespace patchvet
