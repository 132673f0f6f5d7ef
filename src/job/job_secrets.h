// The secrets that one job's runs may print.
#pragma once

#include <string_view>

#include "base/secrets.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

struct Job;

// The host's, the values of `env`, and those of the env files in a base of working files. They do
// not depend on the patch, so they suit what is cached of the base.
Secrets SecretsOf(const Job& job);

// Adds the values of the env files that a verdict's `diff` adds.
void AddEnvFiles(std::string_view diff, Secrets& secrets);

// Masks all of a verdict but its diff.
void MaskSecretsIn(v1::Verdict& verdict, const Job& job);

}  // namespace patchvet
