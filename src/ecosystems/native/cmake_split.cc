#include "ecosystems/native/cmake_split.h"

#include <algorithm>
#include <map>
#include <vector>

#include "base/text.h"
#include "ecosystems/native/cmake_code.h"
#include "runners/captures.h"

namespace patchvet::native {
namespace {

using Commands = std::vector<CMakeCommand>;

bool OpensBlock(const CMakeCommand& command) {
  return command.Is("if foreach while function macro");
}

bool IsFlow(const CMakeCommand& command) {
  return OpensBlock(command) || command.name.starts_with("end") || command.name.starts_with("else");
}

bool IsList(const CMakeCommand& command) { return command.Is("set list foreach"); }

bool SetsTestProperties(const CMakeCommand& command) {
  return command.name == "set_tests_properties" ||
         (command.name == "set_property" && command.First() == "TEST");
}

bool IsAboutTesting(const CMakeCommand& command) {
  return command.AddsTests() || SetsTestProperties(command) || command.name == "enable_testing" ||
         command.Text() == "include(CTest)";
}

std::string_view SubjectOf(const CMakeCommand& command) {
  const bool has_keyword = syntax::IsOneOf(command.First(), "NAME TARGET TEST APPEND");
  return has_keyword ? command.After(command.First()) : command.First();
}

// What in the command can switch checks off; empty if nothing can.
std::string SwitchesIn(const CMakeCommand& command) {
  static const LazyRE2 kFlag = {
      R"((\bNDEBUG\b|-[DU]NDEBUG|(?:\b|-D)(?:assert|main|exit|abort|(?:EXPECT|ASSERT)_\w+)[=(]\S*|)"
      R"(--wrap\S*|--defsym\S*|--allow-multiple-definition|-include\b|-imacros\b|)"
      R"(GTEST_(?:FILTER|SHARD|TOTAL)\S*|gtest_filter\S*|DOCTEST_CONFIG_DISABLE|CATCH_CONFIG_DISABLE\b|)"
      R"(CTestCustom|CTestTestfile|TEST_INCLUDE_FILE|CROSSCOMPILING_EMULATOR|TEST_LAUNCHER|CTEST_CUSTOM\w*))"};
  if (command.name == "message" || (IsFlow(command) && !command.Is("function macro"))) {
    return "";
  }
  const std::string first(command.First());
  if (command.Is("set unset") && (first == "CMAKE_BUILD_TYPE" || IsTestOption(first))) {
    return command.Text();
  }
  if (command.Is("function macro")) {
    return IsAboutTesting({.name = AsciiLower(first)}) ? command.Text() : "";
  }
  std::string found;
  const std::string text = Join(command.arguments, " ");
  for (const auto& [flag] : AllMatches<1>(text, *kFlag)) found.append(flag).append(" ");
  return found;
}

bool HasOnlyHarmlessProperties(const CMakeCommand& command) {
  const std::vector<std::string>& words = command.arguments;
  auto word = std::ranges::find_if(words, [](auto& one) { return one.starts_with("PROPERT"); });
  for (; std::distance(word, words.end()) > 1; word += 2) {
    if (!syntax::IsOneOf(word[1], "LABELS TIMEOUT COST PROCESSORS RUN_SERIAL RESOURCE_LOCK")) {
      return false;
    }
  }
  return true;
}

std::set<std::string> TestsAddedBy(const Commands& commands) {
  std::set<std::string> subjects;
  for (const CMakeCommand& command : commands) {
    if (command.AddsTests()) subjects.emplace(SubjectOf(command));
  }
  return subjects;
}

// For each command, the blocks that it is in, and the number of returns before it.
std::vector<std::string> ContextsOf(const Commands& commands) {
  constexpr size_t kLongestContext = 4000;
  std::vector<std::string> contexts;
  contexts.reserve(commands.size());
  std::vector<std::string> blocks = {""};
  int returns = 0;
  for (const CMakeCommand& command : commands) {
    contexts.push_back(std::to_string(returns) + blocks.back());
    if (OpensBlock(command)) blocks.push_back(blocks.back());
    if (command.name.starts_with("end") && blocks.size() > 1) {
      blocks.pop_back();
    } else if (IsFlow(command) && blocks.back().size() < kLongestContext) {
      blocks.back() += command.Text();
    }
    const bool in_function = Contains(blocks.back(), "function(");
    if (command.Is("return continue break") && !in_function) ++returns;
  }
  return contexts;
}

class Splitter {
 public:
  Splitter(std::string_view before, std::string_view after, const TestNames& names)
      : text_(after), base_(ParseCMake(before)), patched_(ParseCMake(after)), names_(names) {}

