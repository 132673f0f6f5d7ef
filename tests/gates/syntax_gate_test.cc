#include <gmock/gmock.h>

#include "base/text.h"
#include "gates/built_in_gates.h"
#include "gates/gate_case.h"
#include "gates/syntax/fault.h"
#include "gates/syntax/own_parsers.h"

namespace patchvet::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

enum class Parsers { kInstalled, kNone };

std::vector<v1::Finding> Check(const PatchSpec& spec, Parsers parsers = Parsers::kInstalled) {
  static const std::unique_ptr<Gate> gate = MakeSyntaxGate();
  GateCase patch(spec);
  if (parsers == Parsers::kNone) patch.tools().hidden = {"*"};
  const auto findings = patch.Check(*gate);
  EXPECT_EQ(findings.status(), absl::OkStatus());
  return findings.value_or(std::vector<v1::Finding>());
}

std::vector<std::string> Edit(const std::string& path, const std::string& before,
                              const std::string& after, Parsers parsers = Parsers::kInstalled) {
  return Brief(Check({.base = {{path, before}}, .changed = {{path, after}}}, parsers));
}

std::vector<std::string> Add(const std::string& path, const std::string& content,
                             Parsers parsers = Parsers::kInstalled) {
  return Brief(Check({.changed = {{path, content}}}, parsers));
}

auto IsErrorAt(const std::string& path, int line) {
  return ElementsAre(fmt::format("ERROR syntax-error {}:{}", path, line));
}

auto IsOnlyAWarning() { return ElementsAre(HasSubstr("WARNING possible-syntax-error")); }

struct Sample {
  std::string path;
  std::string valid;
  std::string broken;  // On its second line.
};

TEST(SyntaxGate, RejectsABrokenFileWithOrWithoutItsOwnParser) {
  const std::vector<Sample> samples = {
      {"a.py", "x = 1\ny = 2\n", "x = 1\ny = = 2\n"},
      {"a.js", "import a from 'a';\na?.b * 2;\n", "import a from 'a';\na?.b * ;\n"},
      {"a.cjs", "f();\nreturn 1;\n", "f();\nf(1 2);\n"},
      {"a.jsx", "f();\nf(<a b={1} />);\n", "f();\nf(<a b={1 />);\n"},
      {"a.ts", "f();\nlet a: number = 1;\n", "f();\nlet a: = 1;\n"},
      {"a.tsx", "f();\nlet a: A = <b />;\n", "f();\nlet a: A = (<b />;\n"},
      {"a.go", "package a\nvar b = 1\n", "package a\nvar b = (1\n"},
      {"a.rs", "fn f() {\n    let a = 1;\n}\n", "fn f() {\n    let = 1;\n}\n"},
      {"A.java", "class A {\n  int b = 1;\n}\n", "class A {\n  int b = 1\n}\n"},
      {"a.sh", "true\necho a\n", "true\necho a )\n"},
      {"a.json", "{\n\"a\": 1}\n", "{\n\"a\" 1}\n"},
      {"a.toml", "a = 1\nb = 2\n", "a = 1\na = 2\n"},
  };
  for (const auto& [path, valid, broken] : samples) {
    for (const Parsers parsers : {Parsers::kInstalled, Parsers::kNone}) {
      EXPECT_THAT(Add(path, valid, parsers), IsEmpty());
      EXPECT_THAT(Edit(path, valid, broken, parsers), IsErrorAt(path, 2));
    }
    EXPECT_THAT(Edit(path, broken, "\n" + broken, Parsers::kNone), IsEmpty());
  }
}

TEST(SyntaxGate, PythonsCompilerHasTheLastWord) {
  SKIP_WITHOUT("python");
  EXPECT_THAT(Add("a.py", "def f():\n    x = 1\n      return x\n"), IsErrorAt("a.py", 3));
  EXPECT_THAT(Add("a.py", "x = 1\nreturn x\n"), IsErrorAt("a.py", 2));
  EXPECT_THAT(Add("a.py", std::string("x = 1\n\0\n", 8)), IsErrorAt("a.py", 2));
  EXPECT_THAT(Add("a.py", "# coding: latin-1\nx = '\xE9\\d'\nraise SystemExit\n"), IsEmpty());
  EXPECT_THAT(Add("a.py", "\xEF\xBB\xBFx = 1\r\n"), IsEmpty());
}

