// What a project's sources say about its classes and tests, without compiling them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runners/test_runner.h"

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

// An id is "MODULE::CLASS#METHOD", with a module only where several have that class.
std::pair<std::string_view, std::string_view> SplitModule(std::string_view id);

class JavaSources {
 public:
  // `tree` must outlive this object.
  explicit JavaSources(const FileTree& tree);

  // The files that may declare the class, which can be in several modules. `name` is the file's
  // name, if a stack trace gives it.
  std::vector<std::string> FilesOf(std::string_view owner, std::string_view name = "") const;

  // By path, the outer class of each file in `folder` that is named as a test.
  std::map<std::string, std::string> TestClasses(std::string_view folder) const;

  // Those that the file declares in classes that are not abstract.
  const std::vector<DeclaredTest>& TestsIn(const std::string& path);

  // The methods that the file's outer class has from the classes above it.
  std::vector<std::string> InheritedTests(const std::string& path) const;

  // The value of Surefire's `test` that runs at least `selection`. Empty runs everything.
  std::string Pattern(const Selection& selection, std::string_view root);

 private:
  const FileTree& tree_;
  std::multimap<std::string_view, std::string_view> by_stem_;
  std::map<std::string, std::string> test_classes_;
  std::map<std::string, std::vector<DeclaredTest>> tests_;
};

}  // namespace patchvet::jvm