  CMakeSplit Split() && {
    Pair();
    std::vector<std::string> replacements(patched_.size());
    for (size_t i = 0; i < patched_.size(); ++i) replacements[i] = Judged(i);
    std::string start;
    std::string* last = &start;
    for (size_t i = 0; i < base_.size(); ++i) {
      if (const auto partner = patched_of_.find(i); partner != patched_of_.end()) {
        last = &replacements[partner->second];
      } else if (ConcernsTests(base_[i]) && !IsFlow(base_[i])) {
        last->append("\n").append(base_[i].Text()).append("\n");
        NoteUnpaired(base_[i], patched_subjects_, /*is_added=*/false);
      }
    }

    std::string merged = start;
    size_t copied = 0;
    for (size_t i = 0; i < patched_.size(); ++i) {
      merged.append(text_.substr(copied, patched_[i].start - copied)).append(replacements[i]);
      copied = patched_[i].end;
    }
    merged += text_.substr(copied);
    const std::multiset<std::string> kept = TestsInContext(ParseCMake(merged));
    if (!redefines_a_command_ && std::ranges::includes(kept, TestsInContext(base_))) {
      split_.with_base_parts = std::move(merged);
    } else {
      split_.alters_testing |=
          !std::ranges::includes(TestsInContext(patched_), TestsInContext(base_, /*lasting=*/true));
    }
    return std::move(split_);
  }

 private:
  bool Names(const CMakeCommand& command, std::string_view argument, bool one_sided) const {
    // Only lists and the project's own functions make a file's name out of its stem.
    static const LazyRE2 kBuiltIn = {
        "(add|target|set|get|find|cmake|include)_(library|executable|link_libraries|sources|"
        "(target_)?propert\\w+|(include_)?directories|compile_\\w+|dependencies|subdirectory|"
        "package)|"
        "install|project|export|message|option|include|file|configure_file"};
    const bool takes_stems = !RE2::FullMatch(command.name, *kBuiltIn);
    const bool is_for_tests = Contains(AsciiLower(command.name), "test") ||
                              (IsList(command) && Contains(AsciiLower(SubjectOf(command)), "test"));
    const TestNames::Group& group = one_sided ? names_.one_sided : names_.all;
    return std::ranges::any_of(NamesInArgument(argument), [&](const std::string& name) {
      return group.names.contains(name) ||
             (takes_stems && group.stems.contains(name) &&
              (is_for_tests || !names_.stems_of_product.contains(name)));
    });
  }

  bool Mentions(const CMakeCommand& command, bool one_sided) const {
    return std::ranges::any_of(command.arguments, [&](const std::string& argument) {
      return Names(command, argument, one_sided);
    });
  }

  bool ConcernsTests(const CMakeCommand& command) const {
    return IsAboutTesting(command) || !SwitchesIn(command).empty() ||
           (Mentions(command, false) && command.name != "message" && command.name != "option");
  }

  // First the commands that are the same, and then those with the same name and subject.
  void Pair() {
    for (const bool exactly : {true, false}) {
      const auto key = [&](const CMakeCommand& command) {
        return exactly ? command.Text() : fmt::format("{} {}", command.name, SubjectOf(command));
      };
      std::multimap<std::string, size_t> unpaired;
      for (size_t i = 0; i < base_.size(); ++i) {
        if (!patched_of_.contains(i)) unpaired.emplace(key(base_[i]), i);
      }
      for (size_t i = 0; i < patched_.size(); ++i) {
        const auto partner = unpaired.lower_bound(key(patched_[i]));
        if (base_of_.contains(i) || partner == unpaired.end() ||
            partner->first != key(patched_[i])) {
          continue;
        }
        base_of_[i] = partner->second;
        patched_of_[partner->second] = i;
        unpaired.erase(partner);
      }
    }
  }

  void NoteUnpaired(const CMakeCommand& command, const std::set<std::string>& other_subjects,
                    bool is_added) {
    const bool is_own = Names(command, SubjectOf(command), true);
    if (SetsTestProperties(command)) {
      const auto is_lasting = [&](const std::string& word) {
        return other_subjects.contains(word) ||
               (Contains(word, "${") && word == SubjectOf(command));
      };
      const bool of_new_test =
          is_added && patched_subjects_.contains(std::string(SubjectOf(command)));
      split_.alters_testing |= !HasOnlyHarmlessProperties(command) &&
                               (std::ranges::any_of(command.arguments, is_lasting) ||
                                (is_added && !of_new_test && !is_own));
    } else if (!SwitchesIn(command).empty() && !command.AddsTests()) {
      split_.alters_testing |= !is_own;
    } else if (!is_added && !Mentions(command, true)) {
      split_.alters_testing |= !IsRenamed(command);
    }
  }

