#include "snapshot/image.h"

#include <gmock/gmock.h>

#include "base/file_system.h"
#include "support/scratch.h"

namespace patchvet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Shell functions that make images with tar, gzip and zstd. The configuration names no platform.
constexpr const char* kTools = R"sh(
sum() { sha256sum "$1" | cut -c1-64; }
blob() { mkdir -p oci/blobs/sha256; cp "$1" oci/blobs/sha256/$(sum "$1"); printf '{"digest":"sha256:%s"%s}' $(sum "$1") "$2"; }
# entry LAYER NAME [CONTENT], link LAYER NAME TARGET, hard LAYER NAME TARGET: append, under any name.
add() { tar -rPf "$1.tar" --format=pax --transform="flags=r;s|^it\$|$2|" it; rm -r it; }
entry() { printf %s "$3" > it; add "$1" "$2"; }
folder() { mkdir -m "${3:-755}" it; add "$1" "$2"; }
link() { ln -s "$3" it; add "$1" "$2"; }
hard() {
  : > first; ln first it
  tar -cPf pair --transform="flags=r;s|^it\$|$2|" --transform="flags=h;s|^first\$|$3|" first it
  tar --delete -Pf pair first; touch "$1.tar"; tar -Af "$1.tar" pair; rm first it
}
config() {
  printf '{"config":{"Env":["PATH=/opt/bin","A=b=c"]},"rootfs":{"diff_ids":[%s]}}' \
    "$(for layer; do printf '"sha256:%s"\n' $(sum $layer.tar); done | paste -sd,)" > config
}
oci() {
  config "$@"
  printf '{"config":%s,"layers":[%s]}' "$(blob config)" "$(for layer; do
    ${PACK:-gzip} < $layer.tar > packed; blob packed; echo; done | paste -sd,)" > manifest
  echo '{}' > foreign
  printf '{"manifests":[%s,%s]}' "$(blob foreign ',"platform":{"os":"linux","architecture":"z80"}')" \
    "$(blob manifest)" > index
  printf '{"manifests":[%s]}' "$(blob index)" > oci/index.json
}
saved() {
  config "$@"; mkdir saved; cp config saved/$(sum config).json
  for layer; do mkdir saved/$layer; cp $layer.tar saved/; ln -s ../$layer.tar saved/$layer/layer.tar; done
  printf '[{"Config":"%s.json","Layers":[%s]}]' $(sum config) \
    "$(printf '"%s/layer.tar"\n' "$@" | paste -sd,)" > saved/manifest.json
  tar -cf saved.tar -C saved .
}
)sh";

class ImageTest : public testing::Test {
 protected:
  void Make(const std::string& script) const { files_.Shell(kTools + script); }

  absl::StatusOr<Image> Unpack(const std::string& name, const std::stop_token& stop = {}) const {
    return UnpackImage(cache_, fmt::format("{}/{}", files_.path(), name), stop);
  }

  std::string Refusal(const std::string& name) const {
    const absl::Status status = Unpack(name).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    EXPECT_THAT(ListFolder(cache_.root() + "/drafts"), IsEmpty());
    return std::string(Message(status));
  }

  std::string Inside(const Image& image, const std::string& script) const {
    return files_.Shell(fmt::format("cd {}; {}", image.folder, script));
  }

  std::string Listing(const Image& image) const {
    return Inside(image, "grep -r '' . | LC_ALL=C sort | tr '\\n' ' '");
  }

  const test::ScratchFolder files_;
  const test::ScratchFolder home_;
  const Cache cache_ = Cache::Open(home_.path()).value();
};

TEST_F(ImageTest, EveryFormGivesTheSameFiles) {
  Make(R"(entry a bin/tool 1; entry a etc/é 1; entry b bin/tool 2; : > empty.tar
          PACK=zstd oci a b empty; mv oci zstd; oci a b empty; tar -cf oci.tar -C oci .
          saved a b empty; gzip -k saved.tar
          printf '[{"Config":"blobs/sha256/%s","Layers":["a","b","empty"]}]' $(sum config) > new.json
          cp -r oci new; cp new.json new/manifest.json; for l in a b empty; do gzip < $l.tar > new/$l; done)");
  for (const char* form : {"oci", "zstd", "oci.tar", "saved", "saved.tar", "saved.tar.gz", "new"}) {
    const test::ScratchFolder home;
    ASSERT_OK_AND_ASSIGN(const Image image, UnpackImage(Cache::Open(home.path()).value(),
                                                        files_.path() + '/' + form, {}));
    EXPECT_EQ(Listing(image), "./bin/tool:2 ./etc/é:1 ") << form;
    EXPECT_THAT(image.env, ElementsAre("PATH=/opt/bin", "A=b=c"));
  }
}

TEST_F(ImageTest, WhiteoutsHideOnlyWhatLiesBelow) {
  Make(R"(entry a gone/x 1; entry a kept 1; entry a opaque/old 1; entry a opaque/sub/old 1
          entry a was-folder/x 1; entry a was-file 1; entry a lib/merged 1; entry a usr/lib/merged 1
          entry b .wh.gone; entry b opaque/sub/new 2; entry b opaque/.wh..wh..opq
          entry b own 2; entry b .wh.own; entry b was-folder 2; folder b was-file; entry b was-file/x 2
          link b lib usr/lib; entry b lib/.wh.merged; entry b nowhere/.wh.x; oci a b)");
  ASSERT_OK_AND_ASSIGN(const Image image, Unpack("oci"));
  EXPECT_EQ(
      Listing(image),
      "./kept:1 ./opaque/sub/new:2 ./own:2 ./usr/lib/merged:1 ./was-file/x:2 ./was-folder:2 ");
}

