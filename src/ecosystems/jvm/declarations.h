// The classes and tests that one file declares.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace patchvet::jvm {

// An annotated method, or one of JUnit 3's.
struct DeclaredTest {
  std::string owner;  // Such as "com.example.ShopTest$WhenEmpty".
  std::string method;
  std::string code_hash;
  bool disabled = false;  // By @Disabled or @Ignore, on it or on its class.
  bool owner_disabled = false;
  bool only_inherited = false;  // Its class is abstract.

  std::string Id() const { return owner + '#' + method; }
};

struct Declarations {
  std::vector<DeclaredTest> tests;
  // Of the class that is named as the file is, and only in Java.
  std::string superclass;
  bool is_abstract = false;
};

// Empty for a language other than Java and Kotlin.
Declarations ReadDeclarations(std::string_view path, std::string_view source);

// In any language of the JVM. Empty in the default package.
std::string DeclaredPackage(std::string_view source);

// "ShopTest" of "a/ShopTest.java".
std::string_view ClassNameOf(std::string_view path);

}  // namespace patchvet::jvm
