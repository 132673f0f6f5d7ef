#include <algorithm>
#include <unordered_map>

#include <absl/strings/ascii.h>

#include "base/document.h"
#include "gates/dependencies/package_index.h"
#include "gates/file_kinds.h"
#include "gates/tree_text.h"

namespace patchvet::node {
namespace {

// Node's own modules, and those that other hosts provide.
constexpr std::string_view kBuiltIn =
    "assert async_hooks buffer child_process cluster console constants crypto dgram "
    "diagnostics_channel dns domain events fs http http2 https inspector module net os path "
    "perf_hooks process punycode querystring readline repl stream string_decoder sys timers tls "
    "trace_events tty url util v8 vm wasi worker_threads zlib bun k6 vscode";

// JSON values carry no lines. This is the last line that each key starts, and tables of
// dependencies follow the scripts that share their names.
std::unordered_map<std::string_view, uint32_t> LinesOfKeys(std::string_view text) {
  std::unordered_map<std::string_view, uint32_t> lines;
  uint32_t number = 0;
  for (const std::string_view line : Lines(text)) {
    ++number;
    const std::vector<std::string_view> parts = Split(line, '"');
    for (size_t i = 1; i + 2 < parts.size(); i += 2) {
      if (Trim(parts[i + 1]) == ":") lines[parts[i]] = number;
    }
  }
  return lines;
}

Requirement ReadEntry(const std::string& name, std::string_view spec) {
  Requirement found{.name = name};
  if (spec.starts_with("npm:")) {
    const size_t at = std::min(spec.find('@', 5), spec.size());
    found.alias = name;
    found.name = spec.substr(4, at - 4);
    spec.remove_prefix(std::min(at + 1, spec.size()));
  }
  const std::string_view scheme = spec.substr(0, spec.find(':'));
  found.is_local = spec.starts_with('.') || spec.starts_with('$') ||
                   IsOneOf(scheme, "file link workspace portal catalog");
  if (!found.is_local && spec.find_first_of(":/") != std::string_view::npos) {
    found.origin = spec.substr(0, spec.find('#'));
    spec.remove_prefix(std::min(found.origin.size() + 1, spec.size()));
  }
  found.constraint = spec;
  const std::string_view release = spec.substr(0, spec.find('-'));
  found.is_exact = std::ranges::count(release, '.') == 2 &&
                   release.find_first_not_of("=v.0123456789") == std::string_view::npos;
  return found;
}

std::optional<Manifest> ReadDeclarations(std::string_view /*path*/, std::string_view text) {
  const std::optional<Document> file = ParseJson(text);
  if (!file) return std::nullopt;
  Manifest manifest{.own_name = (*file)["name"].text};
  auto lines = LinesOfKeys(text);
  const auto add = [&](const Document& entry) -> Requirement& {
    manifest.requirements.push_back(ReadEntry(entry.key, entry.text));
    manifest.requirements.back().line = lines[entry.key];
    return manifest.requirements.back();
  };
  for (const std::string_view table :
       {"dependencies", "devDependencies", "optionalDependencies", "peerDependencies"}) {
    for (const Document& entry : (*file)[table].items) add(entry);
  }
  // An override that only sets a version brings in nothing new. One that swaps the package does.
  for (const Document* table :
       {&(*file)["overrides"], &(*file)["resolutions"], &(*file)["pnpm"]["overrides"]}) {
    for (const Document& entry : table->items) {
      if (entry.text.find_first_of(":/") != std::string::npos) add(entry);
    }
  }
  return manifest;
}

std::string NeededBy(std::string_view module) {
  // Paths, aliases such as "~/" and "@/", schemes such as "node:", and loaders name no package.
  if (module.empty() || module.find_first_of(":!") != std::string_view::npos) return "";
  const bool scoped = module.starts_with('@');
  const size_t slash = module.find('/');
  if (scoped ? slash == 1 || slash == std::string_view::npos : !absl::ascii_isalnum(module[0])) {
    return "";
  }
  const std::string_view name =
      module.substr(0, module.find_first_of("/?", scoped ? slash + 1 : 0));
  return IsOneOf(name, kBuiltIn) ? "" : std::string(name);
}

bool MayProvide(std::string_view package, std::string_view needed) {
  return package == needed || (ConsumePrefix(package, "@types/") && package == needed);
}

bool IsInstalled(const GateInput& input, std::string_view importer, std::string_view needed) {
  return !HasComponent(needed, "..") &&
         std::ranges::any_of(FoldersUpFrom(Parent(importer)), [&](std::string_view folder) {
           return input.tools.HasInstalled(
               JoinPath(JoinPath(input.tools.Root(), folder), JoinPath("node_modules", needed)));
         });
}

}  // namespace

std::span<const PackageIndex> Indexes() {
  static const PackageIndex kIndex = {
      .name = "npm",
      .osv_name = "npm",
      .manifests = "package.json",
      .default_manifest = "package.json",
      .read_manifest = ReadDeclarations,
      .other_declarations =
          "[tj]sconfig*.json deno.json* import*map.json *.config.* .babelrc *.d.ts",
      .lock_files_declare = true,
      .needed_by = NeededBy,
      .known_module = {R"(\b(?:from |import |require\(\s*)["'`]([\w./@-]+))"},
      .may_provide = MayProvide,
      .is_installed = IsInstalled,
  };
  return {&kIndex, 1};
}

}  // namespace patchvet::node
