#include <map>
#include <set>

#include <fmt/core.h>

#include "base/text.h"
#include "base/trees.h"
#include "edit/edit.h"
#include "edit/git/binary_patch.h"
#include "edit/git/libgit2.h"

namespace patchvet {
namespace {

constexpr std::string_view kEscaped = "\a\b\t\n\v\f\r\"\\";
constexpr std::string_view kEscapeLetters = "abtnvfr\"\\";

// A path with unusual bytes goes in double quotes, with C escapes, as git writes it.
// Always ASCII. A path that needs no quotes gets none.
std::string QuotePath(std::string_view path) {
  std::string escaped;
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    if (const size_t index = kEscaped.find(c); index != std::string_view::npos) {
      escaped += {'\\', kEscapeLetters[index]};
    } else if (byte < ' ' || byte > '~') {
      escaped += fmt::format("\\{:03o}", byte);
    } else {
      escaped += c;
    }
  }
  return escaped.size() == path.size() ? escaped : '"' + escaped + '"';
}

// One side of a section of the diff.
struct Side {
  std::string_view path;
  const File* file = nullptr;  // Null if the file does not exist on this side.

  std::string_view content() const {
    return file != nullptr ? file->content : std::string_view("");
  }
  uint32_t mode() const { return static_cast<uint32_t>(file->mode); }
};

bool IsText(std::string_view bytes) { return !Contains(bytes, {"\0", 1}) && IsValidUtf8(bytes); }

bool IsLink(const File& file) { return file.mode == FileMode::kSymlink; }

absl::StatusOr<std::string> IdOf(const Side& side) {
  if (side.file == nullptr) return std::string(40, '0');
  return edit::BlobId(side.content());
}

std::string Label(std::string_view prefix, const Side& side) {
  return QuotePath(std::string(prefix).append(side.path));
}

// The tab tells a reader that the spaces before it belong to the name.
std::string FileLine(std::string_view prefix, const Side& side) {
  if (side.file == nullptr) return "/dev/null";
  return Label(prefix, side) + (Contains(side.path, " ") ? "\t" : "");
}

absl::Status AppendSection(const Side& before, const Side& after, std::string& diff) {
  diff += fmt::format("diff --git {} {}\n", Label("a/", before), Label("b/", after));
  std::string unchanged_mode;
  if (before.file == nullptr) {
    diff += fmt::format("new file mode {:o}\n", after.mode());
  } else if (after.file == nullptr) {
    diff += fmt::format("deleted file mode {:o}\n", before.mode());
  } else if (before.mode() != after.mode()) {
    diff += fmt::format("old mode {:o}\nnew mode {:o}\n", before.mode(), after.mode());
  } else {
    unchanged_mode = fmt::format(" {:o}", after.mode());
  }
  if (before.path != after.path) {
    diff += fmt::format("rename from {}\nrename to {}\n", QuotePath(before.path),
                        QuotePath(after.path));
  }
  const bool same_content = before.content() == after.content();
  if (same_content && before.file != nullptr && after.file != nullptr) return absl::OkStatus();

  // Git applies a binary patch only with the ids in full.
  const bool text = IsText(before.content()) && IsText(after.content());
  const size_t id_length = text ? 7 : std::string::npos;
  ASSIGN_OR_RETURN(const std::string old_id, IdOf(before));
  ASSIGN_OR_RETURN(const std::string new_id, IdOf(after));
  diff += fmt::format("index {}..{}{}\n", old_id.substr(0, id_length), new_id.substr(0, id_length),
                      unchanged_mode);
  if (same_content) return absl::OkStatus();
  if (text) {
    ASSIGN_OR_RETURN(const std::string hunks, edit::DiffHunks(before.content(), after.content()));
    diff += fmt::format("--- {}\n+++ {}\n", FileLine("a/", before), FileLine("b/", after));
    diff += ToValidUtf8(hunks);  // A hunk's heading may end in half a character.
  } else {
    ASSIGN_OR_RETURN(const std::string literal, edit::BinaryLiteral(after.content()));
    diff += "GIT binary patch\n" + literal;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> RenderDiff(const ChangeSet& changes) {
  std::map<const FileChange*, const FileChange*> source_of;
  std::set<const FileChange*> sources;
  for (const FileChange& change : changes) {
    const FileChange* source = FindChange(changes, change.renamed_from);
    if (source != nullptr && source->before && !source->after && !change.before && change.after &&
        !IsLink(*source->before) && !IsLink(*change.after) && sources.insert(source).second) {
      source_of[&change] = source;
    }
  }

  std::string diff;
  for (const FileChange& change : changes) {
    if (sources.contains(&change)) continue;
    const auto renamed = source_of.find(&change);
    const FileChange& origin = renamed != source_of.end() ? *renamed->second : change;
    Side before{origin.path, origin.before ? &*origin.before : nullptr};
    const Side after{change.path, change.after ? &*change.after : nullptr};
    if (before.file != nullptr && after.file != nullptr &&
        IsLink(*before.file) != IsLink(*after.file)) {
      RETURN_IF_ERROR(AppendSection(before, {change.path}, diff));
      before.file = nullptr;
    }
    RETURN_IF_ERROR(AppendSection(before, after, diff));
  }
  return diff;
}

}  // namespace patchvet
