#include "job/suite_reach.h"

#include <algorithm>
#include <map>

#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "gates/file_kinds.h"
#include "runners/captures.h"

namespace patchvet {
namespace {

constexpr size_t kFilesReadInAll = 2000;
constexpr size_t kFilesReadOfEach = 20;  // At least.

bool IsCompiled(const Ecosystem* language) {
  return language != nullptr && !ConventionsOf(*language).compiled_sources.empty();
}

// Manifests and imports spell one name in several ways.
std::string Folded(std::string_view text) {
  return absl::StrReplaceAll(AsciiLower(text), {{"-", "_"}});
}

// What a part's files say of the world around it. The texts are folded.
struct Mentions {
  std::string settings;
  std::string code;
  std::set<std::string> places;  // Outside its folder, from the tree's root.
};

class ReachFinder {
 public:
  using Part = SuiteMap::Part;

  ReachFinder(const SuiteMap& map, const FileTree& base, std::string_view project)
      : map_(map), base_(base), project_(project) {}

  SuiteReach Find(const std::vector<std::string>& changed) && {
    if (map_.main() != nullptr && !map_.main()->stands_in) Reach(map_.main());
    std::vector<std::string_view> readable;
    for (const std::string& path : changed) {
      const Part* owner = map_.OwnerOf(path);
      Reach(owner);
      if (IsBesideTheCode(path, project_)) continue;
      if (owner != nullptr) reach_.touched.insert(owner);
      ReachAround(path, owner);
      readable.push_back(path);
    }
    for (const Part& part : map_.parts()) {
      if (IsComplete()) break;
      const auto is_named = [&](std::string_view path) { return NamesFile(part, path); };
      if (!part.stands_in && !IsAffected(part) && std::ranges::any_of(readable, is_named))
        Affect(part);
    }
    for (size_t i = 0; i < affected_.size(); ++i) {
      if (affected_[i]->suite == nullptr || !IsComplete()) FollowUsersOf(*affected_[i]);
    }
    return std::move(reach_);
  }

 private:
  void Reach(const Part* part) {
    if (part != nullptr && part->suite != nullptr) reach_.reached.insert(part->suite);
  }

  bool IsReached(const Part& part) const {
    return part.suite == nullptr || reach_.reached.contains(part.suite);
  }

  bool IsComplete() const {
    return std::ranges::all_of(map_.parts(), [this](const Part& part) { return IsReached(part); });
  }

  bool IsAffected(const Part& part) const { return std::ranges::count(affected_, &part) > 0; }

  // The part may behave differently now, and so may those that use it.
  void Affect(const Part& part) {
    Reach(&part);
    if (!IsAffected(part)) affected_.push_back(&part);
  }

  void ReachAround(const std::string& path, const Part* owner) {
    const Ecosystem* language = map_.LanguageOf(path);
    const Part* own = map_.PartOf(path, language);
    // A file that stands between the projects may be for any of them.
    const bool is_loose = owner == nullptr && (own == nullptr || own->folder == project_) &&
                          (language != nullptr || !IsCodeOfNoSuite(path, project_));
    for (const Part& part : map_.parts()) {
      const bool can_load =
          language == nullptr || language == part.ecosystem || IsCompiled(language);
      if (can_load && !part.stands_in && (is_loose || IsWithin(path, part.folder))) Reach(&part);
    }
    if (own != nullptr && !IsTestFile(path, own->folder, base_)) Affect(*own);
  }

  bool NamesFile(const Part& part, std::string_view path) {
    const Mentions& mentions = MentionsOf(part);
    const std::string_view module = path.substr(0, path.size() - Extension(path).size());
    const auto leads_there = [&](const std::string& place) {
      // A path to a folder around the part is mostly only the start of a longer one.
      return place == module || (IsWithin(path, place) && (IsCompiled(map_.LanguageOf(path)) ||
                                                           !IsWithin(part.folder, place)));
    };
    if (std::ranges::any_of(mentions.places, leads_there)) return true;
    // A path may be put together from its parts. Within one language, names repeat too often.
    const std::string name = Folded(BaseName(path));
    return map_.LanguageOf(path) != part.ecosystem && !IsProjectSettings(path) &&
           (Contains(mentions.code, name) || Contains(mentions.settings, name));
  }

