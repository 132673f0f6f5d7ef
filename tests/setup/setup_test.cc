#include <unistd.h>

#include <random>

#include <gmock/gmock.h>

#include "base/file_system.h"
#include "base/path.h"
#include "base/trees.h"
#include "setup/output.h"
#include "support/scratch.h"
#include "toolchain/version_managers.h"

namespace patchvet {
namespace {

using test::Contents;
using test::ScratchFolder;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

MemoryTree TreeOf(const Contents& contents) {
  MemoryTree::Files files;
  for (const auto& [path, content] : contents) files[path].content = content;
  return MemoryTree(std::move(files));
}

std::string DefaultFor(const Contents& contents, const std::string& project = "") {
  const MemoryTree tree = TreeOf(contents);
  Toolchain toolchain("/absent", project, tree);
  return DefaultSetupCommand({tree, project}, toolchain);
}

TEST(DefaultSetupTest, FollowsTheManifests) {
  EXPECT_EQ(DefaultFor({{"README", ""}}), "");
  EXPECT_EQ(DefaultFor({{"go.mod", ""}, {"Cargo.toml", ""}, {"tool.py", ""}}),
            "go mod download && cargo fetch");
  EXPECT_THAT(DefaultFor({{"package.json", R"({"workspaces": ["*"]})"},
                          {"package-lock.json", ""},
                          {"a/package.json", ""}},
                         "a"),
              HasSubstr("(cd .. && npm ci"));
}

Registry RegistryOf(std::string_view program, std::vector<std::string> env) {
  const auto has_it = [&](const PackageManager* manager) {
    return manager->programs[0] == program;
  };
  return FindRegistry(**std::ranges::find_if(PackageManagers(), has_it), {std::move(env)});
}

TEST(RegistryTest, AMirrorIsUsedWithoutItsSecrets) {
  const Registry pip =
      RegistryOf("python3", {"PIP_INDEX_URL=https://me:p@ss@example.com/simple?token=1",
                             "PIP_EXTRA_INDEX_URL=http://example.org:81/a"});
  EXPECT_THAT(pip.hosts, ElementsAre("example.com:443", "example.org:81"));
  EXPECT_THAT(pip.env, testing::Contains("PIP_INDEX_URL=https://example.com/simple"));
  const Registry go = RegistryOf("go", {"GOPROXY=https://example.com|http://example.org,direct"});
  EXPECT_EQ(go.mirror, "https://example.com,http://example.org");
}

SetupOutput Sorted(const Contents& tracked, const Contents& written,
                   std::vector<std::string> globs = {}) {
  const ScratchFolder folder;
  folder.Write(written);
  const UniqueFd opened(open(folder.path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const MemoryTree tree = TreeOf(tracked);
  return SortSetupOutput(WrittenFiles(opened.get()), tree,
                         SetupInputs({tree, ""}, {}, std::move(globs)));
}

TEST(SetupOutputTest, ProductsOfTheSourceAreLeftOut) {
  const Contents tracked = {
      {"src/a.ts", "1"},
      {"main.c", "2"},
      {"api/b.proto", "3"},
      {"pom.xml", "<project><groupId>x.y</groupId><artifactId>z</artifactId></project>"}};
  const std::string artifact = ".patchvet/deps/maven/repository/x/y/z/";
  const SetupOutput output = Sorted(tracked, {{"lib/a.js", ""},
                                              {"app", "\177ELF"},
                                              {"api/b_pb2.py", ""},
                                              {"target/classes/a.txt", ""},
                                              {"made/CMakeCache.txt", ""},
                                              {artifact + "maven-metadata-local.xml", ""},
                                              {artifact + "2/z-2.jar", ""},
                                              {artifact + "1/z-1.jar.sha1", ""},
                                              {"node_modules/a/a.js", ""},
                                              {"out/stamp", ""},
                                              {"build/env/pyvenv.cfg", ""},
                                              {"build/a.js", ""}});
  EXPECT_THAT(output.build_output,
              ElementsAre(artifact + "2", artifact + "maven-metadata-local.xml", "api/b_pb2.py",
                          "app", "build/a.js", "lib", "made"));
  EXPECT_THAT(output.dropped, testing::Contains("target"));
}

TEST(SetupOutputTest, ProductsOfInputsAreKept) {
  const Contents tracked = {{"b.proto", ""}, {"setup.py", "ext_modules"}, {"fast.c", ""}};
  EXPECT_THAT(Sorted(tracked, {{"b_pb2.py", ""}, {"fast.so", "\177ELF"}}, {"*.proto"}).build_output,
              ElementsAre());
}

TEST(SetupOutputTest, ACopyBecomesALink) {
  EXPECT_THAT(
      Sorted({{"a/m.py", "1"}, {"a/n.py", "2"}}, {{"site/m.py", "1"}, {"site/n.py", "other"}})
          .links,
      ElementsAre(Pair("site/m.py", "../a/m.py")));
}

TEST(VersionManagerTest, AShimLeadsToTheProjectsVersionOrElseTheUsers) {
  const ScratchFolder host;
  host.Write({{"pyenv/shims/python3", ""},
              {"pyenv/version", "3.8\n"},
              {"a/.python-version", "3.11\n"},
              {"b/.python-version", "3.99\n"},
              {"c/.python-version", "system\n"}});
  host.Shell(
      "for v in 3.8.1 3.11.2 3.11.10; do install -D /bin/true pyenv/versions/$v/bin/tool; done");
  const MemoryTree tree;
  const SandboxFiles files(host.path(), tree, {});
  const auto resolved = [&](const char* project) {
    return ResolveShim(files, host.path() + "/pyenv/shims/tool", JoinPath(host.path(), project));
  };
  EXPECT_EQ(resolved("a/inner"), host.path() + "/pyenv/versions/3.11.10/bin/tool");
  EXPECT_EQ(resolved("b"), host.path() + "/pyenv/versions/3.8.1/bin/tool");
  EXPECT_EQ(resolved("c"), std::nullopt);
}

TEST(SandboxFilesTest, NoLinkOfAnImageOrALayerLeadsToTheHost) {
  std::mt19937 random(1);
  const MemoryTree tree;
  size_t found = 0;
  for (int round = 0; round < 40; ++round) {
    const ScratchFolder host;
    host.Write({{"secret/f", ""}, {"image/d/f", ""}, {"layer/d/f", ""}, {"project/f", ""}});
    const std::vector<std::string> names = {"..", "..", "d", "a", "b", "secret", "project"};
    const auto some_path = [&] {
      std::string path = random() % 3 == 0 ? host.path() : ".";
      for (size_t i = random() % 3; i < 3; ++i)
        path = JoinPath(path, names[random() % names.size()]);
      return path;
    };
    for (const char* link :
         {"image/a", "image/d/b", "layer/a", "layer/b", "layer/d/a", "layer/d/b"}) {
      ASSERT_EQ(symlink(some_path().c_str(), JoinPath(host.path(), link).c_str()), 0);
    }
    const std::string root = host.path() + "/project";
    const SandboxFiles layered(root, tree, {.layer = {.folder = host.path() + "/layer"}});
    const SandboxFiles imaged("/absent", tree, {.image = {.folder = host.path() + "/image"}});
    for (const char* path : {"/a/f", "/b/f", "/d/a/f", "/d/b/f", "/a/secret/f", "/d/b/secret/f"}) {
      const std::string in_layer = layered.OnHost(root + path);
      const std::string in_image = imaged.OnHost(path);
      EXPECT_THAT(in_layer, testing::AnyOf("", host.path() + "/layer/d/f"));
      EXPECT_THAT(in_image, testing::AnyOf("", host.path() + "/image/d/f"));
      found += in_layer.size() + in_image.size();
    }
  }
  EXPECT_GT(found, 0);
}

}  // namespace
}  // namespace patchvet
