#include "ecosystems/rust/rust_tests.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>

#include "base/status.h"
#include "base/text.h"
#include "runners/captures.h"
#include "runners/parsed_source.h"

namespace patchvet::rust {
namespace {

using syntax::Node;

std::string Squeezed(std::string_view text) {
  std::string squeezed(text);
  std::erase_if(squeezed, [](char c) { return absl::ascii_isspace(c); });
  return squeezed;
}

bool RequiresTestCfg(std::string_view attribute) {
  static const LazyRE2 kTerm = {R"(#!?\[cfg\((all\((?:[^()]*(?:\([^()]*\))?,)*)?(doc)?test[,)].*)"};
  return RE2::FullMatch(Squeezed(attribute), *kTerm);
}

bool MarksTest(std::string_view attribute) {
  static const LazyRE2 kName = {
      R"(#\[(\w+::)*(test|bench|rstest|test_case|quickcheck|proptest|wasm_bindgen_test)\b[^:].*)"};
  return RE2::FullMatch(Squeezed(attribute) + ' ', *kName);
}

struct Span {
  size_t start = 0;
  size_t end = 0;
};

// With its attributes and documentation. The inner documentation of a file or module is one too.
struct Item {
  std::string scope;  // The key of the item that holds it.
  std::string key;    // The same on both sides of a change.
  Span span;
  std::vector<Span> docs;
  bool exported = false;  // Of a macro.
  bool is_test = false;
  bool runs_tests = false;  // It is a test, or a module of them, and no helper.
};

class Outline {
 public:
  explicit Outline(std::string_view source) : source_(source), syntax_("rust", source) {
    scope_ends_[""] = source_.size();
    Read(syntax_.root(), "", 0);
  }

  bool parsed() const { return static_cast<bool>(syntax_.root()); }
  const std::vector<Item>& items() const { return items_; }
  std::string_view Text(Span span) const {
    return source_.substr(span.start, span.end - span.start);
  }

  const Item* Find(const std::string& key) const {
    const auto found = index_.find(key);
    return found != index_.end() ? &items_[found->second] : nullptr;
  }

  std::optional<size_t> EndOf(const std::string& scope) const {
    const auto found = scope_ends_.find(scope);
    return found != scope_ends_.end() ? std::optional(found->second) : std::nullopt;
  }

  std::string Docs(const Item& item) const {
    std::string text;
    for (const Span span : item.docs) text.append(Trim(Text(span))).append("\n");
    return text;
  }

  std::string Examples(const Item& item) const {
    static const LazyRE2 kMarker = {R"((?m)^[ \t]*(//[/!]|/\*[*!]|\* ) ?)"};
    return ExamplesIn(ReplaceMatches(Docs(item), *kMarker, ""));
  }

 private:
  static std::string NameOf(Node node) {
    if (const Node name = node.Child("name")) return std::string(name.text());
    if (node.Is("impl_item")) {
      return Squeezed(
          fmt::format("{} for {}", node.Child("trait").text(), node.Child("type").text()));
    }
    const Node call = node.Is("expression_statement") ? node.FirstNamedChild() : node;
    return Squeezed(call.Is("macro_invocation") ? call.Child("macro").text() : node.text());
  }

  void Read(Node list, const std::string& scope, int depth) {
    constexpr int kDeepest = 50;
    Item inner{.scope = scope, .key = scope + "/!"};
    Item item;
    bool started = false;
    for (Node node = list.FirstChild(); node; node = node.NextSibling()) {
      const std::string_view text = node.text();
      const Span span{node.start(), node.end()};
      if (node.is_error() && depth < kDeepest) {
        Read(node, scope, depth + 1);
        continue;
      }
      if (text.starts_with("//!") || text.starts_with("/*!")) inner.docs.push_back(span);
      const bool is_doc = node.is_comment() && (text.starts_with("///") || text.starts_with("/**"));
      if (!node.named() || node.Is("inner_attribute_item") || (node.is_comment() && !is_doc))
        continue;
      if (!std::exchange(started, true)) item = {.scope = scope, .span = span};
      if (is_doc) {
        item.docs.push_back(span);
      } else if (node.Is("attribute_item")) {
        item.exported |= Contains(text, "macro_export");
        item.runs_tests |= MarksTest(text);
        item.is_test |= item.runs_tests || RequiresTestCfg(text);
      } else if (!node.Is("visibility_modifier")) {
        started = false;
        const std::string key = Add(item, node);
        const Node body = node.Child("body");
        if (items_.back().is_test || !body || node.Is("function_item") || depth == kDeepest)
          continue;
        scope_ends_[key] = body.end() - 1;
        Read(body, key, depth + 1);
      }
    }
    if (inner.docs.empty()) return;
    index_[inner.key] = items_.size();
    items_.push_back(std::move(inner));
  }

