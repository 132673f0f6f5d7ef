#include "project/file_conventions.h"

namespace patchvet::ruby {
namespace {

constexpr Notation kNotations[] = {{.extensions = ".rb .rake .gemspec .ru Gemfile Rakefile",
                                    .line_comment = "#",
                                    .scan_is_reliable = false}};

}  // namespace

const FileConventions& Files() {
  static const FileConventions kFiles = {
      .sources = ".rb",
      .scripts = ".rb",
      .manifests = "Gemfile",
      .lock_files = "Gemfile.lock",
      .install_settings = "*.gemspec .ruby-version .bundle/config",
      .install_inputs = "cache/*.gem",
      .build_settings = "Rakefile *.rake",
      .test_settings = ".rspec .rspec-local .simplecov",
      .tests = {.file_name = {R"(^(test|spec)_.*\.rb$|_(test|spec)\.rb$)"},
                .definition = {R"((?m)^[ \t]*(def test_|(test|(RSpec\.)?describe)\b.* do\b))"},
                .library = {R"((?m)^require ['"](minitest|rspec|test/unit))"},
                .setup_files = "spec_helper.rb rails_helper.rb test_helper.rb"},
      .imports =
          {.pattern = {R"(\b(?:require(?:_relative)?|load|autoload\W+\w+,)[ (]*['"]([^'"\n]+))"}},
      .notations = kNotations,
      .style = {.named = {R"((?i)\bruby\b|\.rb\b)"},
                .error = {R"(raise ([A-Z][\w:]*))"},
                .test_place = "a new file test/NAME_test.rb for Minitest"},
  };
  return kFiles;
}

}  // namespace patchvet::ruby
