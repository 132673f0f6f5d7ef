#include <re2/re2.h>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "base/trees.h"
#include "syntax/language.h"
#include "toolchain/installed_tools.h"

namespace patchvet::ruby {
namespace {

// Such as ruby and ruby3.1.
bool IsInterpreterName(std::string_view name) {
  return ConsumePrefix(name, "ruby") && name.find_first_not_of("0123456789.") == name.npos;
}

// Never the whole folder, which may hold credentials, and no link, which could lead anywhere.
void ShowParts(const std::string& folder, const NameList& parts, Interpreter& ruby) {
  for (const std::string_view part : parts) {
    const std::string path = JoinPath(folder, part);
    if (IsFolder(path) && !ReadLink(path).ok() && !IsSystemPath(path)) {
      ruby.host_paths.push_back(path);
    }
  }
}

// Where `gem install` puts gems for the user alone, or as RVM and chruby direct it.
std::vector<std::string> UsersGemFolders(std::string_view version) {
  const std::string named = HostVariable("GEM_HOME") + ':' + HostVariable("GEM_PATH");
  std::vector<std::string> folders;
  for (const std::string_view folder : Split(named, ':')) folders.emplace_back(folder);
  folders.push_back(JoinPath(HostVariable("HOME") + "/.gem/ruby", version));
  folders.push_back(JoinPath(UserFolder("XDG_DATA_HOME", ".local/share") + "/gem/ruby", version));
  std::erase_if(folders, [](const std::string& folder) {
    return !folder.starts_with('/') || !IsFolder(folder + "/specifications");
  });
  return folders;
}

std::optional<Interpreter> Inspect(const SandboxFiles& files, const std::string& executable) {
  Interpreter ruby{.executable = files.Real(executable)};
  const std::string prefix(Parent(Parent(ruby.executable)));
  std::string version;  // Of the library, as in lib/ruby/3.1.0.
  for (const std::string& name : files.List(prefix + "/lib/ruby")) {
    const bool is_library = files.Exists(fmt::format("{}/lib/ruby/{}/English.rb", prefix, name));
    if (is_library) version = name;
  }
  // Fedora keeps the library elsewhere, and a system's files are shown in any case.
  if (version.empty() && !IsSystemPath(ruby.executable)) return std::nullopt;

  std::vector<std::string> gem_folders = {JoinPath(prefix + "/lib/ruby/gems", version)};
  if (prefix == "/usr") {  // Debian's.
    gem_folders.insert(gem_folders.end(),
                       {JoinPath("/var/lib/gems", version), "/usr/share/rubygems-integration/all",
                        JoinPath("/usr/share/rubygems-integration", version)});
  }
  if (!files.HasImage() && !files.InLayer(executable)) {
    const std::vector<std::string> users = UsersGemFolders(version);
    // The colon at its end keeps the interpreter's own folders.
    if (!users.empty()) ruby.env = {"GEM_PATH=" + Join(users, ":") + ':'};
    gem_folders.insert(gem_folders.end(), users.begin(), users.end());
    ShowParts(prefix, {"bin", "lib", "include"}, ruby);
    for (const std::string& folder : gem_folders) {
      ShowParts(folder, {"bin", "extensions", "gems", "specifications"}, ruby);
    }
  }
  for (const std::string& folder : gem_folders) {
    const std::string installed = files.OnHost(folder + "/specifications");
    if (!installed.empty()) ruby.package_folders.push_back(installed);
  }
  return ruby;
}

// `bundle` and `rake` belong to the interpreter beside them, whatever their first line says.
std::optional<Installation> RecogniseLauncher(const InstalledProgram& program) {
  const bool is_launcher = syntax::IsOneOf(BaseName(program.path), "bundle rake rspec");
  if (!is_launcher || !program.PrefixHas("bin/ruby") || IsSystemPath(program.path)) {
    return std::nullopt;
  }
  return Installation{.program_folder = program.bin, .needs = {"ruby"}};
}

std::string VersionOfRuby(const InstalledProgram& program) {
  static const LazyRE2 kVersion = {R"re(CONFIG\["RUBY_PROGRAM_VERSION"\] = "([\d.]+))re"};
  std::string version;
  for (const char* glob : {"lib/ruby/*/*-linux*/rbconfig.rb", "lib/*-linux-*/ruby/*/rbconfig.rb"}) {
    for (const std::string& path : PathsMatching(program.prefix, glob))
      RE2::PartialMatch(ReadFile(path).value_or(""), *kVersion, &version);
  }
  return version;
}

// Other implementations, such as JRuby, count in their own ways.
std::string ReadRubyPin(std::string_view written) {
  ConsumePrefix(written, "ruby-");
  return written.find_first_of("0123456789") == 0 ? std::string(written) : "";
}

ToolRequests RequestedRuby(const FileTree& tree, const std::string& folder) {
  static const LazyRE2 kRequest = {
      R"((?m)(?:^\s*ruby[ (]|^[^#\n]*required_ruby_version\s*=[^"'\n]*)\s*((?:["'][^"'\n]*["'][, ]*)+))"};
  ToolRequests requests;
  for (const std::string& path : PathsBelow(tree.Paths(), folder)) {
    if (Parent(path) != folder || (BaseName(path) != "Gemfile" && Extension(path) != ".gemspec"))
      continue;
    if (std::string range; RE2::PartialMatch(ContentOf(tree, path), *kRequest, &range))
      requests.push_back({.range = range, .source = std::string(BaseName(path))});
  }
  return requests;
}

}  // namespace

std::span<const ToolchainKind> Toolchains() {
  static const ToolchainKind kKinds[] = {{
      .name = "ruby",
      .programs = {"ruby", "bundle", "rake", "rspec"},
      .manifest = "Gemfile",
      .recognise = RecogniseLauncher,
      .interpreters = {.program = "ruby",
                       .is_name = IsInterpreterName,
                       .inspect = Inspect,
                       .version_variable = "RBENV_VERSION",
                       .version_file = ".ruby-version"},
      .dependencies = {.folders = {"vendor/bundle"}},
      .build_scripts = {"*.gemspec"},
      // Not from conda-forge, whose Ruby builds gems only with that channel's compilers.
      .tools = {{.program = "ruby",
                 .companions = {"bundle", "gem", "rake"},
                 .names = {"ruby"},
                 .places = {"$RBENV_ROOT/versions/*", "~/.rbenv/versions/*", "~/.rubies/*",
                            "/opt/rubies/*", "~/.rvm/rubies/*", "$RUNNER_TOOL_CACHE/Ruby/*/*"},
                 .version = VersionOfRuby,
                 .series = 2,
                 .is_language = true,
                 .marks = {"Gemfile"},
                 .pin_files = {".ruby-version"},
                 .read_pin = ReadRubyPin,
                 .requests = RequestedRuby}},
  }};
  return kKinds;
}

}  // namespace patchvet::ruby
