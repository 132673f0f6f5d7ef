#include "project/env_files.h"

#include <gmock/gmock.h>

namespace patchvet {
namespace {

using testing::ElementsAre;
using testing::Pair;

TEST(EnvFiles, AreToldFromSamplesAndCode) {
  for (const char* path : {".env", "api/.env.local", "prod.env", ".envrc", ".env.production.local"})
    EXPECT_TRUE(IsEnvFile(path)) << path;
  for (const char* path : {".env.example", "sample.env", "jest.env.js", ".env/bin/python", "env.py",
                           ".environment", ".env.local.template"})
    EXPECT_FALSE(IsEnvFile(path)) << path;
}

TEST(EnvFiles, ValuesLoseQuotesAndComments) {
  EXPECT_THAT(EnvFileVariables("export A=one # Why.\r\n# B = 'two # 2'\nC=\"three\nlines\"\n"),
              ElementsAre(Pair("A", "one"), Pair("B", "two # 2"), Pair("C", "three\nlines")));
}

}  // namespace
}  // namespace patchvet
