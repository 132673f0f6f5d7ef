#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "runners/reports/junit.h"

namespace patchvet {
namespace {

constexpr size_t kMostBytes = 256 << 20;
constexpr size_t kMostEntries = 1'000'000;
constexpr size_t kDeepestFolder = 64;

struct Glob {
  std::string folder;   // Nothing outside it matches.
  std::string pattern;  // From `folder`.
};

// Moves the leading names that have no wildcard into the folder, so that little is searched.
Glob Anchor(std::string_view from, std::string_view glob) {
  if (!Contains(glob, "/")) return {std::string(from), std::string(glob)};
  const size_t slash = glob.rfind('/', std::min(glob.find_first_of("*?["), glob.size() - 2));
  if (slash == std::string_view::npos) return {std::string(from), std::string(glob)};
  return {NormalPath(JoinPath(from, glob.substr(0, slash))), std::string(glob.substr(slash))};
}

class Gatherer {
 public:
  explicit Gatherer(std::vector<Glob> globs) : globs_(std::move(globs)) {}

  absl::Status Search(int folder, const std::string& path, size_t depth) {
    ASSIGN_OR_RETURN(const std::vector<std::string> names, ListOpenFolder(folder));
    for (const std::string& name : names) {
      if (++entries_ > kMostEntries) {
        return absl::ResourceExhaustedError("the run wrote too many files to search for reports");
      }
      struct stat info{};
      if (fstatat(folder, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) continue;
      const std::string inner = JoinPath(path, name);
      if (S_ISREG(info.st_mode) && Matches(inner)) {
        RETURN_IF_ERROR(Read(folder, name, inner));
      } else if (S_ISDIR(info.st_mode) && depth < kDeepestFolder && MayHoldMatches(inner)) {
        const auto opened = OpenBeneath(folder, name, O_RDONLY | O_DIRECTORY);
        if (!opened.ok() && (errno == EMFILE || errno == ENFILE)) return opened.status();
        if (opened.ok()) RETURN_IF_ERROR(Search(opened->get(), inner, depth + 1));
      }
    }
    return absl::OkStatus();
  }

  std::vector<ReportFile> files;

 private:
  bool Matches(std::string_view path) const {
    return std::ranges::any_of(globs_, [&](const Glob& glob) {
      return IsWithin(path, glob.folder) &&
             GlobMatches(glob.pattern, RelativePath(path, glob.folder));
    });
  }

  bool MayHoldMatches(std::string_view path) const {
    return std::ranges::any_of(globs_, [&](const Glob& glob) {
      return IsWithin(path, glob.folder) || IsWithin(glob.folder, path);
    });
  }

  absl::Status Read(int folder, const std::string& name, const std::string& path) {
    ASSIGN_OR_RETURN(const UniqueFd file, OpenBeneath(folder, name, O_RDONLY | O_NONBLOCK));
    absl::StatusOr<std::string> content = ReadAll(file.get(), kMostBytes - bytes_);
    if (absl::IsResourceExhausted(content.status())) {
      return absl::ResourceExhaustedError("the run's reports are larger than 256 MiB");
    }
    RETURN_IF_ERROR(content.status());
    bytes_ += content->size();
    files.push_back({path, *std::move(content)});
    return absl::OkStatus();
  }

  std::vector<Glob> globs_;
  size_t entries_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<ReportFile>> GatherReports(int folder, std::string_view from,
                                                      const std::vector<std::string>& globs) {
  std::vector<Glob> anchored;
  anchored.reserve(globs.size());
  for (const std::string& glob : globs) anchored.push_back(Anchor(from, glob));
  Gatherer gatherer(std::move(anchored));
  RETURN_IF_ERROR(gatherer.Search(folder, "", 0));
  std::ranges::sort(gatherer.files, {}, &ReportFile::path);
  return std::move(gatherer.files);
}

}  // namespace patchvet