TEST(SyntaxGate, CountsColumnsInCodePoints) {
  SKIP_WITHOUT("python");
  SKIP_WITHOUT("node");
  for (const auto& [path, line] : Contents{{"a.py", "f('ééé', 12) )"},
                                           {"a.js", "f('ééé', 12) )"},
                                           {"a.ts", "f('ééé', 12, #);"},
                                           {"a.json", "[\"ééé\", 123] ]"}}) {
    const std::vector<v1::Finding> findings = Check({.changed = {{path, line + "\n"}}});
    ASSERT_EQ(findings.size(), 1) << path;
    EXPECT_EQ(findings[0].column(), 14) << path;
    EXPECT_EQ(findings[0].source_line(), line);
    EXPECT_EQ(findings[0].failure(), v1::Failure::SYNTAX);
  }
}

TEST(SyntaxGate, BlamesOnlyNewErrorsInABrokenFile) {
  const std::string base = "A = 1\nB = 2\n\n\ndef broken(:\n    pass\n";
  EXPECT_THAT(Edit("a.py", base, "import os\n" + base), IsEmpty());
  EXPECT_THAT(Edit("a.py", base, "f(1))\n" + base), IsErrorAt("a.py", 1));
  EXPECT_THAT(Edit("a.py", base, base + "\n\nC = 3 $ 4\n"), IsErrorAt("a.py", 9));
  EXPECT_THAT(Edit("a.py", "\n\nprint 'a'\n", "exec 'b'\n\n\nprint 'a'\n"), IsEmpty());
}

TEST(SyntaxGate, DoesNotAskAPythonOlderThanTheProjectSupports) {
  EXPECT_THAT(Check({.base = {{"pyproject.toml", "[project]\nrequires-python = \">=3.99\"\n"}},
                     .changed = {{"src/a.py", "type Pair[T] = tuple[T, T]\n"}}}),
              IsEmpty());
}

TEST(SyntaxGate, NodeFindsWhatTheGrammarAccepts) {
  SKIP_WITHOUT("node");
  EXPECT_THAT(Add("a.js", "export const a = 1;\nconst a = 2;\n"), IsErrorAt("a.js", 2));
  EXPECT_THAT(Add("a.js", "with (a) {}\nfunction f() { await g(); }\n"), IsErrorAt("a.js", 2));
  EXPECT_THAT(Add("a.js", "#!/usr/bin/env node\nwith (a) { process.exit(1); }\n"), IsEmpty());
}

TEST(SyntaxGate, AcceptsJavaScriptThatABuildStepRewrites) {
  EXPECT_THAT(Edit("a.js", "f();\n", "export default () => <a>b</a>;\n"), IsEmpty());
  EXPECT_THAT(Add("a.js", "@sealed class A {}\n"), IsEmpty());
  EXPECT_THAT(Add("a.js", "// @flow\nfunction f(a: ?string) {}\n"), IsEmpty());
  EXPECT_THAT(Add("a.js", "f(<a />);\nf(1 2);\n"), IsErrorAt("a.js", 2));
}

TEST(SyntaxGate, GofmtFindsWhatTheGrammarAccepts) {
  SKIP_WITHOUT("gofmt");
  EXPECT_THAT(Add("a.go", "func f() {}\n"), IsErrorAt("a.go", 1));
  EXPECT_THAT(Add("a.go", "package a\nb := 1\n"), IsErrorAt("a.go", 2));
}

TEST(SyntaxGate, RustcOverrulesTheGrammar) {
  SKIP_WITHOUT("rustc");
  EXPECT_THAT(Add("a.rs", "pub auto trait Marker {}\nmod absent;\n"), IsEmpty());
}

