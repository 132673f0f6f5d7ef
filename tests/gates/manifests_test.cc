#include <gmock/gmock.h>

#include "gates/built_in_gates.h"
#include "gates/dependencies/package_index.h"
#include "gates/gate_case.h"

namespace patchvet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> Changing(const std::string& path, const std::string& before,
                                  const std::string& after, const std::string& settings = "") {
  return Brief(
      Findings(*MakeDependencyGate(),
               {.base = {{path, before}}, .changed = {{path, after}}, .settings = settings}));
}

struct ManifestForm {
  std::string path;
  std::string text;  // With the name as {0} and the version as {1}, on line `line`.
  int line;

  std::string With(std::string_view name, std::string_view version) const {
    return fmt::format(fmt::runtime(text), name, version);
  }
};

TEST(Manifest, ANewEntryGoesToReviewAndABumpDoesNot) {
  const ManifestForm forms[] = {
      {"requirements-dev.txt", "\xEF\xBB\xBF# tools\r\n-r a.txt\r\n{0}[x]=={1} ; os_name=='nt'\r\n",
       3},
      {"pyproject.toml", "[project]\ndependencies = [\n  '{0}~={1}',\n]\n", 3},
      {"pyproject.toml", "[dependency-groups]\ndev = [{{include-group = 'a'}}, '{0}=={1}']\n", 2},
      {"pyproject.toml", "[tool.poetry.group.a.dependencies]\npython = '^3'\n{0} = '^{1}'\n", 3},
      {"Pipfile", "[packages]\n{0} = {{version = '=={1}'}}\n", 2},
      {"setup.cfg", "[options]\nzip_safe = no\ninstall_requires =\n    {0}=={1}\n", 4},
      {"setup.py", "setup(\n  packages=['{0}x'],\n  extras_require={{'{0}y': ['{0}=={1}']}},\n)\n",
       3},
      {"web/package.json", "{{\n  \"devDependencies\": {{\n    \"{0}\": \"^{1}\"\n  }}\n}}\n", 3},
      {"go.mod", "module m\n\nrequire (\n\texample.com/{0} v{1}\n)\n", 4},
      {"Cargo.toml", "[target.'cfg(unix)'.dependencies]\n{0} = {{version = '{1}'}}\n", 2},
  };
  for (const ManifestForm& form : forms) {
    const std::string before = form.With("old", "1.0.0");
    EXPECT_THAT(Changing(form.path, before, form.With("old", "2.1.0")), IsEmpty()) << before;
    EXPECT_THAT(Changing(form.path, before, form.With("new", "1.0.0")),
                ElementsAre(fmt::format("REVIEW new-dependency {}:{}", form.path, form.line)));
  }
}

TEST(Manifest, APackageThatTheProjectHasOrIsIsNotNew) {
  EXPECT_THAT(
      Findings(
          *MakeDependencyGate(),
          {.base = {{"requirements.txt", "Some_Lib==1\n"}},
           .changed = {{"requirements.txt", kDeleted},
                       {"pyproject.toml", "[project]\ndependencies = ['some-lib==1']\n"},
                       {"Cargo.toml", "[dependencies]\na = {path = 'a'}\nb.workspace = true\n"},
                       {"package.json", R"({"dependencies": {"a": "workspace:*"}})"},
                       {"tests/fixtures/requirements.txt", "anything\n"}}}),
      IsEmpty());
}

TEST(Manifest, TheNextMajorVersionOfAGoModuleIsABump) {
  EXPECT_THAT(Changing("go.mod", "require a.io/a v1.0.0\nrequire gopkg.in/b.v2 v2.0.0\n",
                       "require a.io/a/v2 v2.0.0\nrequire gopkg.in/b.v3 v3.0.0\n"),
              IsEmpty());
}

TEST(Manifest, AnotherSourceForAKnownNameGoesToReview) {
  EXPECT_THAT(Changing("requirements.txt", "a==1\n", "a @ git+https://example.com/a@v1\n",
                       "dependencies.allow = ['a']"),
              ElementsAre("REVIEW new-dependency requirements.txt:1"));
  EXPECT_THAT(
      Changing("requirements.txt", "a==1\n", "a==1\n--extra-index-url https://example.com\n"),
      ElementsAre("REVIEW new-dependency requirements.txt:2"));
  EXPECT_THAT(Changing("package.json", R"({"dependencies": {"a": "1"}})",
                       R"({"dependencies": {"a": "npm:@other/a@1"}})"),
              ElementsAre("REVIEW new-dependency package.json:1"));
  EXPECT_THAT(Changing("go.mod", "require a.io/a v1.0.0\n",
                       "require a.io/a v1.0.0\nreplace a.io/a => b.io/a v1.0.0\n"),
              ElementsAre("REVIEW new-dependency go.mod:2"));
}

TEST(Manifest, AnIndirectEntryNeedsACause) {
  const std::string indirect = "require b.io/b v1.0.0 // indirect\n";
  EXPECT_THAT(Changing("go.mod", "require a.io/a v1.0.0\n", "require a.io/a v1.1.0\n" + indirect),
              ElementsAre("NOTE indirect-dependency go.mod:2"));
  EXPECT_THAT(Changing("go.mod", "require a.io/a v1.0.0\n", "require a.io/a v1.0.0\n" + indirect),
              ElementsAre("REVIEW new-dependency go.mod:2"));
}

