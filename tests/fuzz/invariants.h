// What must hold for the result of reading any edit.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "edit/edit.h"

namespace patchvet::fuzz {

inline void Require(bool condition, std::string_view what) {
  if (condition) return;
  std::cerr << "Broken invariant: " << what << '\n';
  std::abort();
}

// An input is the edit; or the content of the file `f`, a NUL byte, and then the edit.
struct Input {
  Input(const uint8_t* data, size_t size) : edit(reinterpret_cast<const char*>(data), size) {
    if (const size_t end = edit.find('\0'); end != std::string_view::npos) {
      file = edit.substr(0, end);
      edit.remove_prefix(end + 1);
    }
  }

  MemoryTree Tree() const {
    return MemoryTree({{"d/g.md", {.content = "a\r\n\r\n  b\r\na\r\n  b"}},
                       {"f", {.content = std::string(file)}},
                       {"l", {FileMode::kSymlink, "d"}}});
  }

  std::string_view edit;
  std::string_view file = "a\nb\nc\n";
};

inline void CheckInvariants(const FileTree& base, const ReadEdit& edit) {
  Require(!edit.refused() || !edit.findings.empty(), "a refusal has a reason");
  for (const v1::Finding& finding : edit.findings) {
    Require((finding.severity() == v1::Severity::ERROR) == edit.refused(), "errors refuse");
  }
  if (edit.refused()) return;
  for (const FileChange& change : edit.changes) {
    Require(change.path == NormalPath(change.path) && !change.path.starts_with('/') &&
                !HasComponent(change.path, "..") && !HasComponent(AsciiLower(change.path), ".git"),
            "paths stay inside");
  }
  const absl::StatusOr<std::string> diff = RenderDiff(edit.changes);
  Require(diff.ok() && IsValidUtf8(*diff), "the diff is valid UTF-8");
  const ChangeSet again = ReadEditText(*diff, {base}).changes;
  Require(again.size() == edit.changes.size(), "the diff changes as many files");
  for (size_t i = 0; i < again.size(); ++i) {
    Require(again[i].path == edit.changes[i].path && again[i].after == edit.changes[i].after,
            "the diff gives the same files");
  }
}

}  // namespace patchvet::fuzz
