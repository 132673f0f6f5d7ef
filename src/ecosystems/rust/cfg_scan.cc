#include "ecosystems/rust/cfg_scan.h"

#include <algorithm>
#include <optional>

#include "base/path.h"
#include "base/text.h"
#include "ecosystems/rust/rust_tokens.h"
#include "syntax/language.h"

namespace patchvet::rust {
namespace {

constexpr int kDeepestNesting = 100;
constexpr size_t kMostScopes = 20'000;

class CfgScanner {
 public:
  CfgScanner(std::string_view source, const ScanContext& context)
      : tokens_(TokensOf(source)), scope_of_(tokens_.size()), context_(context) {}

  CfgOutline Scan() && {
    ScanRange(0, tokens_.size(), {.folder = std::string(context_.folder)});
    for (size_t i = 0; i < tokens_.size(); ++i) {
      const Token& token = tokens_[i];
      CfgOutline::Stretch* last = file_.stretches.empty() ? nullptr : &file_.stretches.back();
      if (last != nullptr && last->scope == scope_of_[i] && last->last_line == token.line) {
        last->last_line = token.last_line;
      } else {
        file_.stretches.push_back({token.doc_line, token.line, token.last_line, scope_of_[i]});
      }
    }
    return std::move(file_);
  }

 private:
  struct Place {
    size_t scope = 0;
    std::string folder;
    bool in_module = false;  // One that is written out in the file.
    int depth = 0;
  };

  struct Attributes {
    size_t end = 0;
    std::vector<Condition> conditions;
    std::vector<std::pair<Condition, std::string_view>> paths;
    std::vector<size_t> derives;  // The start of each `cfg_attr` that derives something.
    bool mark_test = false;
  };

  std::string_view At(size_t i) const { return i < tokens_.size() ? tokens_[i].text : ""; }
  size_t After(size_t i) const { return i < tokens_.size() ? tokens_[i].next : i + 1; }
  bool Opens(size_t i) const { return After(i) > i + 1; }

  // `words` have spaces between them.
  bool Reads(size_t i, std::string_view words) const {
    for (; !words.empty(); ++i) {
      const auto [word, rest] = SplitOnce(words, " ");
      if (At(i) != word) return false;
      words = rest;
    }
    return true;
  }

  std::string_view StringAt(size_t i) const {
    const std::string_view text = At(i);
    return text.size() > 1 && text[0] == '"' ? text.substr(1, text.size() - 2) : "";
  }

  // The place after the next comma, or `end`.
  size_t AfterComma(size_t i, size_t end) const {
    while (i < end && At(i) != ",") i = After(i);
    return std::min(i + 1, end);
  }

  bool HasMacroVariable(size_t begin) const {
    for (size_t i = begin; i < After(begin); ++i) {
      if (At(i) == "$" || At(i) == "#") return true;
    }
    return false;
  }

  Condition PredicateAt(size_t i, int depth = 0) const {
    const std::string_view name = At(i);
    if (At(i + 1) == "=") return Condition::Named(fmt::format("{}={}", name, StringAt(i + 2)));
    if (name == "true" || name == "_" || depth == kDeepestNesting) return {};
    if (At(i + 1) != "(") return Condition::Named(std::string(name));
    std::vector<Condition> parts;
    const size_t end = After(i + 1) - 1;
    for (size_t part = i + 2; part < end; part = AfterComma(part, end)) {
      parts.push_back(PredicateAt(part, depth + 1));
    }
    return name == "not"   ? Condition::Not(Condition::All(std::move(parts)))
           : name == "any" ? Condition::Any(std::move(parts))
                           : Condition::All(std::move(parts));
  }

  // Of the `cfg(...)` or `cfg_attr(...)` at `i`. What a macro fills in is taken to hold.
  Condition ConditionAt(size_t i) const {
    return HasMacroVariable(i + 1) ? Condition() : PredicateAt(i + 2);
  }

  void Cover(size_t begin, size_t end, size_t scope) {
    for (; begin < std::min(end, tokens_.size()); ++begin) scope_of_[begin] = scope;
  }

  size_t AddScope(size_t parent, Condition condition, size_t begin, size_t end) {
    if (condition == Condition() || file_.scopes.size() == kMostScopes) return parent;
    file_.scopes.push_back({parent, std::move(condition), tokens_[begin].line});
    Cover(begin, end, file_.scopes.size() - 1);
    return file_.scopes.size() - 1;
  }

