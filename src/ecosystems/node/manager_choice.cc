#include "ecosystems/node/manager_choice.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "ecosystems/node/packages.h"

namespace patchvet::node {
namespace {

// Where a project has several, npm's is mostly the one that was committed by mistake.
constexpr std::pair<std::string_view, std::string_view> kLockFiles[] = {
    {"pnpm-lock.yaml", "pnpm"}, {"yarn.lock", "yarn"},        {"bun.lock", "bun"},
    {"bun.lockb", "bun"},       {"package-lock.json", "npm"}, {"npm-shrinkwrap.json", "npm"},
};
constexpr std::pair<std::string_view, std::string_view> kManagersFiles[] = {
    {"pnpm-workspace.yaml", "pnpm"}, {".yarnrc.yml", "yarn"}, {"bunfig.toml", "bun"}};

// Without its checksum. Empty for a URL or a repository, which npm would fetch as well.
std::string PlainVersion(std::string_view written) {
  static const LazyRE2 kVersion = {R"([\^~>=v]* ?\d[\w.*^~<>=| -]{0,60})"};
  const std::string version(SplitOnce(written, "+").first);
  return RE2::FullMatch(version, *kVersion) ? version : "";
}

std::string ProgramOf(const ProjectFolder& root, const Document& package) {
  const Document& engine = package["devEngines"]["packageManager"];
  for (const std::string_view named :
       {SplitOnce(package["packageManager"].text, "@").first, std::string_view(engine["name"].text),
        std::string_view(engine.At(0)["name"].text)}) {
    if (std::ranges::count(Split("npm pnpm yarn bun", ' '), named) > 0) return std::string(named);
  }
  for (const auto& [file, program] : kLockFiles) {
    if (root.Has(file)) return std::string(program);
  }
  for (const auto& [file, program] : kManagersFiles) {
    if (root.Has(file)) return std::string(program);
  }
  return "npm";
}

std::string NamedVersion(const Document& package, const std::string& program) {
  std::string_view field = package["packageManager"].text;
  if (ConsumePrefix(field, program + '@')) return PlainVersion(field);
  const Document& engines = package["devEngines"]["packageManager"];
  for (const Document* engine : {&engines, &engines.At(0)}) {
    if ((*engine)["name"].text == program) return PlainVersion((*engine)["version"].text);
  }
  return PlainVersion(package["volta"][program].text);
}

// The release that writes this format of lock file.
std::string PnpmOfLock(const std::string& lock, const Document& package) {
  static const LazyRE2 kFormat = {R"(lockfileVersion: ['"]?([\d.]+))"};
  std::string format;
  RE2::PartialMatch(lock, *kFormat, &format);
  if (format.starts_with("5")) return format == "5.4" ? "7" : "6";
  if (format.starts_with("6")) return "8";
  // Several releases share the later format. An open range gets the oldest that it allows.
  static const LazyRE2 kMajor = {R"(^[\^~>= ]*(9|1\d)\b)"};
  std::string major = "10";
  RE2::PartialMatch(package["engines"]["pnpm"].text, *kMajor, &major);
  return major;
}

// Empty for Yarn 1's.
std::string BerryOfLock(const std::string& lock) {
  static const LazyRE2 kFormat = {R"(__metadata:\s+version: (\d+))"};
  int format = 0;
  if (!RE2::PartialMatch(lock, *kFormat, &format)) return "";
  return format <= 4 ? "2" : format <= 6 ? "3" : "4";
}

}  // namespace

std::string_view ManagerChoice::Program() const {
  switch (manager) {
    case Manager::kPnpm:
      return "pnpm";
    case Manager::kYarn1:
    case Manager::kBerry:
      return "yarn";
    case Manager::kBun:
      return "bun";
    default:
      return "npm";
  }
}

unsigned ManagerChoice::Major() const {
  static const LazyRE2 kNumber = {R"((\d{1,4}))"};
  unsigned major = 0;
  RE2::PartialMatch(version, *kNumber, &major);
  return major;
}

std::string WorkspaceRoot(const ProjectFolder& project) {
  const auto is_locked = [&](const auto& lock) { return project.Has(lock.first); };
  if (std::ranges::any_of(kLockFiles, is_locked)) return project.folder;
  for (std::string_view above = project.folder; !above.empty();) {
    above = Parent(above);
    if (std::ranges::count(WorkspacesOf(project.tree, above), project.folder) > 0)
      return std::string(above);
  }
  return project.folder;
}

ManagerChoice ChooseManager(const ProjectFolder& root) {
  const Document package = ReadPackage(root.tree, root.folder);
  const std::string program = ProgramOf(root, package);
  ManagerChoice choice{.version = NamedVersion(package, program)};
  choice.locked = std::ranges::any_of(
      kLockFiles, [&](const auto& lock) { return lock.second == program && root.Has(lock.first); });
  const bool is_named = !choice.version.empty();
  if (program == "pnpm") {
    choice.manager = Manager::kPnpm;
    if (!is_named) choice.version = PnpmOfLock(root.Text("pnpm-lock.yaml"), package);
  } else if (program == "yarn") {
    if (!is_named) choice.version = BerryOfLock(root.Text("yarn.lock"));
    if (choice.version.empty())
      choice.version = !choice.locked && root.Has(".yarnrc.yml") ? "4" : "1";
    choice.manager = choice.Major() > 1 ? Manager::kBerry : Manager::kYarn1;
  } else if (program == "bun") {
    choice.manager = Manager::kBun;
    if (!is_named) choice.version = PlainVersion(Trim(root.Text(".bun-version")));
  }
  return choice;
}

}  // namespace patchvet::node
