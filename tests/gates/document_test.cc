#include "base/document.h"

#include <gtest/gtest.h>

namespace patchvet {
namespace {

std::string Repeated(std::string_view text, size_t times) {
  std::string repeated;
  for (size_t i = 0; i < times; ++i) repeated += text;
  return repeated;
}

TEST(Document, MissingPartsReadAsEmpty) {
  const Document json = ParseJson("\xEF\xBB\xBF{\"a\": [1, {\"b\": \"c\"}], \"n\": null}").value();
  EXPECT_EQ(json["a"].At(0).Number(), 1);
  EXPECT_EQ(json["a"].At(1)["b"].text, "c");
  EXPECT_FALSE(json["a"].At(2)["b"]["c"].present);
  EXPECT_FALSE(json["n"].present);
  EXPECT_FALSE(ParseJson("").has_value());
}

TEST(Document, TomlValuesKnowTheirLines) {
  EXPECT_EQ(ParseToml("[a]\r\nb = [\r\n  'c',\r\n]\r\n").value()["a"]["b"].At(0).line, 3);
  EXPECT_FALSE(ParseToml("a = ").has_value());
}

TEST(Document, DeepNestingIsRefused) {
  EXPECT_FALSE(ParseJson(Repeated("[", 1000000) + Repeated("]", 1000000)).has_value());
  EXPECT_FALSE(ParseToml("a = " + Repeated("[", 1000000)).has_value());
  EXPECT_FALSE(ParseToml(Repeated("a.", 1000000) + "a = 1").has_value());
  const std::string level = "{" + Repeated("a.", 499) + "a = [\n";
  EXPECT_FALSE(ParseToml("a = " + Repeated(level, 120) + Repeated("]}", 120)).has_value());
}

}  // namespace
}  // namespace patchvet
