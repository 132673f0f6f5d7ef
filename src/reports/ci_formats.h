// A verdict as CI systems read it. `folder` is the project's within the repository, since they all
// want paths from its root.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "patchvet/v1/verdict.pb.h"

namespace patchvet::reports {

// Each finding, and each test that blocks the patch, the gravest first. One that has no place is
// put on the first changed file, since forges drop it, or the whole report.
std::vector<v1::Finding> Annotations(const v1::Verdict& verdict, std::string_view folder);

// SARIF 2.1.0, with one run.
std::string RenderSarif(const v1::Verdict& verdict, std::string_view folder);
// The workflow commands of GitHub Actions that annotate lines.
std::string RenderGitHubCommands(const v1::Verdict& verdict, std::string_view folder);
// GitLab's Code Quality report.
std::string RenderCodeQuality(const v1::Verdict& verdict, std::string_view folder);
// Only what speaks against the patch is a failure. A test that failed before counts as skipped.
std::string RenderJUnit(const v1::Verdict& verdict, std::string_view folder);

}  // namespace patchvet::reports