TEST_F(ImageTest, KeepsLinksAndTimesButNoPrivilege) {
  Make(R"(folder a tools 555; printf 1 > it; chmod 4755 it; touch -d @1234 it; add a tools/tool
          link a bin /tools; hard b bin/alias bin/tool; entry b bin/through 2; mkfifo it; add b pipe
          oci a b)");
  ASSERT_OK_AND_ASSIGN(const Image image, Unpack("oci"));
  EXPECT_EQ(Listing(image), "./tools/alias:1 ./tools/through:2 ./tools/tool:1 ");
  EXPECT_EQ(Inside(image, "stat -c '%a %h %Y' tools/alias; ls"), "755 2 1234\nbin\ntools\n");
}

TEST_F(ImageTest, NothingOutsideIsWrittenRemovedOrLinkedTo) {
  const test::ScratchFolder outside;
  outside.Write({{"precious", "1"}});
  const auto make = [&](const char* script) {
    Make(fmt::format("rm -rf ./*; OUT={}; UP=../../../../../../../..; {}", outside.path(), script));
  };
  make(R"(link a absolute $OUT; link a relative $UP$OUT; link a file $OUT/precious
          entry b absolute/.wh.precious; entry b relative/.wh..wh..opq; entry b file 2
          entry c absolute/x 2; entry c relative/y 2; entry c $OUT/z 2; oci a b c)");
  ASSERT_OK_AND_ASSIGN(const Image image, Unpack("oci"));
  EXPECT_THAT(ListFolder(image.folder + outside.path()), ElementsAre("x", "y", "z"));

  const std::pair<const char*, const char*> refused[] = {
      {"entry a $UP$OUT/x 2; oci a", "leads out"},
      {"hard a x $UP$OUT/precious; oci a", "leads out"},
      {"link a out $OUT; hard b x out/precious; oci a b", "no file of the image"},
      {"entry a usr/.wh...; oci a", "names no file"},
      {"link a loop loop; entry a loop/x; oci a", "too many links"},
      {"entry a x; oci a; ln -sf $OUT/precious oci/index.json", "leads out"},
  };
  for (const auto& [script, cause] : refused) {
    make(script);
    EXPECT_THAT(Refusal("oci"), HasSubstr(cause)) << script;
  }
  EXPECT_EQ(outside.Shell("stat -c '%n %h' *; cat *"), "precious 1\n1");
}

TEST_F(ImageTest, SaysWhatIsWrong) {
  Make(R"(entry a bin/x 1; entry b bin/x 2; oci a; saved a; mkdir empty; echo hello > text
          for copy in layer settings lacking platform; do cp -r oci $copy; done
          gzip < b.tar > layer/blobs/sha256/$(sum packed); echo >> settings/blobs/sha256/$(sum config)
          rm lacking/blobs/sha256/$(sum packed); head -c 700 saved.tar > cut.tar; cp b.tar saved/a.tar
          printf '{"manifests":[{"platform":{"os":"linux","architecture":"z80"}}]}' > platform/index.json
          one=$(blob index); mv oci one; oci b; cp -r one/blobs oci; two=$(blob index); mv oci two
          echo "{\"manifests\":[$one,$two]}" > two/index.json)");
  const test::Contents causes = {
      {"layer", "its digest is"},   {"settings", "its digest is"}, {"saved", "its digest is"},
      {"lacking", "cannot open"},   {"platform", "linux/z80"},     {"two", "2 images"},
      {"cut.tar", "damaged"},       {"text", "no tar archive"},    {"empty", "no usr or bin"},
      {"debian:12", "docker save"},
  };
  for (const auto& [name, cause] : causes) EXPECT_THAT(Refusal(name), HasSubstr(cause)) << name;
}

TEST_F(ImageTest, IsUnpackedOnceAndAgainWhenItChanges) {
  Make("entry a bin/x 1; saved a; sleep 0.1");
  std::stop_source stopped;
  stopped.request_stop();
  EXPECT_TRUE(absl::IsCancelled(Unpack("saved.tar", stopped.get_token()).status()));
  ASSERT_OK_AND_ASSIGN(const Image first, Unpack("saved.tar"));
  // Any reading of the archive would notice the stop.
  ASSERT_OK_AND_ASSIGN(const Image again, Unpack("saved.tar", stopped.get_token()));
  EXPECT_EQ(again.key, first.key);
  EXPECT_EQ(again.env, first.env);

  Make("entry a bin/x 2; cat a.tar > saved.tar");  // Now the archive of a root file system.
  ASSERT_OK_AND_ASSIGN(const Image changed, Unpack("saved.tar"));
  EXPECT_NE(changed.key, first.key);
  EXPECT_EQ(Listing(changed), "./bin/x:2 ");
}

TEST_F(ImageTest, AFolderIsUsedInPlace) {
  Make("mkdir -p root/usr");
  ASSERT_OK_AND_ASSIGN(const Image before, Unpack("root"));
  EXPECT_EQ(before.folder, files_.path() + "/root");
  EXPECT_EQ(Unpack("root")->key, before.key);
  Make("mkdir root/usr/bin");
  EXPECT_NE(Unpack("root")->key, before.key);
  Make("mkdir -p root/usr/lib/deep; echo 1 > root/usr/lib/deep/file");
  const std::string key = Unpack("root")->key;
  Make("echo 2 >> root/usr/lib/deep/file");
  EXPECT_NE(Unpack("root")->key, key);
}

}  // namespace
}  // namespace patchvet
