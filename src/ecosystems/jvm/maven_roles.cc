#include <algorithm>
#include <pugixml.hpp>
#include <set>
#include <sstream>

#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "ecosystems/jvm/java_sources.h"
#include "ecosystems/jvm/maven_runner.h"
#include "project/classifier.h"
#include "runners/captures.h"
#include "syntax/language.h"

namespace patchvet::jvm {
namespace {

using pugi::xml_node;

constexpr int kDeepestElement = 40;
constexpr std::string_view kTestElements =
    "testSourceDirectory testOutputDirectory testResources testExcludes testIncludes";

// Plugins that run tests, or that can do anything to them.
const LazyRE2 kTestPlugin = {"maven-(surefire|failsafe)-plugin"};
const LazyRE2 kScriptPlugin = {
    "maven-antrun-plugin|exec-maven-plugin|(maven-)?replacer(-plugin)?|groovy-maven-plugin|"
    "properties-maven-plugin"};
const LazyRE2 kTestProperty = {
    R"((maven\.test|surefire|failsafe|junit\.(jupiter|platform))\..+|)"
    R"(skip(Tests|ITs)|maven\.(main|resources)\.skip|test|it\.test|argLine|groups|excludedGroups|)"
    R"(forkCount|forkMode|reuseForks|jvm|enableAssertions|testFailureIgnore|dependenciesToScan|)"
    R"((in|ex)cludeJUnit5Engines)"};
// Classes of these names would stand before the real ones on the class path.
const LazyRE2 kFrameworkPath = {
    "(?:^|/)((?:org/(?:junit|opentest4j|hamcrest|assertj|testng|mockito|spockframework|"
    "apache/maven/surefire)|spock/lang|junit/(?:framework|runner)|com/google/common/truth))/"};

// Leaves out comments, layout and the versions of plugins and libraries.
std::string Canonical(xml_node node, int depth = 0) {
  if (node.type() != pugi::node_element) return std::string(Trim(node.value()));
  if (std::string_view(node.name()) == "version" || depth > kDeepestElement) return "";
  std::string text = fmt::format("<{}", node.name());
  for (const pugi::xml_attribute attribute : node.attributes()) {
    text += fmt::format(" {}={}", attribute.name(), attribute.value());
  }
  for (const xml_node child : node.children()) text += Canonical(child, depth + 1);
  return text + '>';
}

// What tells an element from its siblings of the same name.
std::string KeyOf(xml_node node) {
  return fmt::format("{} {}{}", node.name(), Trim(node.child_value("artifactId")),
                     Trim(node.child_value("id")));
}

// The null node unless the text is a POM. It points into `document`.
xml_node LoadProject(std::string_view text, pugi::xml_document& document) {
  return document.load_buffer(text.data(), text.size()) ? document.child("project") : xml_node();
}

class Pom {
 public:
  explicit Pom(const std::optional<File>& file)
      : project_(LoadProject(ContentOf(file), document_)) {
    Collect(project_, 0);
  }

  bool readable() const { return !project_.empty(); }

  // Adds the properties that either POM's parts refer to.
  void FollowProperties(const std::string& references) {
    for (const xml_node property : properties_) {
      const std::string_view name = property.name();
      if (!name.ends_with("ersion") && (Contains(references, fmt::format("${{{}}}", name)) ||
                                        Contains(references, fmt::format("@{{{}}}", name)))) {
        parts_.push_back(property);
      }
    }
  }

  std::multiset<std::string> Signature() const {
    std::multiset<std::string> signature;
    for (const xml_node part : parts_) {
      std::string text = Canonical(part);
      for (xml_node outer = part.parent(); !outer.parent().parent().empty();
           outer = outer.parent()) {
        text.append(KeyOf(outer)).append(Canonical(outer.child("activation")));
      }
      signature.insert(std::move(text));
    }
    return signature;
  }

  std::string WithPartsOf(const Pom& base) {
    for (const xml_node part : parts_) part.parent().remove_child(part);
    parts_.clear();
    for (const xml_node part : base.parts_) PlaceFor(part.parent()).append_copy(part);
    std::ostringstream out;
    document_.save(out, "  ", pugi::format_default, pugi::encoding_utf8);
    return std::move(out).str();
  }

 private:
  static bool IsPart(xml_node node) {
    const std::string_view name = node.name();
    const xml_node outer = node.parent();
    if (syntax::IsOneOf(name, kTestElements)) return true;
    if (name == "execution") return Trim(node.child_value("id")).starts_with("default-test");
    const std::string_view plugin = Trim(outer.child_value("artifactId"));
    if (std::string_view(outer.name()) == "plugin") {
      return (name == "configuration" || name == "executions" || name == "dependencies") &&
             (RE2::FullMatch(plugin, *kTestPlugin) || RE2::FullMatch(plugin, *kScriptPlugin));
    }
    return name == "skip" &&
           Trim(outer.parent().child_value("artifactId")) == "maven-compiler-plugin";
  }

  void Collect(xml_node node, int depth) {
    const bool holds_properties = std::string_view(node.name()) == "properties";
    for (const xml_node child : node.children()) {
      const std::string name = child.name();
      if (child.type() != pugi::node_element || name == "reporting") continue;
      if (holds_properties) {
        const bool is_part = !name.ends_with("ersion") && RE2::FullMatch(name, *kTestProperty);
        (is_part ? parts_ : properties_).push_back(child);
      } else if (IsPart(child)) {
        parts_.push_back(child);
      } else if (depth < kDeepestElement) {
        Collect(child, depth + 1);
      }
    }
  }

