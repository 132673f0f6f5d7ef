#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "evidence/dialect.h"
#include "patchvet/gates.h"
#include "patchvet/v1/analysis.pb.h"
#include "project/classifier.h"
#include "runners/test_runner.h"
#include "syntax/parser.h"

namespace patchvet::evidence {

inline constexpr size_t kLongestShownLine = 200;

// A file of source code that a patch adds or changes.
struct Source {
  size_t change = 0;  // Its place in the ChangeSet.
  std::string path;
  std::shared_ptr<const syntax::Tree> tree;    // Of the patched file.
  std::shared_ptr<const syntax::Tree> before;  // Null if it could not be parsed.
  std::vector<LineRange> added;

  bool Adds(uint32_t line) const;
  v1::WeakLine Weak(uint32_t line) const;
};

struct Sources {
  struct Unread {
    std::string path;
    std::string why;
  };

  std::vector<Source> read;
  std::vector<Unread> unread;  // Source too, of which nothing can be measured.
};

// Whether tests are expected to execute the file, if it is code.
bool IsSource(const TestEnvironment& environment, const TestRunner& runner, Classifier& kinds,
              const FileChange& change);

// Of the changes for which `is_source` holds. An error means that no parser could start.
absl::StatusOr<Sources> ReadSources(const ChangeSet& changes,
                                    const std::function<bool(const FileChange&)>& is_source,
                                    syntax::Parser& parser);

// `text` with `splices`, which are in order and do not overlap.
std::string Spliced(std::string_view text, const std::vector<Splice>& splices);

}  // namespace patchvet::evidence
