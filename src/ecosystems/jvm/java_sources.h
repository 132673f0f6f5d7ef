// What a project's sources say about its classes and tests, without compiling them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runners/test_runner.h"

namespace patchvet {

struct JavaTest {
  std::string owner;  // Such as "com.example.ShopTest$WhenEmpty".
  std::string method;
  std::string code_hash;
  bool disabled = false;  // By @Disabled or @Ignore, on it or on its class.
  bool owner_disabled = false;

  std::string Id() const { return owner + '#' + method; }
};

// Empty in the default package.
std::string JavaPackageOf(std::string_view source);

// The annotated methods, and JUnit 3's, that the file declares in classes that are not abstract.
// Inherited tests are not among them. Kotlin's are read too.
std::vector<JavaTest> JavaTestsIn(std::string_view source);

// Whether Surefire runs a class of this file's name by default.
bool IsNamedAsJavaTest(std::string_view path);

class JavaSources {
 public:
  // `tree` must outlive this object.
  explicit JavaSources(const FileTree& tree);

  // The files that may declare the class, which can be in several modules. `name` is the file's
  // name, if a stack trace gives it.
  std::vector<std::string> FilesOf(std::string_view owner, std::string_view name = "") const;

  // By path, the outer class of each file in `folder` that is named as a test.
  std::map<std::string, std::string> TestClasses(std::string_view folder) const;

  const std::vector<JavaTest>& TestsIn(const std::string& path);

  // The methods that the file's outer class has from the classes above it.
  std::vector<std::string> InheritedTests(const std::string& path) const;

  // The value of Surefire's `test` that runs at least `selection`. Empty runs everything.
  std::string Pattern(const Selection& selection, std::string_view root);

 private:
  using Wanted = std::map<std::string, std::vector<std::string>>;  // "" stands for all methods.

  bool WantNamed(std::string_view name, std::string_view root, Wanted& wanted);

  const FileTree& tree_;
  std::multimap<std::string_view, std::string_view> by_stem_;
  std::map<std::string, std::string> test_classes_;
  std::map<std::string, std::vector<JavaTest>> tests_;
};

}  // namespace patchvet
