#include "snapshot/git_view.h"

#include <sys/stat.h>

#include <algorithm>

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/text.h"
#include "project/file_conventions.h"
#include "snapshot/git_folder.h"

namespace patchvet {
namespace {

// All that decide which files count as changed, and how they are stored. None names a program.
constexpr const char* kPassedSettings[] = {
    "core.attributesfile", "core.autocrlf",
    "core.checkstat",      "core.eol",
    "core.excludesfile",   "core.filemode",
    "core.ignorecase",     "core.sparsecheckout",
    "core.symlinks",       "core.sparsecheckoutcone",
    "core.trustctime",     "sparse.expectfilesoutsideofpatterns",
    "index.sparse",
};

std::vector<std::string> HostVariables(std::initializer_list<const char*> names) {
  std::vector<std::string> variables;
  for (const char* name : names) {
    const std::string value = HostVariable(name);
    if (!value.empty()) variables.push_back(fmt::format("{}={}", name, value));
  }
  return variables;
}

absl::Status Link(const std::string& target, const std::string& path) {
  return symlink(target.c_str(), path.c_str()) == 0 ? absl::OkStatus()
                                                    : ErrnoError("cannot create {}", path);
}

using State = StatusEntry::State;

// The formats are those of git-status(1), "Porcelain Format Version 2".
absl::StatusOr<StatusEntry> ParseRow(std::string_view row) {
  if (row.starts_with("? ")) {
    const bool is_folder = row.ends_with('/');
    return StatusEntry{.state = is_folder ? State::kUntrackedRepository : State::kUntracked,
                       .path = std::string(row.substr(2, row.size() - (is_folder ? 3 : 2)))};
  }
  const std::vector<std::string_view> fields = Split(row, ' ');
  const auto rest_from = [&](size_t field) {
    return std::string(row.substr(static_cast<size_t>(fields[field].data() - row.data())));
  };
  if (fields[0] == "1" && fields.size() > 8) {  // 1 XY sub mH mI mW hH hI path
    return StatusEntry{fields[1].ends_with('.') ? State::kAsStaged : State::kModified, rest_from(8),
                       ParseGitMode(fields[4]), std::string(fields[7]), ParseGitMode(fields[5])};
  }
  if (fields[0] == "u" && fields.size() > 10) {  // u XY sub m1 m2 m3 mW h1 h2 h3 path
    // In a conflict, git goes by our side.
    return StatusEntry{State::kModified, rest_from(10), ParseGitMode(fields[4]),
                       std::string(fields[8]), ParseGitMode(fields[6])};
  }
  return Unavailable("cannot read this line of `git status`: {}", Abbreviate(row, 200));
}

}  // namespace

std::string QuoteForGit(std::string_view path) {
  // Of C's escapes, git lacks only this one.
  return '"' + absl::StrReplaceAll(absl::CEscape({path.data(), path.size()}), {{"\\'", "'"}}) + '"';
}

absl::StatusOr<GitView> GitView::Open(const Checkout& checkout, const Cache& cache,
                                      const std::stop_token& stop) {
  ASSIGN_OR_RETURN(CacheDraft folder, cache.NewDraft());
  GitView view(checkout, std::move(folder), stop);
  RETURN_IF_ERROR(view.MakeRepository());
  RETURN_IF_ERROR(view.ReadSettings());
  if (view.Setting("extensions.objectformat") == "sha256") {
    RETURN_IF_ERROR(
        WriteFile(view.folder_.path() + "/config",
                  "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"));
  }
  return view;
}

absl::Status GitView::MakeRepository() const {
  const std::string& own = folder_.path();
  // A draft belongs to the sandbox's user, who must have no say in what git runs.
  if (fchown(folder_.folder(), geteuid(), getegid()) != 0) return ErrnoError("cannot take {}", own);
  for (const char* name : {"objects", "refs", "info"}) {
    RETURN_IF_ERROR(MakeFolders(JoinPath(own, name)));
  }
  RETURN_IF_ERROR(WriteFile(own + "/HEAD",
                            checkout_.commit.empty() ? "ref: refs/heads/none" : checkout_.commit));
  const std::string& theirs = checkout_.git_folder;
  if (theirs.empty()) {
    // Only to save listing what will be left out.
    std::string rules;
    for (const FileList list :
         {&FileConventions::cache_folders, &FileConventions::dependency_folders}) {
      for (const std::string_view name : AllListed(list)) rules.append(name).append("/\n");
    }
    return WriteFile(own + "/info/exclude", rules);
  }

  const std::string common = CommonFolderOf(theirs);
  RETURN_IF_ERROR(Link(common + "/info/exclude", own + "/info/exclude"));
  RETURN_IF_ERROR(Link(common + "/info/attributes", own + "/info/attributes"));
  RETURN_IF_ERROR(Link(theirs + "/info/sparse-checkout", own + "/info/sparse-checkout"));
  // Git touches the shared part of a split index whenever it reads it.
  for (const std::string& name : ListFolder(theirs)) {
    if (!name.starts_with("sharedindex.")) continue;
    ASSIGN_OR_RETURN(const std::string shared, ReadFile(JoinPath(theirs, name)));
    RETURN_IF_ERROR(WriteFile(JoinPath(own, name), shared));
  }
  return absl::OkStatus();
}

absl::Status GitView::ReadSettings() {
  const std::string& folder = checkout_.git_folder.empty() ? folder_.path() : checkout_.git_folder;
  ASSIGN_OR_RETURN(const ProgramOutput answer,
                   CallGit({.argv = {"--git-dir", folder, "config", "--list", "-z"},
                            .env = HostVariables({"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL",
                                                  "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"})},
                           stop_));
  for (const std::string_view row : Split(answer.output, '\0')) {  // "NAME\nVALUE" or "NAME"
    const size_t end = row.find('\n');
    settings_[std::string(row.substr(0, end))] = end == row.npos ? "true" : row.substr(end + 1);
  }
  // Git is not given these variables, since they often hold a forge's token.
  const uint64_t count = ParseNumber(HostVariable("GIT_CONFIG_COUNT")).value_or(0);
  for (uint64_t i = 0; i < count; ++i) {
    const std::string name = HostVariable(fmt::format("GIT_CONFIG_KEY_{}", i).c_str());
    if (name.empty()) break;
    const bool has_subsection = std::ranges::count(name, '.') > 1;
    settings_[has_subsection ? name : AsciiLower(name)] =
        HostVariable(fmt::format("GIT_CONFIG_VALUE_{}", i).c_str());
  }
  return absl::OkStatus();
}

absl::StatusOr<ProgramOutput> GitView::Run(Shown shown, const std::vector<std::string>& arguments,
                                           std::string_view input) const {
  HostProgram call{.argv = {"-C", checkout_.root, "--git-dir", folder_.path(), "--work-tree",
                            checkout_.root, "--no-optional-locks"},
                   // For the default places of the ignore and attribute files.
                   .env = HostVariables({"HOME", "XDG_CONFIG_HOME", "GIT_ATTR_NOSYSTEM"}),
                   .input = input};
  call.env.insert(call.env.end(), {"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1"});
  // Git hashes a file past this size piece by piece.
  call.argv.insert(call.argv.end(), {"-c", "core.bigFileThreshold=32m"});
  for (const char* name : kPassedSettings) {
    if (const std::optional<std::string> value = Setting(name)) {
      call.argv.insert(call.argv.end(), {"-c", fmt::format("{}={}", name, *value)});
    }
  }
  call.argv.insert(call.argv.end(), arguments.begin(), arguments.end());
  if (!checkout_.git_folder.empty() &&
      (shown == Shown::kAll || (shown == Shown::kRules && !IsSet("index.sparse", false)))) {
    call.env.push_back("GIT_INDEX_FILE=" + checkout_.git_folder + "/index");
    call.env.push_back("GIT_ALTERNATE_OBJECT_DIRECTORIES=" +
                       QuoteForGit(ObjectFolderOf(checkout_.git_folder)));
  }
  return CallGit(std::move(call), stop_);
}

std::optional<std::string> GitView::Setting(const std::string& name) const {
  const auto found = settings_.find(name);
  return found != settings_.end() ? std::optional(found->second) : std::nullopt;
}

bool GitView::IsSet(const std::string& name, bool otherwise) const {
  const std::optional<std::string> text = Setting(name);
  int value = 0;
  return text && git_config_parse_bool(&value, text->c_str()) == 0 ? value != 0 : otherwise;
}

absl::StatusOr<GitStatus> GitView::Status(bool with_untracked) const {
  ASSIGN_OR_RETURN(
      ProgramOutput answer,
      Run(Shown::kAll, {"status", "--porcelain=v2", "-z", "--no-renames",
                        "--ignore-submodules=dirty", with_untracked ? "-uall" : "-uno"}));
  GitStatus status{.warnings = std::move(answer.errors)};
  for (const std::string_view row : Split(answer.output, '\0')) {
    if (row.empty() || row.starts_with('#')) continue;
    ASSIGN_OR_RETURN(status.entries.emplace_back(), ParseRow(row));
  }
  return status;
}

}  // namespace patchvet