  Attributes AttributesAt(size_t i) const {
    Attributes found;
    for (; Reads(i, "# ["); i = After(i + 1)) {
      const size_t end = After(i + 1) - 1;
      if (Reads(i + 2, "cfg (")) found.conditions.push_back(ConditionAt(i + 2));
      if (Reads(i + 2, "path =")) found.paths.emplace_back(Condition(), StringAt(i + 4));
      found.mark_test |= At(end - 1) == "test" || At(i + 2) == "rstest";
      if (!Reads(i + 2, "cfg_attr (")) continue;
      const size_t inner = AfterComma(i + 4, end);
      if (At(inner) == "path") found.paths.emplace_back(ConditionAt(i + 2), StringAt(inner + 2));
      if (At(inner) == "derive") found.derives.push_back(i);
    }
    found.end = i;
    return found;
  }

  size_t AfterVisibility(size_t i) const {
    return At(i) != "pub" ? i : At(i + 1) == "(" ? After(i + 1) : i + 1;
  }

  // Of the item, statement, field or arm that starts at `i`.
  size_t EndOfItem(size_t i, size_t end) const {
    i = AfterVisibility(i);
    const bool is_item = syntax::IsOneOf(
        At(At(i) == "const" ? i + 1 : i),
        "fn impl struct enum union trait mod unsafe async extern macro_rules default");
    const bool needs_semicolon = !is_item && syntax::IsOneOf(At(i), "let static use type const");
    for (int angles = 0; i < end; i = After(i)) {
      const std::string_view text = At(i);
      // A comparison has a space before it.
      if (text == "<" && At(i - 1).end() == text.begin()) ++angles;
      if (text == ">" && angles > 0 && At(i - 1) != "-") --angles;
      if (text == ";") return i + 1;
      if (needs_semicolon) continue;
      if (text == "," && !is_item && angles == 0) return i + 1;
      if (text == "{" && (is_item || !syntax::IsOneOf(At(After(i)), "else . ? = | ; ,"))) {
        return After(i);
      }
    }
    return end;
  }

  void AddModule(CfgOutline::Module module) {
    for (std::string& path : module.paths) path = NormalPath(path);
    if (context_.on_module) context_.on_module(module);
    file_.modules.push_back(std::move(module));
  }

  // `i` is at `mod`.
  size_t ScanModule(size_t i, const Attributes& attributes, Place place) {
    std::string_view name = At(i + 1);
    ConsumePrefix(name, "r#");
    const std::string beside(place.in_module ? place.folder : Parent(context_.path));
    if (At(i + 2) == "{") {
      place.folder = attributes.paths.empty() ? JoinPath(place.folder, name)
                                              : JoinPath(beside, attributes.paths[0].second);
      place.in_module = true;
      ScanGroup(i + 2, place);
      return After(i + 2);
    }
    std::vector<Condition> elsewhere;
    for (const auto& [condition, path] : attributes.paths) {
      AddModule({{JoinPath(beside, path)}, true, AddScope(place.scope, condition, i, i)});
      elsewhere.push_back(Condition::Not(condition));
    }
    const std::string stem = JoinPath(place.folder, name);
    AddModule({{stem + ".rs", stem + "/mod.rs"},
               false,
               AddScope(place.scope, Condition::All(std::move(elsewhere)), i, i)});
    return i + 2;
  }

  size_t ScanAttributed(size_t begin, size_t end, Place place) {
    Attributes attributes = AttributesAt(begin);
    const bool is_covered = !attributes.conditions.empty();
    if (is_covered) end = EndOfItem(attributes.end, end);
    place.scope = AddScope(place.scope, Condition::All(attributes.conditions), begin, end);
    for (const size_t at : attributes.derives) {
      const size_t scope = AddScope(place.scope, ConditionAt(at + 2), at, After(at + 1));
      file_.scopes[scope].is_attribute |= scope != place.scope;
    }
    if (attributes.mark_test) file_.tests.push_back(place.scope);
    const size_t item = AfterVisibility(attributes.end);
    if (At(item) == "mod") return ScanModule(item, attributes, place);
    if (!is_covered) return attributes.end;
    ScanRange(attributes.end, end, place);
    return std::max(end, attributes.end);
  }

  // `#![...]`, which holds for the rest of its block. Some macros take a condition in that form.
  void ScanInnerAttribute(size_t i, size_t end, Place& place) {
    if (Reads(i + 3, "cfg (")) {
      place.scope = AddScope(place.scope, ConditionAt(i + 3), i, end);
      if (place.depth == 1) file_.whole = place.scope;
    } else if (Reads(i + 3, "feature =") || Reads(i + 3, "all (") || Reads(i + 3, "any (")) {
      place.scope = AddScope(place.scope, PredicateAt(i + 3), i, end);
    } else if (Reads(i + 3, "feature (")) {
      file_.unstable.push_back(place.scope);
    } else if (Reads(i + 3, "cfg_attr (") && At(AfterComma(i + 5, end)) == "feature") {
      file_.unstable.push_back(AddScope(place.scope, ConditionAt(i + 3), i, i));
    }
  }

