#include "cli/agents/settings_files.h"

#include <algorithm>

#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include "base/document.h"
#include "base/json_shape.h"
#include "base/path.h"
#include "base/settings.h"
#include "base/shell.h"
#include "base/status.h"
#include "base/text.h"
#include "embedded/GitHubAction.h"
#include "embedded/GitHubWorkflow.h"
#include "embedded/GitLabJob.h"

namespace patchvet::cli {
namespace {

using Settings = nlohmann::ordered_json;
using Text = absl::StatusOr<std::string>;

// As a string of TOML or YAML too.
std::string Quoted(const std::string& text) { return Settings(ToValidUtf8(text)).dump(); }

std::string WithLineEndsOf(const std::string& text, const std::string& part) {
  return Contains(text, "\r\n") ? absl::StrReplaceAll(part, {{"\n", "\r\n"}}) : part;
}

// Keeps the order of the keys, the indentation and the line ends.
SettingsFile::Edit OfJson(std::function<void(Settings&)> change) {
  return [change = std::move(change)](const std::string& saved) -> Text {
    const std::string text = DecodeSavedText(saved);
    const Settings before = Trim(text).empty()               ? Settings::object()
                            : JsonShape::Of(text).IsModest() ? Settings::parse(text, nullptr, false)
                                                             : Settings();
    if (!before.is_object())
      return InvalidArgument("it is not a plain JSON object, and its comments would be lost");
    Settings after = before;
    try {
      change(after);
    } catch (const Settings::type_error&) {
      return InvalidArgument("its hooks or servers are not of the form that the agent documents");
    }
    if (after == before) return saved;
    if (after.empty()) return "";
    std::string indent = "  ";
    RE2::PartialMatch(text, "\n([ \t]+)\"", &indent);
    return WithLineEndsOf(text, after.dump(static_cast<int>(indent.size()), indent[0]) + '\n');
  };
}

bool IsOurHook(const Settings& entry) {
  static const LazyRE2 kCommand = {R"(patchvet['"]? hook\b)"};
  return entry.is_object() && RE2::PartialMatch(entry.value("command", ""), *kCommand);
}

// Takes ours out of an event's entries, which most agents put in groups.
void DropOurHooks(Settings& entries) {
  if (!entries.is_array()) return;
  std::erase_if(entries.get_ref<Settings::array_t&>(), IsOurHook);
  for (size_t i = entries.size(); i-- > 0;) {
    if (!entries[i].contains("hooks") || entries[i]["hooks"].empty()) continue;
    DropOurHooks(entries[i]["hooks"]);
    if (entries[i]["hooks"].empty()) entries.erase(i);
  }
}

void DropIfEmpty(Settings& table, const char* key) {
  if (table.contains(key) && table[key].empty()) table.erase(key);
}

SettingsFile Hooks(const Agent& agent, const Installation& installation) {
  const bool is_flat = agent.name == "cursor";
  const std::string command = QuoteForShell(installation.program) + " hook --time-limit 9m30s";
  const auto add = [=](Settings& settings) {
    if (is_flat && !settings.contains("version")) settings["version"] = 1;
    const Settings hook = {{"type", "command"}, {"command", command}, {"timeout", agent.timeout}};
    for (const char* event : {agent.start, agent.stop}) {
      Settings& entries = settings["hooks"][event];
      Settings others = entries;
      DropOurHooks(others);
      if (others != entries) continue;  // It may have flags of the user's.
      entries.push_back(is_flat ? hook : Settings{{"hooks", Settings::array({hook})}});
    }
  };
  const auto remove = [=](Settings& settings) {
    const Settings before = settings;
    for (const char* event : {agent.start, agent.stop}) {
      if (!settings.contains("hooks") || !settings["hooks"].contains(event)) continue;
      DropOurHooks(settings["hooks"][event]);
      DropIfEmpty(settings["hooks"], event);
    }
    if (settings == before) return;
    DropIfEmpty(settings, "hooks");
    if (is_flat && settings.size() == 1) settings.erase("version");
  };
  return {JoinPath(installation.folder, JoinPath(agent.folder, agent.hooks)), OfJson(add),
          OfJson(remove)};
}

// `block` goes to the end of a file, unless `is_there`.
SettingsFile Appended(std::string path, const std::string& block,
                      std::function<absl::StatusOr<bool>(const std::string&)> is_there) {
  const auto add = [block, is_there = std::move(is_there)](const std::string& text) -> Text {
    ASSIGN_OR_RETURN(const bool has_it, is_there(text));
    if (has_it) return text;
    return text + WithLineEndsOf(text, (text.empty()           ? ""
                                        : text.ends_with('\n') ? "\n"
                                                               : "\n\n") +
                                           block);
  };
  const auto remove = [block](const std::string& text) -> Text {
    return absl::StrReplaceAll(
        text, {{WithLineEndsOf(text, '\n' + block), ""}, {WithLineEndsOf(text, block), ""}});
  };
  return {std::move(path), add, remove};
}

SettingsFile Server(const Agent& agent, const Installation& installation) {
  const std::string path = JoinPath(installation.folder, agent.servers);
  if (path.ends_with(".toml")) {
    const std::string table = fmt::format(
        "[mcp_servers.patchvet]\ncommand = {}\nargs = [\"mcp\"]\ntool_timeout_sec = 600\n",
        Quoted(installation.program));
    return Appended(path, table, [table](const std::string& text) -> absl::StatusOr<bool> {
      if (ParseToml(text).value_or(Document())["mcp_servers"]["patchvet"].present) return true;
      if (ParseToml(text + '\n' + table)) return false;
      return InvalidArgument("no table [mcp_servers.patchvet] can be added to it");
    });
  }
  const auto add = [program = installation.program](Settings& settings) {
    settings["mcpServers"].emplace("patchvet", Settings{{"command", program}, {"args", {"mcp"}}});
  };
  const auto remove = [](Settings& settings) {
    if (settings.contains("mcpServers") && settings["mcpServers"].erase("patchvet") > 0)
      DropIfEmpty(settings, "mcpServers");
  };
  return {path, OfJson(add), OfJson(remove)};
}

// A file that is there stays as the user has it.
SettingsFile Whole(std::string path, const std::string& content) {
  return {std::move(path),
          [content](const std::string& text) -> Text { return text.empty() ? content : text; },
          [content](const std::string& text) -> Text { return text == content ? "" : text; }};
}

}  // namespace

