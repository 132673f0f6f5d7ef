#include <algorithm>

#include "base/document.h"
#include "base/text.h"
#include "base/tree_lookups.h"
#include "project/file_conventions.h"
#include "project/references.h"
#include "syntax/tree.h"

namespace patchvet::node {
namespace {

bool NamesModule(const Document& entry, std::string_view package, std::string_view module) {
  return (!entry.text.empty() &&
          IsWithin(ModulePath(NormalPath(JoinPath(package, entry.text))), module)) ||
         std::ranges::any_of(
             entry.items, [&](const Document& item) { return NamesModule(item, package, module); });
}

EntryPoint EntryPointOf(std::string_view module, References& files) {
  const std::string package = FolderHolding(files.tree(), module, "package.json").value_or("");
  const Document manifest =
      ParseJson(files.TextOf(JoinPath(package, "package.json"))).value_or(Document());
  for (const std::string_view key : {"main", "module", "exports"}) {
    if (NamesModule(manifest[key], package, module)) return EntryPoint::kLibrary;
  }
  return NamesModule(manifest["bin"], package, module) ? EntryPoint::kProgram : EntryPoint::kNone;
}

// A bare name is a package's.
std::optional<bool> Leads(std::string_view import, std::string_view /*module*/,
                          const FileTree& /*tree*/) {
  return Contains(import, "/") ? std::nullopt : std::optional(false);
}

// `it("title", ...)` or `test.each(...)("title", ...)`.
std::string TitleOfTest(syntax::Node node) {
  if (!node.Is("expression_statement")) return "";
  const syntax::Node call = node.FirstNamedChild();
  const std::string_view callee = call.Child("function").text();
  const syntax::Node title = call.Child("arguments").FirstNamedChild();
  const bool is_test = syntax::IsOneOf(callee.substr(0, callee.find('.')), "it test") &&
                       title.Is("string template_string");
  return is_test ? std::string(title.text().substr(1, title.text().size() - 2)) : "";
}

constexpr Notation kNotations[] = {
    {".js .mjs .cjs .jsx .ts .mts .cts .tsx", "//", "/*", "*/", "`", false, true}};

}  // namespace

const FileConventions& Files() {
  static const FileConventions kFiles = {
      .sources = ".js .mjs .cjs .jsx .ts .mts .cts .tsx",
      .other_sources = ".vue .svelte .coffee",
      .scripts = ".js .mjs .cjs .ts",
      .manifests = "package.json",
      .lock_files =
          "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb",
      .install_settings =
          "pnpm-workspace.yaml .npmrc .yarnrc .yarnrc.yml bunfig.toml .bun-version .pnpmfile.cjs",
      .install_inputs = "*.tgz patches/*.patch .yarn/releases/* .yarn/plugins/*",
      .credential_files = ".npmrc",
      .build_settings = "tsconfig*",
      .dependency_folders = "node_modules",
      .local_programs = "node_modules/.bin",
      .workspace_folders = "packages apps",
      .tooling = {R"(\.(config|conf|setup|workspace|bench|stories|min|d)\.[cm]?[jt]sx?$|)"
                  R"((^|/)([Gg](ulp|runt)file|setup-?([Tt]ests?|jest|vitest)|)"
                  R"((jest|vitest|test|global)-?[Ss]etup)\.\w+$)"},
      .tests =
          {.file_name = {R"(\.(test|spec)\.[cm]?[jt]sx?$)"},
           .definition = {R"((?m)^[ \t]*(await )?)"
                          R"((describe|it|test|suite|tape|(t|tap|Deno|QUnit)\.test)(\.\w+)*)"
                          R"((\(\s*['"`]|\.each\b))"},
           .loose_definition = {R"(\b(it|test)\(\w+, *(async *)?(\(|function))"},
           .library =
               {R"((from |require\()['"])"
                R"((node:test|bun:test|vitest|chai|sinon|tape?|ava|@jest/|@testing-library/))"},
           .tool_manifest =
               {R"x("peerDependencies"\s*:\s*\{[^}]*"(jest|vitest|mocha|chai|expect)"|)x"
                R"x("name"\s*:\s*"(@(jest|vitest)/[^"]*|jest|vitest|mocha|chai|ava|tape?|sinon)")x"},
           .setup_files = "setupTests.* jest[.-]setup.* vitest[.-]setup.* mocha[.-]setup.*",
           .title_of = TitleOfTest},
      .imports = {.folder_module = "index", .leads = Leads, .entry_point = EntryPointOf},
      .notations = kNotations,
      .style = {.named = {R"((?i)\b(javascript|typescript|node\.?js)\b|\.[cm]?[jt]s\b)"},
                .version = {R"re("node"\s*:\s*"([^"]+)")re"},
                .error = {R"(throw new (\w+))"},
                .property_tools = "fast-check",
                .test_place = "a new file test/NAME.test.js for node:test"},
  };
  return kFiles;
}

}  // namespace patchvet::node
