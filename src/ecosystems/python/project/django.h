// How a project that uses Django runs its tests.
#pragma once

#include <string_view>

#include "ecosystems/python/project/steps.h"

namespace patchvet::python {

// By its manifests, which is cheap to ask of any project.
bool UsesDjango(const FileTree& tree, std::string_view project);

// Whether pytest's settings or a conftest.py see to Django's settings.
bool PytestSetsUpDjango(const FileTree& tree, std::string_view project);

// Those that lead to the settings for the tests, as "NAME=value". None if there are no settings.
Strings DjangoVariables(const FileTree& tree, std::string_view project);

// Commands for Django's own runner, going by the project's files alone. The likeliest is first.
Steps UsualDjangoCommands(const FileTree& tree, std::string_view project);

}  // namespace patchvet::python