TEST(SyntaxGate, KnowsWhereGrammarsMisreadValidCode) {
  const std::vector<std::pair<std::string, std::string>> valid = {
      {"a.ts", "export type * from './b'\n"},
      {"a.ts", "interface Box<in out T> {}\n"},
      {"a.ts", "interface F {\n  <A>(a: A): A\n  // Or:\n  <B>(b: B): B\n}\n"},
      {"a.ts", "let a: import('b').C[] = await actual<typeof import('b')>()\n"},
      {"a.ts", "interface A {\n  b?: B\n  in2?: B\n}\n"},
      {"a.ts", "export { default } from './b.json' with { type: 'json' }\n"},
      {"a.tsx", "f(<a href=\"?b=1&c=2\">Q&A & more</a>)\n"},
      {"a.jsx", "f(<a href=\"?b=1&c=2\">Q&A & more</a>)\n"},
      {"a.js", "if (a) {\n}\n[...b, ...(c ? d : [])].forEach(f)\n"},
      {"a.rs", "unsafe extern \"C\" {\n    pub safe fn f();\n}\n"},
      {"a.rs", "fn f() {\n    g(str![\"a\"]);\n}\n"},
      {"a.go", "package a\n\nvar b = new(1 + 2)\n"},
  };
  for (const auto& [path, source] : valid) {
    EXPECT_THAT(Add(path, source, Parsers::kNone), IsEmpty()) << source;
  }
}

TEST(SyntaxGate, TypeScriptsOwnParserDecidesWhereTheGrammarFails) {
  SKIP_WITHOUT("tsc");
  EXPECT_THAT(Add("a.ts", "export type * from './b'\n"), IsEmpty());
  EXPECT_THAT(Add("a.ts", "export type * from './b'\nlet c = (1;\n"), IsErrorAt("a.ts", 2));
}

TEST(SyntaxGate, BashOverrulesTheGrammar) {
  SKIP_WITHOUT("bash");
  EXPECT_THAT(Add("a.sh", "shopt -s extglob\nrm !(a)\nexec 3<>b\necho $((10#$c))\n"), IsEmpty());
}

TEST(SyntaxGate, NeverRejectsOnTheCGrammarAlone) {
  EXPECT_THAT(Add("a.c", "#define BEGIN {\nint f(void) BEGIN return 0; }\n"), IsEmpty());
  EXPECT_THAT(Add("a.c", "API int CALL f(void) NOTHROW { return 0; }\n"), IsEmpty());
  EXPECT_THAT(Add("a.cc", "#include <absent.h>\nint f() { return 0 }\n"), IsEmpty());
  EXPECT_THAT(Edit("a.c", "int a;\n", "int a = (1;\n", Parsers::kNone), IsOnlyAWarning());
}

TEST(SyntaxGate, RejectsCThatTheCompilerCannotParseEither) {
  SKIP_WITHOUT("cc");
  SKIP_WITHOUT("c++");
  for (const char* path : {"a.c", "a.cc", "a.h"}) {
    EXPECT_THAT(Edit(path, "int a;\n", "int a;\nint b = (1;\n"), IsErrorAt(path, 2));
  }
}

TEST(SyntaxGate, KnowsTheDialectsOfJson) {
  const std::string commented = "{\n  // why\n  \"a\": [1,], /* b */\n}\n";
  EXPECT_THAT(Add("web/tsconfig.base.json", commented), IsEmpty());
  EXPECT_THAT(Add(".vscode/settings.json", commented), IsEmpty());
  EXPECT_THAT(Edit("a.json", "// why\n{}", commented), IsEmpty());
  EXPECT_THAT(Add("a.json", "{\"a\": 1}\n{\"a\": 2}\n"), IsEmpty());
  EXPECT_THAT(Edit("package.json", "{}", commented), IsErrorAt("package.json", 2));
  EXPECT_THAT(Add("tsconfig.json", "{\n\"a\": 1\n\"b\": 2}"), IsErrorAt("tsconfig.json", 3));
}