  void FollowUsersOf(const Part& used) {
    const std::string names = NamesOf(used);
    const RE2 declared(fmt::format(R"((?m)(^|[^\w./])({})([^\w]|$))", names));
    const RE2 imported(fmt::format(R"((["'`]|\b(import|from|use)\s+)({})\b)", names));
    for (const Part& part : map_.parts()) {
      if (&part == &used || part.stands_in || (IsAffected(part) && used.suite != nullptr)) continue;
      const Mentions& mentions = MentionsOf(part);
      const auto leads_there = [&](const std::string& place) {
        return IsWithin(part.folder, used.folder) ? place == used.folder
                                                  : IsWithin(place, used.folder);
      };
      const bool by_name = part.ecosystem == used.ecosystem && !names.empty() &&
                           (RE2::PartialMatch(mentions.settings, declared) ||
                            RE2::PartialMatch(mentions.code, imported));
      const bool binds_it = IsCompiled(used.ecosystem) && part.folder == used.folder;
      const bool may_load = part.ecosystem == used.ecosystem || !IsWithin(part.folder, used.folder);
      if (by_name || binds_it || (may_load && std::ranges::any_of(mentions.places, leads_there))) {
        Affect(part);
        if (part.suite != nullptr) reach_.used.insert(&used);
      }
    }
  }

  // As alternatives of a pattern: its folder's name, and the first that each manifest gives.
  std::string NamesOf(const Part& part) const {
    static const LazyRE2 kName = {R"((?m)(?:\bname"?\s*[=:]\s*["']?|^module\s+)([\w@][\w@./-]*))"};
    std::set<std::string> names = {std::string(BaseName(part.folder))};
    for (const std::string_view manifest : Split(ConventionsOf(*part.ecosystem).manifests, ' ')) {
      const std::string text = TextOf(JoinPath(part.folder, manifest));
      if (const auto match = FirstMatch<1>(text, *kName)) names.emplace((*match)[0]);
    }
    // Its folder may hold a package that is imported by another name.
    for (const std::string& path : PathsBelow(base_.Paths(), part.folder)) {
      const std::string_view package = Parent(path);
      if (BaseName(path) == ConventionsOf(*part.ecosystem).imports.package_mark &&
          !IsImportPackage(base_, Parent(package)) && !LooksLikeTests(BaseName(package)) &&
          map_.PartOf(path, part.ecosystem) == &part) {
        names.emplace(BaseName(package));
      }
    }
    names.erase("");
    std::vector<std::string> quoted;
    quoted.reserve(names.size());
    for (const std::string& name : names) quoted.push_back(RE2::QuoteMeta(Folded(name)));
    return Join(quoted, "|");
  }

  std::string TextOf(std::string_view path) const {
    return base_.Read(path).value_or(File{}).content;
  }

  // Of a part whose tests run anyway, only the settings are read.
  const Mentions& MentionsOf(const Part& part) {
    const auto [entry, is_new] = mentions_.try_emplace(&part);
    Mentions& mentions = entry->second;
    if (!is_new) return mentions;
    std::vector<std::string_view> tests;
    std::vector<std::string_view> others;
    const bool reads_code = !IsReached(part);
    for (const std::string& path : PathsBelow(base_.Paths(), part.folder)) {
      const Ecosystem* language = Parent(path) == part.folder ? EcosystemOfFile(path) : nullptr;
      if (language != nullptr && language != part.ecosystem) continue;
      if (FamilyOf(path) == part.ecosystem->name && !IsProjectSettings(path)) {
        if (!reads_code || map_.PartOf(path, part.ecosystem) != &part) continue;
        (LooksLikeTests(RelativePath(path, part.folder)) ? tests : others).push_back(path);
      } else if (Parent(path) == part.folder && !IsProse(path) && !IsGenerated(path)) {
        Read(path, part, mentions.settings, mentions.places);
      }
    }
    const size_t most = std::max(kFilesReadOfEach, kFilesReadInAll / map_.parts().size());
    tests.insert(tests.end(), others.begin(), others.end());
    tests.resize(std::min(tests.size(), most));
    for (const std::string_view path : tests) Read(path, part, mentions.code, mentions.places);
    return mentions;
  }

  void Read(std::string_view path, const Part& part, std::string& texts,
            std::set<std::string>& places) const {
    constexpr size_t kLargest = size_t{256} << 10;
    static const LazyRE2 kWayUp = {R"((?:^|[^\w.])(\.\.(?:/[\w.@-]+)*)(?:[^\w.]|$))"};
    const File file = base_.Read(path).value_or(File{});
    if (file.content.size() > kLargest) return;
    texts += Folded(file.content) + '\n';
    for (const auto& [way] : AllMatches<1>(file.content, *kWayUp)) {
      // It starts at the file if that has such a place. Tests run in the part's folder.
      std::string place = NormalPath(JoinPath(Parent(path), way));
      if (IsWithin(place, part.folder) && !base_.Mode(place)) {
        place = NormalPath(JoinPath(part.folder, way));
      }
      if (!IsWithin(place, part.folder)) places.insert(std::move(place));
    }
  }

  const SuiteMap& map_;
  const FileTree& base_;
  std::string_view project_;
  SuiteReach reach_;
  std::vector<const Part*> affected_;
  std::map<const Part*, Mentions> mentions_;
};

}  // namespace

bool IsBesideTheCode(std::string_view path, std::string_view project) {
  const std::string own = RelativePath(path, project);
  if (LooksLikeTests(own) && !own.starts_with('.')) return false;
  const std::string_view top = std::string_view(own).substr(0, own.find('/'));
  return IsProse(path) || BaseName(path).starts_with(".git") ||
         (top != own && top != ".." && top.starts_with('.') && !IsProjectSettings(path) &&
          EcosystemOfFile(path) == nullptr);
}

bool IsCodeOfNoSuite(std::string_view path, std::string_view project) {
  return !FamilyOf(path).empty() && EcosystemOfFile(path) == nullptr &&
         syntax::LanguageOf(path, "") == nullptr && !IsTestData(RelativePath(path, project));
}

SuiteReach FindReach(const SuiteMap& map, const FileTree& base, std::string_view project,
                     const std::vector<std::string>& changed) {
  return ReachFinder(map, base, project).Find(changed);
}

}  // namespace patchvet
