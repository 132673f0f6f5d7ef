#include "syntax/imports.h"

#include <gmock/gmock.h>

#include "syntax/parser.h"

namespace patchvet::syntax {
namespace {

using ::testing::ElementsAre;

// Each as "line module", with "?" if guarded, and then its names.
std::vector<std::string> Imports(std::string_view language, std::string_view source) {
  const auto tree = Parser().Parse(*FindLanguage(language), source);
  if (!tree.ok()) return {tree.status().ToString()};
  std::vector<std::string> described;
  for (const Import& import : FindImports(**tree)) {
    std::string& text = described.emplace_back(fmt::format("{} {}{}{}", import.line, import.module,
                                                           import.guarded ? "?" : "",
                                                           import.type_only ? " (type)" : ""));
    for (const auto& [local, target] : import.names) text += fmt::format(" {}={}", local, target);
  }
  return described;
}

TEST(FindImports, Python) {
  EXPECT_THAT(Imports("python", R"(import os.path, numpy as np
from ..util import (a, b as c)
from os import *
text = "import nothing"
)"),
              ElementsAre("1 os.path os=os", "1 numpy np=numpy", "2 ..util a=..util.a c=..util.b",
                          "3 os *=os"));
}

TEST(FindImports, PythonGuards) {
  EXPECT_THAT(Imports("python", R"(try:
    import a
except (OSError, ImportError):
    import b
try:
    import c
except KeyError:
    raise
if TYPE_CHECKING:
    import d
with contextlib.suppress(ModuleNotFoundError):
    import e
def load(text):
    if text:
        import f
if __name__ == "__main__":
    import g
)"),
              ElementsAre("2 a? a=a", "4 b? b=b", "6 c c=c", "10 d? d=d", "12 e? e=e", "15 f f=f",
                          "17 g g=g"));
}

TEST(FindImports, JavaScript) {
  EXPECT_THAT(Imports("javascript", R"(import a, {b as c, d} from 'node:x';
import * as e from "@s/y";
export {f} from './z';
const {g, h: i} = require('v');
try { j = require('w'); } catch {}
const k = await import('u'), l = require(name);
)"),
              ElementsAre("1 node:x a=x c=x.b d=x.d", "2 @s/y e=@s/y", "3 ./z", "4 v g=v.g i=v.h",
                          "5 w?", "6 u k=u"));
}

TEST(FindImports, TypeScript) {
  EXPECT_THAT(Imports("typescript", "import type {A} from 'a';\nimport b = require('b');\n"),
              ElementsAre("1 a (type) A=a.A", "2 b b=b"));
}

TEST(FindImports, Go) {
  EXPECT_THAT(Imports("go", "package p\nimport (\n\trun \"os/exec\"\n\t\"math/rand/v2\"\n)\n"),
              ElementsAre("3 os/exec run=os/exec", "4 math/rand/v2 rand=math/rand/v2"));
  EXPECT_THAT(Imports("go", "//go:build tools\n\npackage p\nimport . \"a\"\n"),
              ElementsAre("4 a? *=a"));
}

TEST(FindImports, Rust) {
  EXPECT_THAT(
      Imports("rust", R"(use ::a::{self, b::{C as D, *}};
#[cfg(feature = "e")]
mod m { extern crate e as f; }
#[cfg(test)]
use g::H;
)"),
      ElementsAre("1 a a=a", "1 a::b::C D=a::b::C", "1 a::b *=a::b", "3 e? f=e", "5 g::H H=g::H"));
}

TEST(FindImports, Java) {
  EXPECT_THAT(Imports("java", "import a.B;\nimport static c.D.*;\n"),
              ElementsAre("1 a.B B=a.B", "2 c.D *=c.D"));
}

}  // namespace
}  // namespace patchvet::syntax
