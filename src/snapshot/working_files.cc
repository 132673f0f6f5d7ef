#include "snapshot/working_files.h"

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/text.h"
#include "snapshot/cache.h"
#include "snapshot/image/digest.h"
#include "snapshot/object_files.h"
#include "snapshot/object_store.h"

namespace patchvet {
namespace {

using Form = WorkingFile::Form;
using Shown = GitView::Shown;

constexpr std::string_view kPointerStart = "version https://git-lfs.github.com/spec/v1\n";
constexpr size_t kLargestPointer = 1024;
// Hashing more would take seconds.
constexpr off_t kLargestNewLfsFile = 256 << 20;

std::string Signature(const struct stat& info) {
  return fmt::format("{} {} {} {}.{} {}.{}", info.st_dev, info.st_ino, info.st_size,
                     info.st_mtim.tv_sec, info.st_mtim.tv_nsec, info.st_ctim.tv_sec,
                     info.st_ctim.tv_nsec);
}

// Remembers each file's blob by what stat says of it, like git's index. A line has the file's
// signature, a colon, the blob's id and the signature of the blob's file.
class StatCache {
 public:
  StatCache(const Cache& cache, const ObjectStore& store, std::string_view key)
      : cache_(cache),
        store_(store),
        name_("stats-" + KeyBuilder().Add(key).Key()),
        stored_(cache.Get(name_).value_or("")) {
    for (const std::string_view line : Lines(stored_)) known_.insert(SplitOnce(line, ":"));
  }

  // Only a blob that the store has, whole.
  std::optional<git_oid> Find(const struct stat& file) const {
    const auto found = known_.find(Signature(file));
    git_oid id;
    if (found == known_.end()) return {};
    const std::string_view hex = found->second.substr(0, GIT_OID_HEXSZ);
    if (git_oid_fromstrn(&id, hex.data(), hex.size()) != 0) return {};
    const std::string_view blob = found->second.substr(GIT_OID_HEXSZ);
    // Has would read all of it.
    if ((!blob.empty() && blob == SignatureOfBlob(id)) || store_.Has(id)) return id;
    return std::nullopt;
  }

  void Note(const struct stat& file, const git_oid& id) {
    // A file this fresh could change again without its times showing it.
    if (file.st_ctime + 2 >= started_) return;
    noted_ += fmt::format("{}:{}{}\n", Signature(file), git::Hex(id), SignatureOfBlob(id));
  }

  // Keeps what was noted, and nothing else.
  void Save() const {
    if (noted_ != stored_) cache_.Put(name_, noted_).IgnoreError();
  }

 private:
  std::string SignatureOfBlob(const git_oid& id) const {
    struct stat info{};
    return stat(BlobFile(store_.own().folder, id).c_str(), &info) == 0 ? Signature(info) : "";
  }