const std::vector<Agent>& Agents() {
  static const std::vector<Agent> kAgents = {
      {"claude", ".claude", "settings.json", ".mcp.json", "SessionStart", "Stop", 600},
      {"codex", ".codex", "hooks.json", ".codex/config.toml", "SessionStart", "Stop", 600},
      {"gemini", ".gemini", "settings.json", ".gemini/settings.json", "SessionStart", "AfterAgent",
       600'000},
      {"cursor", ".cursor", "hooks.json", ".cursor/mcp.json", "sessionStart", "stop", 600}};
  return kAgents;
}

SettingsFile ProjectSettings(const Installation& installation) {
  constexpr std::string_view kHeading =
      "# Patchvet's settings. What is left out is detected, as `patchvet doctor` shows.\n";
  const auto add = [=](const std::string& saved) -> Text {
    std::string text = saved.empty() ? std::string(kHeading) : saved;
    for (const auto& [table, command] :
         {std::pair("setup", installation.setup), std::pair("test", installation.test_command)}) {
      const Document file = ParseToml(text).value_or(Document());
      if (command.empty() || file[table]["command"].text == command) continue;
      if (file[table].present)
        return InvalidArgument("set `command = {}` under [{}]", Quoted(command), table);
      text += WithLineEndsOf(text, fmt::format("\n[{}]\ncommand = {}\n", table, Quoted(command)));
    }
    return text;
  };
  const auto remove = [=](const std::string& text) -> Text { return text == kHeading ? "" : text; };
  return {JoinPath(installation.folder, kSettingsFileName), add, remove};
}

std::vector<SettingsFile> FilesOf(const Agent& agent, const Installation& installation) {
  return {Hooks(agent, installation), Server(agent, installation)};
}

std::vector<SettingsFile> FilesOfCi(std::string_view forge, const Installation& installation) {
  const bool has_setup = installation.has_own_setup || !installation.setup.empty();
  const auto fitted = [&](std::string_view text) {
    return absl::StrReplaceAll(
        std::string(text),
        {{R"("--setup auto")", has_setup ? R"("")" : R"("--setup auto")"},
         {R"(".")", Quoted(installation.folder.empty() ? "." : installation.folder)}});
  };
  if (forge == "github") {
    return {Whole(".github/actions/patchvet/action.yml", std::string(embedded::GitHubAction())),
            Whole(".github/workflows/patchvet.yml", fitted(embedded::GitHubWorkflow()))};
  }
  const auto is_included = [](const std::string& text) -> absl::StatusOr<bool> {
    if (Contains(text, ".gitlab/patchvet.yml")) return true;
    if (!RE2::PartialMatch(text, "(?m)^include:")) return false;
    return InvalidArgument("add `- local: .gitlab/patchvet.yml` to its `include`");
  };
  return {Whole(".gitlab/patchvet.yml", fitted(embedded::GitLabJob())),
          Appended(".gitlab-ci.yml", "include:\n  - local: .gitlab/patchvet.yml\n", is_included)};
}

}  // namespace patchvet::cli
