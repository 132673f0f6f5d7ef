#include "cli/mcp/tools.h"

#include <nlohmann/json.hpp>

#include "base/embedded_files.h"
#include "base/json.h"
#include "base/text.h"

namespace patchvet::mcp {
namespace {

using Json = nlohmann::json;

// A result goes into a model's context.
constexpr size_t kLongestList = 50;
constexpr size_t kLongestDiff = 16 << 10;

struct Asked {
  v1::Request request;
  std::optional<std::string> patch;
};

absl::StatusOr<Asked> ReadArguments(const Json& tool, Json arguments) {
  const Json& known = tool["inputSchema"]["properties"];
  std::vector<std::string> names;
  for (const auto& item : known.items()) names.push_back(item.key());
  for (const auto& item : arguments.items()) {
    if (known.contains(item.key())) continue;
    return InvalidArgument(
        "there is no argument `{}`; there are {}. The project, its settings and what the sandbox "
        "may reach are the user's to choose, by the server's flags",
        Abbreviate(item.key(), 80), Join(names, ", "));
  }
  const auto take = [&](const char* name) {
    Json value = std::move(arguments[name]);
    arguments.erase(name);
    return value;
  };
  const Json patch = take("patch");
  if (!patch.is_null() && !patch.is_string()) return InvalidArgument("`patch` must be a string");
  if (const Json timeout = take("timeout"); !timeout.is_null()) {
    arguments["timeout"] = timeout.is_number() ? Json(timeout.dump()) : timeout;
  }
  if (const Json command = take("command"); !command.is_null()) {
    arguments["command"] = command.is_string() ? Json::array({"sh", "-c", command}) : command;
  }
  Asked asked;
  RETURN_IF_ERROR(FromJson(arguments.dump(), "an argument", asked.request));
  if (patch.is_string()) asked.patch = patch.get<std::string>();
  // Some clients fill in every argument.
  if (asked.patch == "" && !asked.request.edits().empty()) asked.patch.reset();
  return asked;
}

void ShortenLists(Json& object, bool& shortened) {
  for (Json& value : object) {
    if (value.is_object()) ShortenLists(value, shortened);
    if (!value.is_array() || value.size() <= kLongestList) continue;
    value.erase(value.begin() + kLongestList, value.end());
    shortened = true;
  }
}

// The fields of `message` that the tool's output schema has.
absl::StatusOr<Json> Result(const Json& tool, const google::protobuf::Message& message,
                            bool is_error) {
  ASSIGN_OR_RETURN(const std::string text, ToJson(message));
  Json whole = Json::parse(text);
  Json told = Json::object();
  for (const auto& item : tool["outputSchema"]["properties"].items()) {
    if (whole.contains(item.key())) told[item.key()] = std::move(whole[item.key()]);
  }
  if (told.contains("tests")) told["tests"].erase("results");
  bool shortened = false;
  ShortenLists(told, shortened);
  if (const std::string diff = told.value("diff", ""); diff.size() > kLongestDiff) {
    told["diff"] = Abbreviate(diff, kLongestDiff);
    shortened = true;
  }
  if (shortened) told["shortened"] = true;
  return Json{{"content", Json::array({{{"type", "text"}, {"text", told.dump()}}})},
              {"structuredContent", told},
              {"isError", is_error}};
}

absl::StatusOr<Json> Perform(ConfinedProject& project, const Json& tool, Json arguments,
                             const Call& call) {
  ASSIGN_OR_RETURN(const Asked asked, ReadArguments(tool, std::move(arguments)));
  const Json& name = tool["name"];
  if (name == "run") {
    ASSIGN_OR_RETURN(const v1::RunResult result, project.Run(asked.request, call));
    return Result(tool, result, false);
  }
  const auto job = name == "verify"  ? &ConfinedProject::Verify
                   : name == "check" ? &ConfinedProject::Check
                                     : &ConfinedProject::Apply;
  ASSIGN_OR_RETURN(const v1::Verdict verdict, (project.*job)(asked.request, asked.patch, call));
  // To reject a patch is a judge's job. Only an edit that was not made is a tool's failure.
  return Result(tool, verdict, name == "apply" && verdict.outcome() != v1::Outcome::ACCEPTED);
}

// An object's schema, from the shared `fields` that are named and not `left_out`.
Json Schema(const Json& fields, const Json& names, const Json& left_out, const Json& required) {
  Json properties = Json::object();
  for (const std::string name : names) properties[name] = fields[name];
  for (const Json& name : left_out) properties.erase(name.get<std::string>());
  return {{"type", "object"}, {"properties", std::move(properties)}, {"required", required}};
}

}  // namespace

Json ListTools(const ConfinedProject& project) {
  const Json table = Json::parse(EmbeddedFile("cli/mcp/tools.json"));
  Json tools = Json::array();
  for (const Json& row : table["tools"]) {
    Json withheld = Json::array();
    // A name that fits no test is answered with the nearest that does.
    if (project.has_hidden_tests() && row["name"] == "verify") {
      withheld = {"require", "select", "affected", "fail_fast", "evidence", "findings", "tests"};
    }
    if (!project.given().select().empty()) withheld.push_back("select");
    if (!project.given().intent().empty()) withheld.push_back("intent");
    Json tool = row;
    tool["inputSchema"] = Schema(table["arguments"], row["takes"], withheld, row["needs"]);
    tool["inputSchema"]["additionalProperties"] = false;
    tool["outputSchema"] =
        Schema(table["results"], row["gives"], withheld, Json::array({row["gives"][0]}));
    for (const char* own : {"takes", "needs", "gives"}) tool.erase(own);
    tools.push_back(std::move(tool));
  }
  return tools;
}

Json CallTool(ConfinedProject& project, const Json& tool, Json arguments, const Call& call) {
  try {
    absl::StatusOr<Json> result = Perform(project, tool, std::move(arguments), call);
    return result.ok() ? *std::move(result) : ToolError(Message(result.status()));
  } catch (const std::exception& error) {
    return ToolError(error.what());
  }
}

Json ToolError(std::string_view message) {
  return {{"content", Json::array({{{"type", "text"}, {"text", ToValidUtf8(message)}}})},
          {"isError", true}};
}

}  // namespace patchvet::mcp
