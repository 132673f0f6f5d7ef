// Choosing among candidates.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "patchvet/files.h"

namespace patchvet::solve {

// The same for patches that differ only in comments and layout. With `exact`, or for a file that
// does not parse, every byte counts.
std::string PatchKey(const ChangeSet& changes, bool exact = false);

struct Ballot {
  int standing = 0;  // No number of votes beats a higher one.
  std::string key;
  std::set<std::string> passed;                // Generated tests.
  std::map<std::string, std::string> results;  // By call.
};

// Groups of indices, the winner first; in each, the patch with the most votes first.
//
// Ballots of one standing form a group if they pass the same tests and no call tells them apart.
// Those that share no test and no call must be equal. A group scores the tests that it passes times
// the square root of its size, as in CodeT (Chen et al., 2022), since many wrong candidates tend to
// be wrong in the same way.
std::vector<std::vector<size_t>> Tally(const std::vector<Ballot>& ballots);

}  // namespace patchvet::solve