  const Cache& cache_;
  const ObjectStore& store_;
  const std::string name_;
  const std::string stored_;
  const time_t started_ = time(nullptr);
  std::unordered_map<std::string_view, std::string_view> known_;
  std::string noted_;
};

// Empty unless the index has a Git LFS pointer for the file.
std::string StagedPointer(const ObjectStore& store, const WorkingFile& file) {
  if (!file.staged || store.SizeOfBlob(*file.staged).value_or(0) > kLargestPointer) return "";
  std::string blob = store.ReadBlob(*file.staged).value_or("");
  return blob.starts_with(kPointerStart) ? blob : "";
}

}  // namespace

absl::Status WorkingFileReader::Classify(std::vector<WorkingFile>& files) const {
  if (checkout_.git_folder.empty() || files.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(ReadAttributes(files));
  std::vector<WorkingFile*> filtered;
  for (WorkingFile& file : files) {
    if (file.filter.empty()) continue;
    const auto names_a_program = [&](const char* key) {
      return !git_.Setting(fmt::format("filter.{}.{}", file.filter, key)).value_or("").empty();
    };
    const std::string pointer = StagedPointer(store_, file);
    // Git passes over a filter that no setting defines.
    if (pointer.empty() && !names_a_program("clean") && !names_a_program("process")) continue;
    const bool is_worth_hashing =
        file.info.st_size <= kLargestNewLfsFile ||
        NumberAfter(pointer, "size ") == static_cast<uint64_t>(file.info.st_size);
    file.form = file.filter == "lfs" && is_worth_hashing ? Form::kLfs : Form::kFiltered;
    if (file.staged) filtered.push_back(&file);
  }
  return filtered.empty() ? absl::OkStatus() : FindUnchanged(filtered);
}

absl::Status WorkingFileReader::ReadAttributes(std::vector<WorkingFile>& files) const {
  const std::vector<std::string> command = {
      "check-attr", "-z", "--stdin", "filter", "text", "eol", "ident", "working-tree-encoding"};
  constexpr size_t kFieldsOfAFile = 15;  // For each attribute: the path, its name and its value.
  std::string paths;
  for (const WorkingFile& file : files) paths.append(file.path).push_back('\0');
  ASSIGN_OR_RETURN(const ProgramOutput answer, git_.Run(Shown::kRules, command, paths));
  const std::vector<std::string_view> fields = Split(answer.output, '\0');
  if (fields.size() != files.size() * kFieldsOfAFile + 1) {
    return Unavailable("cannot read the answer of `git check-attr`");
  }
  for (size_t i = 0; i < files.size(); ++i) {
    const auto value = [&](size_t attribute) {
      const std::string_view text = fields[i * kFieldsOfAFile + attribute * 3 + 2];
      return text == "unspecified" || text == "unset" ? std::string_view() : text;
    };
    WorkingFile& file = files[i];
    if (file.mode == FileMode::kSymlink) continue;
    file.filter = value(0);
    file.is_surely_text = value(1) == "set" || (value(1).empty() && !value(2).empty());
    file.form = value(3).empty() && value(4).empty() ? Form::kConverted : Form::kRewritten;
  }
  return absl::OkStatus();
}

// Git compares whole seconds, so it runs the filter on a file that was staged in the second in
// which it was written. The index has the exact times.
absl::Status WorkingFileReader::FindUnchanged(const std::vector<WorkingFile*>& filtered) const {
  std::vector<std::string> command = {"ls-files", "--debug", "-z"};
  if (git_.IsSet("index.sparse", false)) command.emplace_back("--sparse");
  ASSIGN_OR_RETURN(const ProgramOutput answer, git_.Run(Shown::kAll, command));
  // Each path is followed by a NUL and five lines, of which the last has "flags".
  std::unordered_map<std::string_view, std::string_view> recorded;
  for (std::string_view rest = answer.output; Contains(rest, {"\0", 1});) {
    const size_t name_end = rest.find('\0');
    const size_t end = rest.find('\n', rest.find("flags", name_end));
    if (end == rest.npos) break;
    recorded[rest.substr(0, name_end)] = rest.substr(name_end + 1, end - name_end);
    rest.remove_prefix(end + 1);
  }
  struct stat index{};
  stat((checkout_.git_folder + "/index").c_str(), &index);
  for (WorkingFile* file : filtered) {
    const struct stat& is = file->info;
    const std::string_view was = recorded[file->path];
    if (Contains(was, fmt::format("ctime: {}:{}\n", is.st_ctim.tv_sec, is.st_ctim.tv_nsec)) &&
        Contains(was, fmt::format("mtime: {}:{}\n", is.st_mtim.tv_sec, is.st_mtim.tv_nsec)) &&
        Contains(was, fmt::format("size: {}\t", static_cast<uint32_t>(is.st_size))) &&
        std::tie(is.st_ctim.tv_sec, is.st_ctim.tv_nsec) <=
            std::tie(index.st_mtim.tv_sec, index.st_mtim.tv_nsec)) {
      file->blob = file->staged;
    }
  }
  return absl::OkStatus();
}

absl::Status WorkingFileReader::Read(std::vector<WorkingFile>& files) const {
  if (files.empty()) return absl::OkStatus();
  const UniqueFd root(open(checkout_.root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  StatCache stats(cache_, store_, checkout_.root + '\0' + checkout_.git_folder);
  std::vector<WorkingFile*> to_convert;
  for (WorkingFile& file : files) {
    if (stop_.stop_requested()) return Cancelled();
    if (file.blob || file.form == Form::kFiltered) continue;
    if (file.form == Form::kLfs) {
      ASSIGN_OR_RETURN(const std::string pointer, LfsPointer(root.get(), file));
      ASSIGN_OR_RETURN(file.blob, store_.WriteBlob(pointer));
      continue;
    }
    if (file.form != Form::kRewritten) file.blob = stats.Find(file.info);
    bool settings_could_matter = false;
    if (!file.blob) {
      ASSIGN_OR_RETURN(const std::string content, Content(root.get(), file));
      if (NeedsConversion(file, content)) {
        to_convert.push_back(&file);
        continue;
      }
      settings_could_matter = file.form == Form::kConverted && Contains(content, "\r\n");
      ASSIGN_OR_RETURN(file.blob, WriteBlobOf(file.path, content, store_));
    }
    if (!settings_could_matter) stats.Note(file.info, *file.blob);
  }
  stats.Save();
  return to_convert.empty() ? absl::OkStatus() : Convert(to_convert);
}

absl::StatusOr<std::string> WorkingFileReader::Content(int root, const WorkingFile& file) const {
  if (S_ISLNK(file.info.st_mode)) return ReadLink(file.path, root);
  ASSIGN_OR_RETURN(const UniqueFd opened, OpenBeneath(root, file.path, O_RDONLY | O_NONBLOCK));
  constexpr size_t kMostGrowth = 1 << 20;  // Such as of a log that is being written.
  absl::StatusOr<std::string> content =
      ReadAll(opened.get(), static_cast<size_t>(file.info.st_size) + kMostGrowth);
  if (!content.ok()) return Unavailable("{}: {}", file.path, Message(content.status()));
  return content;
}

// By the specification of Git LFS, in which an empty file and a pointer stand for themselves.
absl::StatusOr<std::string> WorkingFileReader::LfsPointer(int root, const WorkingFile& file) const {
  if (static_cast<size_t>(file.info.st_size) < kLargestPointer) {
    ASSIGN_OR_RETURN(std::string content, Content(root, file));
    if (content.empty() || content.starts_with(kPointerStart)) return content;
  }
  ASSIGN_OR_RETURN(const UniqueFd opened, OpenBeneath(root, file.path, O_RDONLY | O_NONBLOCK));
  Digester digest;
  uint64_t size = 0;
  for (std::string piece(256 << 10, '\0'); !stop_.stop_requested();) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(opened.get(), piece.data(), piece.size()));
    if (count < 0) return ErrnoError("cannot read {}", file.path);
    if (count == 0) return fmt::format("{}oid {}\nsize {}\n", kPointerStart, digest.Text(), size);
    digest.Add({piece.data(), static_cast<size_t>(count)});
    size += static_cast<uint64_t>(count);
  }
  return Cancelled();
}

bool WorkingFileReader::NeedsConversion(const WorkingFile& file, std::string_view content) const {
  if (file.form != Form::kConverted) return file.form == Form::kRewritten;
  if (!Contains(content, "\r\n")) return false;
  if (file.is_surely_text || !file.staged) return true;
  // Where git only guesses that a file is text, it keeps the CRLFs of one that was staged with
  // them. `hash-object` reads no index, and would not.
  const std::string staged = store_.ReadBlob(*file.staged).value_or("");
  return !Contains(staged, "\r\n") || Contains(staged, {"\0", 1});
}

absl::Status WorkingFileReader::Convert(const std::vector<WorkingFile*>& files) const {
  std::string paths;
  for (const WorkingFile* file : files) paths += QuoteForGit(file->path) + '\n';
  ASSIGN_OR_RETURN(const ProgramOutput ids,
                   git_.Run(Shown::kNothing, {"hash-object", "-w", "--stdin-paths"}, paths));
  ASSIGN_OR_RETURN(const ProgramOutput blobs,
                   git_.Run(Shown::kNothing, {"cat-file", kSizeAndContent}, ids.output));
  std::string_view rest = blobs.output;
  for (WorkingFile* file : files) {
    ASSIGN_OR_RETURN(const std::string_view content, NextBlob(rest, file->path));
    ASSIGN_OR_RETURN(file->blob, WriteBlobOf(file->path, content, store_));
  }
  return absl::OkStatus();
}

}  // namespace patchvet
