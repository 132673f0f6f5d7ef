#include "base/secrets.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/command_secrets.h"
#include "base/json.h"
#include "base/text.h"
#include "patchvet/v1/verdict.pb.h"

namespace patchvet {
namespace {

using ::testing::HasSubstr;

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

TEST(Secrets, OrdinarySettingsAreNone) {
  for (const char* value : {"billing", "100000", "eu-west-1", "Postgres", "billing_service",
                            "shop.settings", "http://localhost:8000/api"})
    EXPECT_EQ(Secrets().AddVariable("SETTING", value).Mask(value), value);
  for (const char* value : {"hunter22x", "correcthorsebattery", "https://h/T0/q7Rz2LmX9vKd"})
    EXPECT_EQ(Secrets().AddVariable("SETTING", value).Mask(value), kSecretMask);
  const std::string query = "http://h/?sort_key=created_at&key=userName&max_tokens=10000000";
  EXPECT_EQ(Secrets().AddVariable("MAX_TOKENS", "10000000").Mask(query), query);
  EXPECT_EQ(Secrets().Mask("http://h/?api_key=some_words"), "http://h/?api_key=[secret]");
}

TEST(Secrets, AValueIsFoundHoweverItIsEscaped) {
  const Secrets secrets = Secrets().AddVariable("TOKEN", R"(a\b"c'd é/f+93)");
  for (const std::string spelling :
       {R"(a\\b\"c'd \u00e9\/f+93)", R"(a\\\\b"c\\\'d é/f+93)", R"(a\\b"c\'d \xc3\xa9/f+93)",
        "a%5Cb%22c%27d%20%C3%A9/f%2B93", "a%5cb%22c%27d+%c3%a9%2ff%2b93"})
    EXPECT_EQ(secrets.Mask("5% <" + spelling + "\\\""), "5% <[secret]\\\"") << spelling;
  EXPECT_EQ(secrets.Mask("a%5Cb%22c%27d%2...0%C3%A9/f%2B93"), "[secret]%2...0[secret]");
}

TEST(Secrets, ACommandNamesItsOwn) {
  const auto masked = [](std::string_view command) {
    Secrets secrets;
    AddSecretsOfCommand(command, secrets);
    return secrets.Mask(command, TextKind::kName);
  };
  EXPECT_EQ(masked("DB_PASSWORD='open sesame' a --password=hunter2 --token t0ps3cret -v"),
            "DB_PASSWORD='[secret]' a --password=[secret] --token [secret] -v");
  EXPECT_EQ(masked("curl -H 'authorization: token hunter2' -H 'X-Api-Key: t0ps3cret'"),
            "curl -H 'authorization: token [secret]' -H 'X-Api-Key: [secret]'");
  EXPECT_EQ(masked("echo bearer q7Rz2LmX9vKd4TnB8wYc3HsJ"), "echo bearer [secret]");
  for (const char* command :
       {"PGPASSWORD=postgres TOKEN=$GIVEN_TOKEN pytest --no-auth test_login",
        "pytest test_token.py::test_expiry --key certs/dev.pem --sort-key=created_at"})
    EXPECT_EQ(masked(command), command);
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

TEST(FromJson, RefusesDeepNestingInEitherKindOfQuotes) {
  const std::string brackets(100, '[');
  v1::Verdict verdict;
  for (const std::string start : {R"({"findings":)", R"({'diff':'"','findings':)"})
    EXPECT_THAT(FromJson(start + brackets, "it", verdict).ToString(), HasSubstr("nested"));
  EXPECT_TRUE(FromJson(R"({"diff":"'\")" + brackets + "\"}", "it", verdict).ok());
}

}  // namespace
}  // namespace patchvet