  // The block at `i`, which counts if `own` holds and no earlier branch did.
  size_t ScanBranch(size_t i, const Condition& own, std::vector<Condition>& others, Place place) {
    std::vector<Condition> all = others;
    all.push_back(own);
    if (others.size() < kDeepestNesting) others.push_back(Condition::Not(own));
    if (!Opens(i)) return i;
    place.scope = AddScope(place.scope, Condition::All(std::move(all)), i + 1, After(i) - 1);
    ScanGroup(i, place);
    return After(i);
  }

  // `if #[cfg(...)] {...} else ...`, as `cfg_if!` takes it.
  size_t ScanCfgIf(size_t i, const Place& place) {
    std::vector<Condition> others;
    while (Reads(i, "if # [ cfg (")) {
      i = ScanBranch(After(i + 2), ConditionAt(i + 3), others, place);
      if (At(i) != "else") return i;
      ++i;
    }
    return ScanBranch(i, {}, others, place);
  }

  // The arms `CONDITION => {...}` of the group at `i`.
  void ScanCfgSelect(size_t i, const Place& place) {
    std::vector<Condition> others;
    const size_t end = After(i) - 1;
    for (size_t arm = ++i; i < end;) {
      if (!Reads(i, "= >")) {
        i = After(i);
        continue;
      }
      const bool is_block = At(i + 2) == "{";
      i = is_block ? ScanBranch(i + 2, PredicateAt(arm), others, place) : AfterComma(i, end);
      if (At(i) == ",") ++i;
      arm = i;
    }
  }

  // `macro_rules! NAME { ($($item:item)*) => { $(#[cfg(...)] $item)* } }`
  void LearnMacro(std::string_view name, size_t body) {
    std::vector<Condition> found;
    bool takes_items = false;
    for (size_t i = body; i < After(body);) {
      takes_items |= Reads(i, ": item");
      Attributes attributes = AttributesAt(i);
      if (At(attributes.end) == "$" && !attributes.conditions.empty()) {
        found.push_back(Condition::All(std::move(attributes.conditions)));
      }
      i = std::max(attributes.end, i + 1);
    }
    if (takes_items && found.size() == 1) context_.macros[std::string(name)] = found[0];
  }

  // `i` is at the macro's name.
  size_t ScanMacro(size_t i, Place place) {
    const std::string_view name = At(i);
    const size_t group = i + 2;
    if (name == "compile_error") file_.errors.push_back(place.scope);
    if (name == "include" && !StringAt(group + 1).empty()) {
      AddModule({{JoinPath(Parent(context_.path), StringAt(group + 1))}, true, place.scope});
    }
    if (const auto known = context_.macros.find(name); known != context_.macros.end()) {
      place.scope = AddScope(place.scope, known->second, group, After(group));
    }
    name == "cfg_select" ? ScanCfgSelect(group, place) : ScanGroup(group, place);
    return After(group);
  }

  void ScanGroup(size_t i, const Place& place) { ScanRange(i + 1, After(i) - 1, place); }

  void ScanRange(size_t i, size_t end, Place place) {
    if (++place.depth > kDeepestNesting) return;
    while (i < end) {
      if (Reads(i, "# ! [")) {
        ScanInnerAttribute(i, end, place);
        i = After(i + 2);
      } else if (Reads(i, "# [")) {
        i = ScanAttributed(i, end, place);
      } else if (Reads(i, "if # [ cfg (")) {
        i = ScanCfgIf(i, place);
      } else if (At(i) == "mod") {
        i = ScanModule(i, {}, place);
      } else if (Reads(i, "macro_rules !") && Opens(i + 3)) {
        LearnMacro(At(i + 2), i + 3);
        // Its errors are for the places where it is used.
        const size_t errors = file_.errors.size();
        ScanGroup(i + 3, place);
        file_.errors.resize(errors);
        i = After(i + 3);
      } else if (At(i + 1) == "!" && !Opens(i) && Opens(i + 2)) {
        i = ScanMacro(i, place);
      } else {
        if (Opens(i)) ScanGroup(i, place);
        i = After(i);
      }
    }
  }

  std::vector<Token> tokens_;
  std::vector<size_t> scope_of_;  // By token.
  const ScanContext& context_;
  CfgOutline file_;
};

}  // namespace

Condition CfgOutline::ConditionOf(size_t scope) const {
  std::vector<Condition> parts;
  for (; scope != 0; scope = scopes[scope].parent) parts.push_back(scopes[scope].condition);
  return Condition::All(std::move(parts));
}

CfgOutline OutlineCfgs(std::string_view source, const ScanContext& context) {
  return CfgScanner(source, context).Scan();
}

}  // namespace patchvet::rust
