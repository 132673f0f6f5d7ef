#include "base/secrets.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/env_files.h"
#include "base/json.h"
#include "base/text.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;

TEST(Secrets, NamesAreToldByTheirWords) {
  for (const char* name : {"GITHUB_TOKEN", "PGPASSWORD", "db.pass", "SECRET_KEY_BASE", "API_KEY_2"})
    EXPECT_TRUE(IsSecretName(name)) << name;
  for (const char* name : {"PWD", "SSH_AUTH_SOCK", "GIT_AUTHOR_NAME", "TOKENIZERS_PARALLELISM",
                           "TOKEN_FILE", "GIT_CONFIG_KEY_0", "KEYBOARD_LAYOUT", ""})
    EXPECT_FALSE(IsSecretName(name)) << name;
}

TEST(Secrets, UnknownOnesAreFoundByTheirForm) {
  const std::string token = std::string("ghp_") + "q7Rz2LmX9vKd4TnB8wYc3HsJ6pFg1AeU5oNi";
  for (const auto& [text, masked] : std::vector<std::pair<std::string, std::string>>{
           {"at redis://:p@ss@host/1", "at redis://:[secret]@host/1"},
           {"'https://me:open-ses...host'", "'https://me:[secret]...host'"},
           {"kafka://h?a=1&sasl.password=pw&b=2", "kafka://h?a=1&sasl.password=[secret]&b=2"},
           {"got " + token + ".", "got [secret]."},
           {"Bearer q7Rz2LmX9vKd4TnB8wYc3HsJ\n", "Bearer [secret]\n"}}) {
    EXPECT_EQ(Secrets().Mask(text), masked);
  }
  for (const char* text : {"http://localhost:8080/a@b", "http://host:80...", "ssh://git@host/a",
                           "f'db://{user}:{password}@h'", "http://h/?key=value"})
    EXPECT_EQ(Secrets().Mask(text), text);
}

TEST(Secrets, AnOrdinaryWordSpoilsNoCode) {
  Secrets secrets;
  secrets.AddVariable("DB_PASSWORD", "postgres").AddVariable("HOST", "localhost").AddKey("ollama");
  const std::string line = "connect('postgres', 'localhost', 'ollama', 'db://me:pw@h')";
  EXPECT_EQ(secrets.Mask(line, TextKind::kSource), line);
  EXPECT_EQ(secrets.Mask(line), "connect('[secret]', 'localhost', 'ollama', 'db://me:[secret]@h')");
}

TEST(Secrets, OutputIsMaskedAndIdsAreNot) {
  v1::Verdict verdict;
  v1::TestResult& result = *verdict.mutable_tests()->add_results();
  result.set_id("test_parse[db://me:pw@h]");
  result.set_message("db://me:pw@h");
  Secrets().MaskOutput(verdict);
  EXPECT_EQ(result.id(), "test_parse[db://me:pw@h]");
  EXPECT_EQ(result.message(), "db://me:[secret]@h");
}

RC_GTEST_PROP(Secrets, NoPartOfAValueOutlastsShortening, ()) {
  const auto text_of = [](std::string_view letters, size_t least) {
    return *rc::gen::container<std::string>(*rc::gen::inRange<size_t>(least, 60),
                                            rc::gen::elementOf(std::string(letters)));
  };
  const std::string key = text_of("ABCDEF", 12);
  const std::string text = text_of("xy ", 0) + key + ' ' + text_of("xy ", 0) + key;
  const Secrets secrets = Secrets().AddKey(key).AddVariable("TOKEN", "secret");
  const std::string masked = secrets.Mask(Abbreviate(text, *rc::gen::inRange<size_t>(20, 250)));
  for (size_t at = 0; at + 6 <= key.size(); ++at) RC_ASSERT(!Contains(masked, key.substr(at, 6)));
  RC_ASSERT(secrets.Mask(masked) == masked);
}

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

TEST(FromJson, RefusesDeepNestingInEitherKindOfQuotes) {
  const std::string brackets(100, '[');
  v1::Verdict verdict;
  for (const std::string start : {R"({"findings":)", R"({'diff':'"','findings':)"})
    EXPECT_THAT(FromJson(start + brackets, "it", verdict).ToString(), HasSubstr("nested"));
  EXPECT_TRUE(FromJson(R"({"diff":"'\")" + brackets + "\"}", "it", verdict).ok());
}

}  // namespace
}  // namespace patchvet
