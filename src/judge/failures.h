// Telling one failure of a test from another.
#pragma once

#include <string>
#include <string_view>

#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

bool Passes(const v1::TestResult& result);

// It ran and did not pass, whether or not it is marked as expected to fail.
bool Fails(const v1::TestResult& result);

// It failed or was skipped.
bool RanWithoutPassing(const v1::TestResult& result);

bool HitALimit(const v1::TestResult& result);

// A crash or a limit ended the run there.
bool IsDeath(const v1::TestResult& result);

// Without addresses, durations and the names of temporary files.
std::string WithoutNoise(std::string_view message);

// The kind of failure and the text of the lines that led to it, but neither the values that
// differed nor where those lines stand.
std::string PlaceOf(const v1::TestResult& result);

// The place and the message.
std::string SignatureOf(const v1::TestResult& result);

// Never true of a crash or a limit, which do not say what caused them.
bool IsSameFailure(const v1::TestResult& a, const v1::TestResult& b);

// The exception and the message.
std::string Summary(const v1::TestResult& result);

}  // namespace patchvet