TEST(SyntaxGate, HoldsJsonToItsStandard) {
  for (const std::string& valid :
       {std::string("\xEF\xBB\xBF[-0.5e+3, \"\\u00e9\\n\", {}, [], null]\r\n"),
        std::string(200'000, '[') + std::string(200'000, ']')}) {
    EXPECT_THAT(Add("a.json", valid), IsEmpty());
  }
  for (const char* invalid :
       {"", "[1,]", "[,]", "{\"a\":}", "{a: 1}", "['a']", "[01]", "[1.]", "[1}", "[", "\"\\x\"",
        "\"\\u12\"", "\"a", "\"\t\"", "{} {}", "True"}) {
    EXPECT_THAT(Edit("a.json", "{}", invalid), IsErrorAt("a.json", 1)) << invalid;
  }
}

TEST(SyntaxGate, OnlyWarnsOfTomlThatANewerStandardAllows) {
  EXPECT_THAT(Add("Cargo.toml", "a = {\n  b = 1,\n}\n"), IsOnlyAWarning());
  EXPECT_THAT(Add("Cargo.toml", "a = { b = 1, }\n"), IsOnlyAWarning());
  EXPECT_THAT(Add("pyproject.toml", "a = {\n  b = 1,\n}\n"), IsErrorAt("pyproject.toml", 1));
}

TEST(SyntaxGate, OnlyWarnsOfTestDataAndTemplates) {
  for (const char* path : {"pkg/testdata/a.go", "tests/fixtures/a.py", "tests/data/a.json",
                           "test/invalid_config.toml", "src/__fixtures__/a.js"}) {
    EXPECT_THAT(Add(path, "} {\n"), IsOnlyAWarning()) << path;
  }
  EXPECT_THAT(Add("templates/app.py", "from {{ name }} import a\n"), IsOnlyAWarning());
  for (const char* path : {"tests/test_invalid.py", "tests/helpers.py", "templates/engine.py",
                           "src/data/a.py", "tests/functional/test_a.py"}) {
    EXPECT_THAT(Add(path, "} {\n"), IsErrorAt(path, 1));
  }
}

TEST(SyntaxGate, NeedsOnlyAGrammarAndACommandForANewLanguage) {
  static constexpr SyntaxCheck kCheck = {.command = {.words = "gofmt -l"}};
  static constexpr syntax::Language kNew = {
      .name = "go", .title = "New", .extensions = ".new", .syntax_check = &kCheck};
  struct NewGate : Gate {
    std::string_view Name() const override { return "new"; }
    absl::StatusOr<std::vector<v1::Finding>> Check(const GateInput& input) override {
      ASSIGN_OR_RETURN(fault, FindSourceFault(input, parser, kNew, input.files[0]));
      return std::vector<v1::Finding>();
    }

    syntax::Parser parser;
    std::optional<Fault> fault;
  } gate;

  Findings(gate, {.changed = {{"a.new", "package a\nvar x = 1\n"}}});
  EXPECT_FALSE(gate.fault);
  // The grammar takes a statement outside a function, and the language's own parser does not.
  Findings(gate, {.changed = {{"a.new", "package a\nx := 1\n"}}});
  ASSERT_TRUE(gate.fault);
  EXPECT_EQ(gate.fault->error.start, (syntax::Position{2, 1}));
  EXPECT_THAT(gate.fault->error.message, HasSubstr("expected declaration"));
}

TEST(SyntaxGate, SendsAFileThatNoParserCanReadToReview) {
  const std::string huge = "x = 1\n" + std::string(5 << 20, '\n');
  EXPECT_THAT(Add("a.py", huge, Parsers::kNone), ElementsAre("REVIEW unparsed-file a.py:0"));
  EXPECT_THAT(Edit("a.py", huge, "y = 2\n" + huge, Parsers::kNone), IsEmpty());
}

}  // namespace
}  // namespace patchvet::test