  bool IsRenamed(const CMakeCommand& test) const {
    const auto run_by = [](const CMakeCommand& command) {
      const auto name = std::ranges::find(command.arguments, SubjectOf(command));
      return name == command.arguments.end() ? std::vector<std::string>()
                                             : std::vector(name + 1, command.arguments.end());
    };
    return test.name == "add_test" && std::ranges::any_of(patched_, [&](const CMakeCommand& other) {
             return other.name == test.name && run_by(other) == run_by(test);
           });
  }

  // The text that stands for a command of the patched file under the base's judge.
  std::string Judged(size_t index) {
    const CMakeCommand& command = patched_[index];
    std::string written(text_.substr(command.start, command.end - command.start));
    const auto partner = base_of_.find(index);
    if (partner == base_of_.end()) {
      if (!ConcernsTests(command)) return written;
      NoteUnpaired(command, base_subjects_, /*is_added=*/true);
      redefines_a_command_ |= IsFlow(command) && !SwitchesIn(command).empty();
      if (IsFlow(command) || (IsList(command) && SwitchesIn(command).empty())) {
        return WithoutNewTests(command, {}, written);
      }
      // An added library may be what the patch's source needs.
      const bool links = command.name == "target_link_libraries" && !Mentions(command, true) &&
                         SwitchesIn(command).empty();
      return links ? written : std::string(std::ranges::count(written, '\n'), '\n');
    }

    const CMakeCommand& old = base_[partner->second];
    if (old.arguments == command.arguments) return written;
    if (IsAboutTesting(old) || SwitchesIn(old) != SwitchesIn(command)) {
      const bool is_harmless = SetsTestProperties(old) && HasOnlyHarmlessProperties(old) &&
                               HasOnlyHarmlessProperties(command);
      split_.alters_testing |= !is_harmless && !Mentions(old, true);
      return old.Text();
    }
    for (const std::string& argument : old.arguments) {
      if (!Names(old, argument, false) || std::ranges::count(command.arguments, argument) > 0)
        continue;
      split_.alters_testing |= !Names(old, argument, true);
      return old.Text();
    }
    const bool sets_flags = command.name.starts_with("target_compile_") && Mentions(old, false);
    return sets_flags ? old.Text() : WithoutNewTests(command, old.arguments, written);
  }

  std::string WithoutNewTests(CMakeCommand command, const std::vector<std::string>& old,
                              const std::string& written) const {
    if (command.arguments.empty() || command.name == "if") return written;
    const auto is_new = [&](const std::string& argument) {
      return Names(command, argument, false) && std::ranges::count(old, argument) == 0;
    };
    const auto rest =
        std::remove_if(command.arguments.begin() + 1, command.arguments.end(), is_new);
    if (rest == command.arguments.end()) return written;
    command.arguments.erase(rest, command.arguments.end());
    return command.Text();
  }

  std::multiset<std::string> TestsInContext(const Commands& commands, bool lasting = false) const {
    const std::vector<std::string> contexts = ContextsOf(commands);
    std::multiset<std::string> tests;
    for (size_t i = 0; i < commands.size(); ++i) {
      const CMakeCommand& command = commands[i];
      if (IsFlow(command) || IsList(command) || !ConcernsTests(command)) continue;
      if (lasting && Mentions(command, true)) continue;
      tests.insert(fmt::format("{} {} {}", contexts[i], command.name, SubjectOf(command)));
    }
    return tests;
  }

  std::string_view text_;
  const Commands base_;
  const Commands patched_;
  const TestNames& names_;
  const std::set<std::string> base_subjects_ = TestsAddedBy(base_);
  const std::set<std::string> patched_subjects_ = TestsAddedBy(patched_);
  std::map<size_t, size_t> base_of_;
  std::map<size_t, size_t> patched_of_;
  bool redefines_a_command_ = false;
  CMakeSplit split_;
};

}  // namespace

CMakeSplit SplitCMakeChange(std::string_view before, std::string_view after,
                            const TestNames& names) {
  return Splitter(before, after, names).Split();
}

}  // namespace patchvet::native
