#include "runners/build_output.h"

#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <utility>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/path.h"
#include "base/text.h"
#include "base/wait.h"

namespace patchvet {
namespace {

constexpr int kDeepest = 200;
constexpr size_t kMostSeeds = 3;
// Products this large are worth starting other bases from: new dependencies were built.
constexpr int64_t kBytesOfASeed = int64_t{24} << 20;
// Go marks an entry that is an hour old as used, which would copy it out of the layer in every run,
// and removes one that is five days old.
constexpr timespec kNeverOld = {2'145'916'800, 0};

// In the layer: the second of its newest file, and then the layers that it was built on.
std::string NotePath() { return JoinPath(kWorkFolder, "products"); }

using Visit = std::function<void(int folder, const std::string& name, const struct stat&)>;

void VisitFiles(int folder, const std::string& folder_path, int depth,
                const std::function<bool(const std::string&)>& keep, const Visit& visit) {
  for (const std::string& name : ListFolder(".", folder)) {
    const std::string path = JoinPath(folder_path, name);
    struct stat info{};
    if (!keep(path) || fstatat(folder, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) continue;
    if (S_ISREG(info.st_mode)) visit(folder, name, info);
    if (!S_ISDIR(info.st_mode) || depth == kDeepest) continue;
    const absl::StatusOr<UniqueFd> inner = OpenBeneath(folder, name, O_RDONLY | O_DIRECTORY);
    if (inner.ok()) VisitFiles(inner->get(), path, depth + 1, keep, visit);
  }
}

// Some tools compare whole seconds. False if the clock is far behind, as after it was set back.
bool AwaitSecondAfter(std::string_view text) {
  const std::optional<uint64_t> second = ParseNumber(text);
  // time() reads the coarse clock that files are stamped with.
  const auto has_passed = [&] { return std::cmp_greater(time(nullptr), *second); };
  return second && std::cmp_less_equal(*second, time(nullptr) + 1) &&
         PollUntil(has_passed, std::chrono::milliseconds(10), std::chrono::seconds(3));
}

}  // namespace

BuildOutput::BuildOutput(const TestEnvironment& environment, const RunRequest& request,
                         BuildOutputRules rules)
    : environment_(environment),
      request_(request),
      rules_(std::move(rules)),
      policy_(environment.policy) {
  policy_.limits.wall = request.timeout.value_or(policy_.limits.wall);
  if (!Usable()) return;
  if (environment.cache.HasLayer(request.build_output)) {
    UseKept();
  } else if (rules_.keyed_by_content) {
    UseSeeds();
  }
}

// The first build compiles all that the project stands on. A linter's would do the same beside the
// tests', so one waits for the other.
void BuildOutput::UseSeeds() {
  const Cache& cache = environment_.cache;
  std::optional<std::string> seeds = cache.Get(SeedsName());
  if (!seeds && request_.keep_build_output) {
    absl::StatusOr<CacheLock> lock = cache.Lock(SeedsName(), environment_.stop);
    seeds = cache.Get(SeedsName());
    if (!seeds && lock.ok()) first_build_.emplace(*std::move(lock));
  }
  if (!seeds) return;
  for (const std::string_view seed : Lines(*seeds)) Use(std::string(seed));
}

bool BuildOutput::Usable() const {
  const auto is_in_the_way = [&](const FileChange& change) {
    if (!change.after) return false;
    // Through a link, a tool sees the time of the file that it leads to, which may be an old one.
    if (change.after->mode == FileMode::kSymlink && !rules_.keyed_by_content) return true;
    return !change.before && !IsWithin(change.path, kWorkFolder) &&
           std::ranges::any_of(rules_.folders, [&](const std::string& folder) {
             return IsWithin(change.path, folder) || IsWithin(folder, change.path);
           });
  };
  return environment_.fast && !request_.build_output.empty() &&
         (rules_.keyed_by_content || environment_.sandbox->get().HasNamespaces()) &&
         std::ranges::none_of(request_.changes, is_in_the_way);
}

bool BuildOutput::Use(const std::string& layer) {
  if (std::ranges::count(layers_, layer) > 0) return true;
  absl::StatusOr<std::shared_ptr<const void>> hold = environment_.cache.Hold({layer});
  if (!hold.ok()) return false;
  held_.push_back(*std::move(hold));
  layers_.push_back(layer);
  policy_.layers.insert(policy_.layers.begin(), layer);
  return true;
}

void BuildOutput::UseKept() {
  const std::string layer = JoinPath(environment_.cache.LayerFolder(), request_.build_output);
  const std::string note = ReadFile(JoinPath(layer, NotePath())).value_or("");
  const std::vector<std::string_view> lines = Lines(note);
  if (lines.empty() || (!rules_.keyed_by_content && !AwaitSecondAfter(lines[0]))) return;
  for (size_t i = 1; i < lines.size(); ++i) Use(std::string(lines[i]));
  Use(request_.build_output);
}

Command BuildOutput::CommandOn(std::vector<std::string> argv) const {
  Command command = environment_.CommandOn(request_.changes, std::move(argv));
  const std::string work = JoinPath(environment_.root, kWorkFolder);
  std::erase_if(command.writes, [&](const FileWrite& write) {
    return IsWithin(write.path, work) &&
           std::ranges::any_of(rules_.folders, [&](const std::string& folder) {
             const std::string path = JoinPath(environment_.root, folder);
             return IsWithin(write.path, path) || IsWithin(path, write.path);
           });
  });
  return command;
}

bool BuildOutput::IsProduct(const std::string& path) const {
  const std::optional<FileMode> tracked = environment_.base.Mode(path);
  if ((tracked && tracked != FileMode::kFolder) || path == NotePath()) return false;
  return std::ranges::any_of(rules_.folders, [&](const std::string& folder) {
    if (!IsWithin(path, folder)) return IsWithin(folder, path);
    return !rules_.leave_out || !rules_.leave_out(path);
  });
}

std::string BuildOutput::SeedsName() const {
  // A checkout's tests can write anything into its products, so no other checkout gets them.
  struct stat tool{};
  stat(rules_.tool.c_str(), &tool);
  KeyBuilder key;
  key.Add(environment_.root).AddAll(rules_.folders);
  key.Add(fmt::format("{} {} {}", rules_.tool, tool.st_size, tool.st_mtim.tv_sec));
  return "seeds-" + key.Key();
}

void BuildOutput::Keep(const SandboxedProcess& process, const v1::RunResult& run) const {
  const bool killed = run.stopped_by() != v1::StoppedBy::NONE || run.signal() != 0;
  if (!request_.keep_build_output || !request_.changes.empty() || !Usable() ||
      (killed && !rules_.survives_killing) || environment_.cache.HasLayer(request_.build_output)) {
    return;
  }
  const int written = process.WrittenFolder();
  const auto keep = [&](const std::string& path) {
    if (!IsProduct(path)) return false;
    if (!environment_.base.Mode(path)) return true;
    // A tracked folder that the run removed or replaced would hide the files in it.
    const absl::StatusOr<UniqueFd> folder = OpenBeneath(written, path, O_RDONLY | O_DIRECTORY);
    return folder.ok() && fgetxattr(folder->get(), "user.overlay.opaque", nullptr, 0) < 0;
  };

  int64_t newest = 0;
  int64_t bytes = 0;
  VisitFiles(written, "", 0, keep, [&](int folder, const std::string& name, const struct stat& is) {
    newest = std::max<int64_t>(newest, is.st_mtim.tv_sec);
    bytes += is.st_size;
    if (!rules_.keyed_by_content) return;
    constexpr std::array<timespec, 2> kTimes = {kNeverOld, kNeverOld};
    utimensat(folder, name.c_str(), kTimes.data(), AT_SYMLINK_NOFOLLOW);
  });
  const absl::Status added =
      environment_.cache.AddLayer(request_.build_output, [&](LayerWriter& layer) {
        RETURN_IF_ERROR(layer.AddWritten(written, keep));
        return layer.AddFile(NotePath(), FileMode::kRegular,
                             fmt::format("{}\n{}", newest, Join(layers_, "\n")));
      });

  if (!added.ok() || !rules_.keyed_by_content || bytes < (layers_.empty() ? 1 : kBytesOfASeed)) {
    return;
  }
  std::vector<std::string> seeds = layers_;
  seeds.resize(std::min(seeds.size(), kMostSeeds - 1));
  seeds.push_back(request_.build_output);
  environment_.cache.Put(SeedsName(), Join(seeds, "\n")).IgnoreError();
}

}  // namespace patchvet
