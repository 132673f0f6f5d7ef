// The one place that tells tests from source, for the gates, the judge and the intent.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "patchvet/files.h"
#include "project/references.h"

namespace patchvet {

// In the order of certainty. The judge takes all but kSource from the base, and the cheating gate
// passes over no other file.
enum class FileKind {
  kSource,
  kTestByName,  // Only its name or folder says so, and it may be product code.
  kTest,        // Tests, their helpers and their data.
};

// A path only raises the question. The answer comes from whether the file holds tests, and from who
// imports it. A file of the base is judged by the base alone, so no patch changes its kind.
// For one thread at a time.
class Classifier {
 public:
  // The trees must outlive this object. All paths start at their root.
  Classifier(const FileTree& base, const FileTree& patched, std::string_view project)
      : project_(project), base_(base, project), patched_(patched, project) {}

  FileKind KindOf(std::string_view path);
  bool IsTest(std::string_view path) { return KindOf(path) != FileKind::kSource; }

  // Whether, with the patch, the file has tests that a runner is meant to collect. Sample data has
  // none, nor has a base class or helper that other files import.
  bool HoldsOwnTests(std::string_view path, const ChangeSet& changes);

  // Whether, with the patch, tests or product code import the file, directly or through tooling.
  bool IsImported(std::string_view path);
  bool IsImportedByProduct(std::string_view path);

  // Whether, with the patch, the file is started as a program and nothing imports it.
  bool IsOnlyAProgram(std::string_view path);

  // Whether, with the patch, a test has the file's name in a string, as one does to run a script.
  bool IsNamedByTests(std::string_view path);
  bool IsNamedByProduct(std::string_view path);

 private:
  std::string project_;
  References base_;
  References patched_;
};

// Whether the changed file is a kTest. Runners add to this what their own settings say.
bool IsSurelyTest(const FileChange& change, std::string_view project, const FileTree& base);

}  // namespace patchvet
