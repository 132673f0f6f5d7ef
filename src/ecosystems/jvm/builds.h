// What the files of a Maven or Gradle build say about its modules and the tools that it needs.
#pragma once

#include <string>
#include <string_view>

#include "setup/package_manager.h"

namespace patchvet::jvm {

// Maven's plugins that check, format, publish or describe the code, and that no test needs. It is
// an extended regular expression for their artifacts.
inline constexpr const char* kOptionalPlugins =
    "maven-(checkstyle|pmd|enforcer|toolchains|javadoc|source|gpg|site|scm|remote-resources|"
    "artifact)-plugin|apache-rat-plugin|maven-license-plugin|git-commit-id-plugin|"
    "(license|spotless|formatter|fmt|impsort|sortpom|tidy|prettier|spring-javaformat|ktlint|"
    "editorconfig|googleformatter|spotbugs|findbugs|modernizer|animal-sniffer|japicmp|revapi|clirr|"
    "jacoco|cobertura|coveralls|versions|cyclonedx|spdx|ossindex|duplicate-finder|git-commit-id|"
    "buildnumber|git-build-hook|githook|git-code-format|flatten|nexus-staging|central-publishing)"
    "-maven-plugin|forbiddenapis|dependency-check-maven";

// The outermost folder whose POM has the project among its modules, or else the project's own.
std::string ReactorRoot(const ProjectFolder& project);
// Whether the POM in `top` leads to `folder`, by its modules or those of any profile.
bool IsInReactor(const FileTree& tree, std::string_view top, std::string_view folder);
// The release of Java that the sources are written for. 0 if the POMs do not say.
int MavenRelease(const ProjectFolder& project);
ToolRequests MavenTools(const ProjectFolder& project);

bool HasGradleSettings(const FileTree& tree, std::string_view folder);
bool IsGradleProject(const ProjectFolder& project);
// The folder of the build's settings, or else the project's own.
std::string GradleRoot(const ProjectFolder& project);
ToolRequests GradleTools(const ProjectFolder& project);

// 8 of "1.8" and "8.0.392", and 17 of "17". 0 if there is no number.
int JavaRelease(std::string_view version);

}  // namespace patchvet::jvm
