#include <sys/stat.h>

#include <array>
#include <random>

#include "base/file_system.h"
#include "base/text.h"
#include "sandbox/path_map.h"
#include "sandbox/sandbox_fixture.h"

namespace patchvet {
namespace {

using testing::ElementsAre;

// Files as "PATH=CONTENT", whiteouts as "PATH gone".
void ListWritten(int folder, const std::string& prefix, std::vector<std::string>& found) {
  for (const std::string& name : ListFolder(".", folder)) {
    struct stat info{};
    fstatat(folder, name.c_str(), &info, AT_SYMLINK_NOFOLLOW);
    if (S_ISDIR(info.st_mode)) {
      ListWritten(UniqueFd(openat(folder, name.c_str(), O_RDONLY)).get(), prefix + name + "/",
                  found);
    } else {
      found.push_back(
          prefix + name +
          (S_ISCHR(info.st_mode) ? " gone" : "=" + ReadFileAt(folder, name).value_or("")));
    }
  }
}

TEST_P(SandboxTest, AnOverlayAndACopyTellTheSameChanges) {
  folder_.Write({{"layers/top/gone/a", "1"},
                 {"layers/top/one", "1"},
                 {"layers/top/two", "2"},
                 {"layers/top/same", "3"}});
  ASSERT_OK_AND_ASSIGN(const Sandbox::User owner, Sandbox::Owner());
  folder_.Shell(
      fmt::format("touch -d @1 layers/top/*; chown -R {}:{} layers/top", owner.uid, owner.gid));
  for (const bool copy : {false, true}) {
    ASSERT_OK_AND_ASSIGN(SandboxedProcess process,
                         sandbox_->Start({.layers = {"top", "base"}, .copy_workspace = copy},
                                         {.argv = {"sh", "-ec",
                                                   "test $(stat -c %Y same) = 1; rm -r gone; mv "
                                                   "one two; mkdir bin; printf $PWD > bin/tool"}}));
    ASSERT_OK_AND_ASSIGN(const v1::RunResult result, process.Wait());
    ASSERT_EQ(result.exit_code(), 0) << result.stderr();
    std::vector<std::string> written;
    ListWritten(process.WrittenFolder(), "", written);
    EXPECT_THAT(written,
                ElementsAre("bin/tool=" + Path("project"), "gone gone", "one gone", "two=1"));
  }
}

TEST_P(SandboxTest, AFolderOfTheBaseCanBeRenamed) {
  folder_.Write({{"layers/top/sub/deep/er/b.txt", "top"}});
  ASSERT_OK_AND_ASSIGN(const Sandbox::User owner, Sandbox::Owner());
  folder_.Shell(fmt::format("chown -R {}:{} layers/top", owner.uid, owner.gid));
  policy_.layers = {"top", "base"};
  const v1::RunResult result = Python(
      "os.rename('sub/deep/', os.path.abspath('out')); os.rename('sub', 'moved'); "
      "os.rename('out', 'moved/in'); assert not os.path.exists('sub'); "
      "print(open('moved/a.txt').read() + open('moved/in/er/b.txt').read())");
  EXPECT_EQ(result.stdout(), "base\ntop\n") << result.stderr();
  EXPECT_EQ(Shell("cat sub/deep/er/b.txt").stdout(), "top");
}

TEST_P(SandboxTest, TakesNoSpareThatACleanerHasEmptied) {
  policy_.copy_workspace = true;
  ASSERT_EQ(Shell("true").exit_code(), 0);
  // Until the spares, numbers 1 and 2, have made their pipes, which come last.
  folder_.Shell(fmt::format(R"sh(
spares() {{ find scratch /tmp/pv??????-{0}-* "$@" 2>/dev/null || true; }}
for try in $(seq 2000); do
  [ "$(spares -maxdepth 1 -name "p*-{0}-*[12]" -exec find {{}} -type p ';' | wc -l)" = 2 ] && break
  sleep 0.01
done
spares -name a.txt -delete)sh",
                            getpid()));
  EXPECT_EQ(Shell("cat sub/a.txt").stdout(), "base\n");
}

TEST_P(SandboxTest, CallersSeeTheirOwnPaths) {
  EXPECT_EQ(Shell(fmt::format("cat {}/sub/a.txt; pwd -P", Path("project"))).stdout(),
            "base\n" + Path("project") + "\n");
}

TEST_P(SandboxTest, AShownFolderDoesNotShowTheCheckoutInIt) {
  folder_.Write({{"shown/checkout/ignored", "private"}});
  ASSERT_OK_AND_ASSIGN(sandbox_,
                       Create({.workspace = Path("shown/checkout"), .read_only = {Path("shown")}}));
  EXPECT_EQ(
      Shell(fmt::format("cat {0}/b.txt sub/a.txt {0}/./checkout/ignored", Path("shown"))).stdout(),
      "shownbase\n");
}

TEST_P(SandboxTest, DependencyFoldersTakeCachesAndStayAsTheyAre) {
  folder_.Write({{"project/node_modules/left/index.js", "left"}});
  ASSERT_OK_AND_ASSIGN(sandbox_, Create({.workspace = Path("project"),
                                         .throw_away = {Path("project/node_modules")}}));
  EXPECT_EQ(
      Shell(
          "mkdir node_modules/.cache; cat node_modules/left/*; echo x > node_modules/left/index.js")
          .stdout(),
      "left");
  EXPECT_THAT(ListFolder(Path("project/node_modules")), ElementsAre("left"));
  EXPECT_EQ(ReadFile(Path("project/node_modules/left/index.js")).value_or(""), "left");
}

TEST_P(SandboxTest, AnImageTakesThePlaceOfTheHostsSystem) {
  folder_.Shell(
      "mkdir -p image/etc image/opt; echo image > image/etc/release; echo old > image/etc/passwd; "
      "ln -s /opt image/tmp\n"
      "cp -L --parents /bin/sh /bin/cat $(ldd /bin/sh /bin/cat | grep -o '[[:space:]]/[^ ]*') "
      "image 2>/dev/null || true");
  const bool has_namespaces = sandbox_->HasNamespaces();
  auto sandbox = Create({.workspace = "/opt/project", .rootfs = Path("image")});
  if (!has_namespaces) {
    EXPECT_THAT(Message(sandbox.status()), testing::HasSubstr("base image"));
    return;
  }
  ASSERT_OK_AND_ASSIGN(sandbox_, std::move(sandbox));
  EXPECT_EQ(Shell("cat /etc/release sub/a.txt; echo > /tmp/x; test ! -e /usr/bin/env; echo > "
                  "/etc/release || echo read-only")
                .stdout(),
            "image\nbase\nread-only\n");
  EXPECT_THAT(Shell("cat /etc/passwd").stdout(), testing::HasSubstr("sandbox"));
}

TEST(PathMapTest, ReplacesOnlyWholePaths) {
  const PathMap map = PathMap::IntoRun("/app", "/r");
  EXPECT_EQ(map.Apply("/app:-I/app/x file:///app /apple /usr/app tests/app/x ./app"),
            "/r/w/app:-I/r/w/app/x file:///r/w/app /apple /usr/app tests/app/x ./app");
}

TEST(PathMapTest, AStreamReadsTheSameHoweverItIsCut) {
  const PathMap map = PathMap::IntoRun("/app", "/r").Reversed();
  const std::array<std::string, 5> pieces = {" /r/w/app", " /r/run", "/x", " /r/w", "\n"};
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::string text;
    for (int i = 0; i < 12; ++i) text += pieces.at(random() % pieces.size());
    std::string held;
    std::string streamed;
    for (size_t at = 0, size = 0; at < text.size(); at += size) {
      size = 1 + random() % 7;
      streamed += map.Feed(std::string_view(text).substr(at, size), held);
    }
    ASSERT_EQ(streamed + map.Apply(held), map.Apply(text));
  }
}

}  // namespace
}  // namespace patchvet