  std::string Add(Item item, Node node) {
    const std::string name = NameOf(node);
    item.span.end = node.end();
    // A macro of this name would take the place of the standard one in the tests.
    item.is_test |= node.Is("macro_definition") &&
                    syntax::IsOneOf(name, "assert assert_eq assert_ne assert_matches");
    item.is_test |=
        node.Is("mod_item") && RequiresTestCfg(node.Child("body").FirstNamedChild().text());
    // Such as `proptest! { ... }`. A macro that also makes part of the product is left alone.
    item.is_test |= node.Is("macro_invocation expression_statement macro_definition") &&
                    Contains(node.text(), "#[test]") && !Contains(node.text(), "pub ") &&
                    !item.exported;
    item.runs_tests |= item.is_test && node.Is("mod_item");
    const std::string key = fmt::format("{}/{} {}", item.scope, node.kind(), name);
    item.key = fmt::format("{}#{}", key, uses_[key]++);
    index_[item.key] = items_.size();
    return items_.emplace_back(std::move(item)).key;
  }

  std::string_view source_;
  ParsedSource syntax_;
  std::vector<Item> items_;
  std::map<std::string, size_t> index_;
  std::map<std::string, size_t> scope_ends_;
  std::map<std::string, int> uses_;
};

struct Edit {
  Span span;
  std::string text;
};

// Of edits that overlap, the first counts. Lines that follow stay where they are if they can.
std::string Apply(std::string_view source, std::vector<Edit> edits) {
  std::multimap<std::pair<size_t, size_t>, Edit*> in_order;
  for (Edit& edit : edits) in_order.emplace(std::pair(edit.span.start, edit.span.end), &edit);
  std::string result;
  size_t done = 0;
  for (const auto& [place, edit] : in_order) {
    const auto [start, end] = place;
    if (start < done) continue;
    const auto lost = std::ranges::count(source.substr(start, end - start), '\n') -
                      std::ranges::count(edit->text, '\n');
    result.append(source.substr(done, start - done)).append(edit->text);
    result.append(static_cast<size_t>(std::max<ptrdiff_t>(lost, 0)), '\n');
    done = end;
  }
  return result.append(source.substr(done));
}

void RestoreTests(const Outline& before, const Outline& after, std::vector<Edit>& edits) {
  std::set<const Item*> matched;
  for (const Item& old : before.items()) {
    if (!old.is_test) continue;
    const Item* now = after.Find(old.key);
    const std::string text(before.Text(old.span));
    if (now == nullptr) {
      if (const std::optional<size_t> end = after.EndOf(old.scope)) {
        edits.push_back({{*end, *end}, fmt::format("\n{}\n", text)});
      }
    } else if (now->is_test || old.runs_tests) {  // Or else a helper has joined the product.
      matched.insert(now);
      if (after.Text(now->span) != text) edits.push_back({now->span, text});
    }
  }
  for (const Item& now : after.items()) {
    if (!now.is_test || matched.contains(&now)) continue;
    // What was part of the product, and now serves only tests, is still needed by the base's.
    const Item* old = before.Find(now.key);
    if (old == nullptr || now.runs_tests) edits.push_back({now.span, ""});
  }
}

// The examples of an item go where the item goes.
void RestoreExamples(const Outline& before, const Outline& after, std::vector<Edit>& edits) {
  for (const Item& now : after.items()) {
    const Item* old = before.Find(now.key);
    if (now.is_test || old == nullptr || before.Examples(*old) == after.Examples(now)) continue;
    const size_t start = now.docs.empty() ? now.span.start : now.docs[0].start;
    const size_t end = now.docs.empty() ? start : now.docs.back().end;
    // Attributes may stand between its lines.
    std::string text = before.Docs(*old);
    for (size_t i = 1; i < now.docs.size(); ++i) {
      text += Trim(after.Text({now.docs[i - 1].end, now.docs[i].start}));
      if (!text.ends_with('\n')) text += '\n';
    }
    if (old->docs.empty()) {
      // A lint may demand documentation.
      text = fmt::format("//{} .\n{}", now.key.ends_with("/!") ? '!' : '/', text);
    }
    edits.push_back({{start, end}, std::move(text)});
  }
  const Item* of_file = before.Find("/!");
  if (of_file != nullptr && after.Find("/!") == nullptr && !before.Examples(*of_file).empty()) {
    edits.push_back({{0, 0}, before.Docs(*of_file)});
  }
}

}  // namespace

std::optional<std::string> WithTestsOf(std::string_view before, std::string_view after) {
  const auto may_have_tests = [](std::string_view source) {
    static const LazyRE2 kSign = {"test|bench|quickcheck|```|~~~|assert"};
    return RE2::PartialMatch(source, *kSign);
  };
  if (!may_have_tests(before) && !may_have_tests(after)) return std::string(after);
  const Outline old_outline(before);
  const Outline new_outline(after);
  if (!old_outline.parsed() || !new_outline.parsed()) return std::nullopt;
  std::vector<Edit> edits;
  RestoreTests(old_outline, new_outline, edits);
  RestoreExamples(old_outline, new_outline, edits);
  return Apply(after, std::move(edits));
}

std::string ExamplesIn(std::string_view markdown) {
  std::string examples;
  bool inside = false;
  for (std::string_view line : Lines(markdown)) {
    line = Trim(line);
    const bool is_fence = line.starts_with("```") || line.starts_with("~~~");
    if (inside || is_fence) examples.append(line).append("\n");
    inside ^= is_fence;
  }
  return examples;
}

}  // namespace patchvet::rust
