// What tox, nox, Hatch and the managers' own wrappers would run. None of them is started: they
// make environments of their own, from the network, and hide the runner from its hooks.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/recipes.h"

namespace patchvet::python {

using Steps = std::vector<Step>;
using Strings = std::vector<std::string>;

// These three read the settings in `like.folder`, and give the steps of one environment: the
// likeliest for the tests among `names`, or among all if there are none. What it installs is a
// step `pip install`, in which `--group NAME` is a group. `version` is the Python's, as in "3.11".
Steps ToxSteps(const FileTree& tree, const Step& like, const Strings& names,
               std::string_view version);
Steps NoxSteps(const FileTree& tree, const Step& like, const Strings& names);
// `command` may start with the name of a script. If it is empty, the one for the tests runs.
Steps HatchSteps(const FileTree& tree, const Step& like, std::string_view name,
                 const Strings& command);

// As Planner::unwrap.
std::optional<Steps> Unwrap(const Step& step, const FileTree& tree, std::string_view version);

// Without wrappers: the steps of tox, of nox, of Hatch and of the likeliest job of CI, as far as
// each installs or tests Python.
std::vector<Steps> WaysOfTesting(const FileTree& tree, std::string_view project,
                                 std::string_view version);

// Whether an environment, extra, group or file of this name is for docs, linting or releases.
bool IsNamedForOtherWork(std::string_view name);

// The runner that an unwrapped step starts.
enum class Framework { kNone, kPytest, kUnittest, kDjango };
Framework FrameworkOf(const Step& step, const FileTree& tree);

// Whether a script of this name may start Django's tests by itself, as runtests.py does.
bool IsNamedAsRunner(std::string_view path);

}  // namespace patchvet::python