TEST(Manifest, LosingTheUpperBoundIsAWarning) {
  EXPECT_THAT(Changing("requirements.txt", "a==1\nb>=1\nc==1\n", "a>=1\nb>=2\nc>=1,<3\n"),
              ElementsAre("WARNING unpinned-dependency requirements.txt:1"));
}

TEST(Manifest, DenyWinsOverAllow) {
  EXPECT_THAT(Changing("requirements.txt", "", "corp_a==1\nCorp.Bad==1\nother==1\n",
                       "[dependencies]\nallow = ['corp-*', 'npm:other']\ndeny = ['pypi:corp-bad']"),
              ElementsAre("ERROR denied-dependency requirements.txt:2",
                          "REVIEW new-dependency requirements.txt:3"));
}

TEST(Manifest, OneThatBecomesUnreadableGoesToReview) {
  EXPECT_THAT(Changing("package.json", "{}", std::string(200, '[') + std::string(200, ']')),
              ElementsAre("REVIEW unreadable-manifest package.json:0"));
}

TEST(Manifest, BadSettingsAreRefused) {
  for (const char* settings :
       {"dependencies.deny = ['pip:a']", "dependencies.advisories = 'osv'"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(
        GateCase({.settings = settings}).Check(*MakeDependencyGate()).status()));
  }
}

const Contents& Advisories() {
  static const Contents kFiles = {
      {"osv/a.json", R"({"id": "X-1", "summary": "Leak", "affected": [{
          "package": {"ecosystem": "PyPI", "name": "Some_Lib"}, "versions": ["0.3"],
          "ranges": [{"type": "ECOSYSTEM", "events": [
              {"introduced": "3.0"}, {"last_affected": "3.1"},
              {"introduced": "1.2"}, {"fixed": "1.10"}]}]}]})"},
      {"osv/b.json", R"({"id": "X-2", "withdrawn": "2020-01-01T00:00:00Z", "affected": [{
          "package": {"ecosystem": "PyPI", "name": "some-lib"}, "versions": ["2.0"]}]})"},
      {"osv/npm/c.json", R"({"id": "X-3", "affected": [{
          "package": {"ecosystem": "npm", "name": "some-lib"},
          "ranges": [{"type": "SEMVER", "events": [{"introduced": "0"}]}]}]})"}};
  return kFiles;
}

std::vector<v1::Finding> Moving(const std::string& from, const std::string& to) {
  Contents base = Advisories();
  base["requirements.txt"] = "some-lib" + from + "\n";
  return Findings(*MakeDependencyGate(), {.base = base,
                                          .changed = {{"requirements.txt", "some-lib" + to + "\n"}},
                                          .settings = "dependencies.advisories = 'osv'"});
}

TEST(Advisory, AMoveIntoAnAffectedVersionIsRejected) {
  for (const std::string version : {"0.3.0", "1.2", "1.9", "1.10rc1", "3.1"}) {
    EXPECT_THAT(Brief(Moving("==1.0", "==" + version)),
                ElementsAre("ERROR vulnerable-dependency requirements.txt:1"))
        << version;
  }
  for (const std::string version : {"1.2b1", "1.10", "2.0", "3.1.post1"}) {
    EXPECT_THAT(Moving("==1.0", "==" + version), IsEmpty()) << version;
  }
  EXPECT_THAT(Moving("==1.0", "==1.3").at(0).message(), HasSubstr("X-1 (Leak). Require 1.10"));
  EXPECT_THAT(Moving("==1.3", "==1.4"), IsEmpty());
  EXPECT_THAT(Brief(Moving("==1.0", "<2,>=1.3")),
              ElementsAre("WARNING vulnerable-dependency requirements.txt:1"));
}

TEST(Advisory, MayComeFromAFolderOfTheHost) {
  const ScratchFolder folder;
  folder.Write(Advisories());
  EXPECT_THAT(Changing("package.json", "{}", R"({"dependencies": {"some-lib": "^4"}})",
                       "[dependencies]\nallow = ['*']\nadvisories = '" + folder.path() + "'"),
              ElementsAre("ERROR vulnerable-dependency package.json:1"));
}

void ExpectAscending(std::weak_ordering (*compare)(std::string_view, std::string_view),
                     const std::vector<std::string_view>& versions) {
  for (size_t i = 0; i < versions.size(); ++i) {
    for (size_t j = 0; j < versions.size(); ++j) {
      EXPECT_TRUE(compare(versions[i], versions[j]) == (i <=> j))
          << versions[i] << " " << versions[j];
    }
  }
}

TEST(Versions, FollowTheirStandards) {
  ExpectAscending(CompareSemanticVersions,
                  {"v0.0.0-20200101-abc", "0.9", "1.0.0-2", "1.0.0-10", "1.0.0-a", "1.0.0-a.1",
                   "1.0.0-a.b", "v1.0.0+build", "1.2.0", "1.10.0"});
  const auto pypi = std::ranges::find(PackageIndexes(), "pypi", &PackageIndex::name);
  ExpectAscending((*pypi)->compare_versions,
                  {"1.0.dev1", "1.0a1.dev1", "1.0a1", "1.0b2", "1.0RC1", "1.0", "1.0.post1.dev1",
                   "1.0-1", "1.0.1", "2024.1", "1!0.1"});
}

}  // namespace
}  // namespace patchvet::test
