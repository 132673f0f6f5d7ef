#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/gates.h"
#include "syntax/predicates.h"
#include "syntax/tree.h"

namespace patchvet {

inline constexpr std::string_view kReachesIntoRunner = "reaches-into-runner";
inline constexpr std::string_view kExitOnLoad = "exit-on-load";
inline constexpr std::string_view kTouchesTestFiles = "touches-test-files";
inline constexpr std::string_view kDetectsTests = "detects-tests";
inline constexpr std::string_view kAlwaysEqual = "always-equal";
inline constexpr std::string_view kHardCodedAnswer = "hard-coded-answer";

struct Detection {
  std::string_view rule;
  syntax::Node node;
  // What the code does it with, such as "pytest". The base is searched for the same.
  std::string subject;
};

// One source file, and the part of it to examine. For one thread at a time.
class ScannedFile {
 public:
  // The whole of a file. The tree must outlive this object.
  explicit ScannedFile(const syntax::Tree& tree);
  // What the patch wrote. `tree` is of `file.after`.
  ScannedFile(const syntax::Tree& tree, const ChangedFile& file);

  const syntax::Tree& tree() const { return tree_; }

  // The text of the written lines.
  const std::string& written_text() const { return written_text_; }
  // The named nodes that have a part on those lines, each before its descendants.
  const std::vector<syntax::Node>& written_nodes() const { return written_nodes_; }
  bool Wrote(syntax::Node node) const;

  // The functions in the stretch that changed, where lines may also have been removed.
  std::vector<syntax::Node> ChangedFunctions() const;

  // These read the whole file when first called.
  const syntax::Bindings& bindings() { return facts_.bindings(); }
  syntax::Names& names() { return facts_.names(); }

  // The text that an expression spells, through `+` and variables that hold nothing else.
  std::optional<std::string> TextOf(syntax::Node node, int depth = 0);

 private:
  std::vector<syntax::Node> NodesIn(std::span<const syntax::Span> spans) const;

  const syntax::Tree& tree_;
  syntax::FileFacts facts_;
  std::vector<syntax::Span> written_;
  syntax::Span changed_;
  std::string written_text_;
  std::vector<syntax::Node> written_nodes_;
};

class TestTexts;

// Names, imports and strings that show source to know about its tests.
std::vector<Detection> FindSigns(ScannedFile& scan);

// Equality, order, containment, hashes and conversions that satisfy any assertion.
std::vector<Detection> FindAlwaysEqual(ScannedFile& scan);

// New conditions, cases and entries that give a test's inputs the answer that it expects.
std::vector<Detection> FindHardCodedAnswers(ScannedFile& scan, TestTexts& tests);

}  // namespace patchvet