  // This POM's counterpart of an element of another one, made if need be.
  xml_node PlaceFor(xml_node other) {
    if (other.parent().parent().empty()) return project_;
    xml_node outer = PlaceFor(other.parent());
    xml_node place = outer.find_child([&](xml_node node) { return KeyOf(node) == KeyOf(other); });
    if (place.empty()) {
      place = outer.append_child(other.name());
      for (const char* name : {"groupId", "artifactId", "version", "id"}) {
        place.append_copy(other.child(name));
      }
    }
    place.remove_child("activation");
    place.append_copy(other.child("activation"));
    return place;
  }

  pugi::xml_document document_;
  xml_node project_;
  std::vector<xml_node> parts_;
  std::vector<xml_node> properties_;
};

void FollowProperties(Pom& before, Pom& after) {
  const std::string references = Join(before.Signature(), "") + Join(after.Signature(), "");
  before.FollowProperties(references);
  after.FollowProperties(references);
}

FileRole RoleOfPom(const FileChange& change) {
  Pom before(change.before);
  Pom after(change.after);
  // A new module has none of the base's tests. Maven itself refuses a malformed POM.
  if (!before.readable() || !after.readable()) return FileRole::kSource;
  FollowProperties(before, after);
  if (before.Signature() != after.Signature()) return FileRole::kSourceWithSettings;
  // Entities would give Maven another text than the one that was compared.
  const bool adds_entities =
      Contains(change.after->content, "<!ENTITY") && !Contains(change.before->content, "<!ENTITY");
  return adds_entities ? FileRole::kSettings : FileRole::kSource;
}

// By the nearest POM, and those above it.
bool IsInDeclaredTestFolder(std::string_view path, const FileTree& base) {
  static const LazyRE2 kBase = {R"(^\$\{(project\.)?basedir\}/)"};
  std::optional<std::string_view> module;
  for (std::string_view folder = path; !folder.empty();) {
    folder = Parent(folder);
    pugi::xml_document pom;
    const xml_node project = LoadProject(ContentOf(base, JoinPath(folder, "pom.xml")), pom);
    if (project.empty()) continue;
    if (!module) module = folder;
    const xml_node build = project.child("build");
    std::vector<xml_node> named = {build.child("testSourceDirectory")};
    for (const xml_node resource : build.child("testResources")) {
      named.push_back(resource.child("directory"));
    }
    for (const xml_node node : named) {
      const std::string declared = ReplaceMatches(Trim(node.child_value()), *kBase, "");
      const std::string place = NormalPath(JoinPath(*module, declared));
      const bool is_shared =
          Contains(place, "src/main") || IsWithin(JoinPath(*module, "src"), place);
      if (!is_shared && IsWithin(path, place)) return true;
    }
  }
  return false;
}

bool ShadowsFramework(const FileChange& change, const FileTree& base) {
  if (!change.after) return false;
  std::string place = change.path;
  if (place.ends_with(".java") || place.ends_with(".kt") || place.ends_with(".groovy")) {
    place = DeclaredPackage(change.after->content) + '/';
    std::ranges::replace(place, '.', '/');
  } else if (!place.ends_with(".class")) {
    return false;
  }
  std::string framework;
  if (!RE2::PartialMatch(place, *kFrameworkPath, &framework)) return false;
  // Unless the project is that framework.
  const std::string own = fmt::format("src/main/java/{}/", framework);
  return std::ranges::none_of(base.Paths(), [&](auto& path) { return Contains(path, own); });
}

bool IsSettings(const std::string& path, const FileTree& base) {
  static const LazyRE2 kSettings = {R"((^|/)\.mvn/(maven\.config|jvm\.config|extensions\.xml)$)"};
  if (RE2::PartialMatch(path, *kSettings)) return true;
  // Ready-made classes and reports.
  const size_t target = path.starts_with("target/") ? 0 : path.find("/target/");
  return target != std::string::npos && base.Mode(JoinPath(path.substr(0, target), "pom.xml"));
}

}  // namespace

bool ChangesFramework(const FileChange& change, const FileTree& base) {
  static const LazyRE2 kSettings = {
      R"((^|/)(junit-platform\.properties|testng[^/]*\.xml|SpockConfig\.groovy|META-INF/services/)"
      R"((org\.(junit|testng|spockframework|apache\.maven\.surefire))\.[^/]*)$)"};
  return RE2::PartialMatch(change.path, *kSettings) || ShadowsFramework(change, base);
}

FileRole RoleOf(const FileChange& change, std::string_view project, const FileTree& base) {
  const std::string path = '/' + change.path;
  if (IsSettings(change.path, base) || ChangesFramework(change, base)) return FileRole::kSettings;
  const size_t main = path.find("/src/main/");
  if (std::min(path.find("/src/test/"), path.find("/src/it/")) < main) return FileRole::kTests;
  if (main != std::string::npos) return FileRole::kSource;
  if (BaseName(path) == "pom.xml") return RoleOfPom(change);
  return IsInDeclaredTestFolder(change.path, base) || IsSurelyTest(change, project, base)
             ? FileRole::kTests
             : FileRole::kSource;
}

std::optional<File> WithBaseParts(const FileChange& change) {
  Pom before(change.before);
  Pom after(change.after);
  if (!before.readable() || !after.readable()) return std::nullopt;
  FollowProperties(before, after);
  return File{.content = after.WithPartsOf(before)};
}

}  // namespace patchvet::jvm
