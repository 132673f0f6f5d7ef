#include "ecosystems/python/python_manifests.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include "base/document.h"
#include "base/path.h"
#include "base/text.h"
#include "gates/file_kinds.h"
#include "gates/lexical/literals.h"
#include "syntax/source_text.h"

namespace patchvet {
namespace {

Requirement FromUrl(std::string_view name, std::string_view url, uint32_t line) {
  Requirement found{.line = line, .is_local = url.starts_with("file:") || !Contains(url, "://")};
  if (const size_t egg = url.find("#egg="); name.empty() && egg != std::string_view::npos) {
    name = Split(url.substr(egg + 5), '&')[0];
  }
  url = url.substr(0, url.find('#'));
  if (const size_t at = url.rfind('@');
      at != std::string_view::npos && !Contains(url.substr(at), "/")) {
    found.constraint = url.substr(at + 1);
    url = url.substr(0, at);
  }
  found.origin = url;
  found.name = name.empty() ? url : name;
  return found;
}

// "name[extras] constraint ; marker" or "name @ url", as in PEP 508.
void AddRequirement(std::string_view text, uint32_t line, Manifest& manifest) {
  text = Trim(text.substr(0, std::min(text.find(';'), text.find(" --"))));
  const auto in_name = [](char c) { return absl::ascii_isalnum(c) || Contains("._-", {&c, 1}); };
  const std::string_view name(text.begin(), std::ranges::find_if_not(text, in_name));
  if (name.empty() || !absl::ascii_isalnum(name[0])) return;
  std::string_view rest = Trim(text.substr(name.size()));
  if (rest.starts_with('[')) rest = Trim(rest.substr(rest.find(']') + 1));
  if (rest.ends_with('\\')) rest = Trim(rest.substr(0, rest.size() - 1));

  if (rest.starts_with('@')) {
    manifest.requirements.push_back(FromUrl(name, Trim(rest.substr(1)), line));
  } else if (Contains(rest, "://") && !Contains(text, " ")) {
    manifest.requirements.push_back(FromUrl("", text, line));
  } else if (rest.empty() || Contains("=<>!~(", rest.substr(0, 1))) {
    manifest.requirements.push_back({.name = std::string(name),
                                     .constraint = std::string(rest),
                                     .line = line,
                                     .is_exact = Contains(rest, "==") && !Contains(rest, "*")});
  }
}

// Another index can serve any package, so it counts as a dependency itself.
void AddIndex(std::string_view url, uint32_t line, Manifest& manifest) {
  if (!Contains(url, "://")) return;
  manifest.requirements.push_back(
      {.name = std::string(url), .constraint = "index", .origin = std::string(url), .line = line});
}

Manifest ReadRequirementsFile(std::string_view text) {
  Manifest manifest;
  const bool compiled = Contains(text, "# via");
  uint32_t number = 0;
  for (const std::string_view whole : Lines(text)) {
    ++number;
    const std::string_view line =
        Trim(whole.substr(0, std::min(whole.find(" #"), whole.find("\t#"))));
    const size_t word_end = std::min(line.find_first_of(" ="), line.size());
    const std::string_view value = Trim(line.substr(std::min(word_end + 1, line.size())));
    if (IsOneOf(line.substr(0, word_end), "-i --index-url --extra-index-url -f --find-links")) {
      AddIndex(value, number, manifest);
    } else if (IsOneOf(line.substr(0, word_end), "-e --editable")) {
      AddRequirement(Contains(value, "://") ? value : "", number, manifest);
    } else {
      AddRequirement(line, number, manifest);
    }
  }
  for (Requirement& requirement : manifest.requirements) {
    requirement.is_indirect = compiled && requirement.origin.empty();
  }
  return manifest;
}

void AddList(const Document& list, Manifest& manifest) {
  for (const Document& item : list.items) AddRequirement(item.text, item.line, manifest);
}

// Poetry's and Pipenv's `name = "constraint"` or `name = {...}`.
void AddTable(const Document& table, Manifest& manifest) {
  for (const Document& entry : table.items) {
    if (entry.key == "python" || entry.key.empty()) continue;
    const Document& spec = entry.At(0).key.empty() && entry.At(0).present ? entry.At(0) : entry;
    const std::string constraint =
        spec.text + spec["version"].text + spec["rev"].text + spec["tag"].text + spec["ref"].text;
    manifest.requirements.push_back(
        {.name = entry.key,
         .constraint = constraint,
         .origin = spec["git"].text + spec["url"].text,
         .line = entry.line,
         .is_exact = !constraint.empty() && constraint.find_first_of("^~<>!*") == std::string::npos,
         .is_local = spec["path"].present || spec["workspace"].present});
  }
}

Manifest ReadToml(const Document& file) {
  const Document& project = file["project"];
  const Document& tool = file["tool"];
  const Document& poetry = tool["poetry"];
  Manifest manifest{.own_name = (project["name"].present ? project : poetry)["name"].text};
  for (const Document* list : {&project["dependencies"], &file["build-system"]["requires"],
                               &tool["uv"]["dev-dependencies"]}) {
    AddList(*list, manifest);
  }
  for (const Document* groups : {&project["optional-dependencies"], &file["dependency-groups"],
                                 &tool["pdm"]["dev-dependencies"]}) {
    for (const Document& group : groups->items) AddList(group, manifest);
  }
  for (const Document& env : tool["hatch"]["envs"].items) AddList(env["dependencies"], manifest);
  for (const Document* table : {&poetry["dependencies"], &poetry["dev-dependencies"],
                                &tool["uv"]["sources"], &file["packages"], &file["dev-packages"]}) {
    AddTable(*table, manifest);
  }
  for (const Document& group : poetry["group"].items) AddTable(group["dependencies"], manifest);
  for (const Document* indexes : {&poetry["source"], &tool["uv"]["index"]}) {
    for (const Document& index : indexes->items) AddIndex(index["url"].text, index.line, manifest);
  }
  return manifest;
}

Manifest ReadSetupCfg(std::string_view text) {
  Manifest manifest;
  std::string_view section;
  bool in_list = false;
  uint32_t number = 0;
  for (std::string_view line : Lines(text)) {
    ++number;
    line = line.substr(0, line.find('#'));
    if (line.starts_with('[')) section = Trim(line);
    if (!line.empty() && !absl::ascii_isspace(line[0])) {
      const size_t sign = line.find_first_of("=:");
      const std::string_view key = Trim(line.substr(0, sign));
      line = line.substr(sign + 1);
      if (section == "[metadata]" && key == "name") manifest.own_name = Trim(line);
      in_list =
          section == "[options.extras_require]" ||
          (section == "[options]" && IsOneOf(key, "install_requires setup_requires tests_require"));
    }
    if (in_list) AddRequirement(line, number, manifest);
  }
  return manifest;
}

// setup.py is a program and is not run. This reads the strings in lists that are assigned to a
// name such as `install_requires` or `extras_require`.
Manifest ReadSetupPy(std::string_view text) {
  static const RE2 kAssignment(
      R"((?i)(requires?|requirements|reqs|deps|dependencies|extras)["']?\s*(\+?=|:)\s*[\[{]$)");
  constexpr size_t kLookBack = 40;
  const syntax::SourceText lines(text);
  Manifest manifest;
  size_t at = 0;
  std::string open;  // The brackets entered since such an assignment.
  for (const Literal& literal : FindLiterals(text, *NotationOf("setup.py"))) {
    for (; at < literal.begin; ++at) {
      const size_t from = at - std::min(at, kLookBack);
      const char c = text[at];
      if ((c == '[' || c == '{' || c == '(') &&
          (!open.empty() || RE2::PartialMatch(text.substr(from, at + 1 - from), kAssignment))) {
        open += at > 0 && c == '[' && absl::ascii_isalnum(text[at - 1]) ? '(' : c;
      }
      if ((c == ']' || c == '}' || c == ')') && !open.empty()) open.pop_back();
    }
    at = literal.end;
    if (literal.is_comment || !open.ends_with('[') || literal.end - literal.begin < 2) continue;
    AddRequirement(text.substr(literal.begin + 1, literal.end - literal.begin - 2),
                   lines.LineOf(literal.begin), manifest);
  }
  return manifest;
}

}  // namespace

bool IsPythonManifest(std::string_view path) {
  const std::string_view name = BaseName(path);
  if (IsOneOf(name, "pyproject.toml Pipfile setup.cfg setup.py")) return true;
  return IsOneOf(Extension(name), ".txt .in") &&
         (Contains(name, "requirements") || BaseName(Parent(path)) == "requirements");
}

std::optional<Manifest> ReadPythonManifest(std::string_view path, std::string_view text) {
  const std::string_view name = BaseName(path);
  if (name == "setup.py") return ReadSetupPy(text);
  if (name == "setup.cfg") return ReadSetupCfg(text);
  if (IsOneOf(Extension(name), ".txt .in")) return ReadRequirementsFile(text);
  const std::optional<Document> file = ParseToml(text);
  return file ? std::optional(ReadToml(*file)) : std::nullopt;
}

}  // namespace patchvet
