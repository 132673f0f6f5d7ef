#include "syntax/names.h"

#include <algorithm>

#include "syntax/imports.h"

namespace patchvet::syntax {
namespace {

// These bound the work and the stack that one question can take.
constexpr int kSteps = 100;
constexpr size_t kMostCandidates = 64;

std::vector<std::string> WithSuffix(std::vector<std::string> names, std::string_view suffix) {
  for (std::string& name : names) name += suffix;
  return names;
}

bool Includes(const std::vector<std::string>& names, std::string_view wanted) {
  return std::ranges::any_of(names, [&](const std::string& name) { return IsOneOf(name, wanted); });
}

}  // namespace

Names::Names(const Tree& tree, const Bindings& bindings) : bindings_(bindings) {
  for (const Import& import : FindImports(tree)) {
    for (const auto& [local, target] : import.names) {
      const auto [first, last] = imported_.equal_range(local);
      const auto is_same = [&](const auto& known) { return known.second == target; };
      if (imported_.count(local) < kMostCandidates && std::none_of(first, last, is_same)) {
        imported_.emplace(local, target);
      }
    }
  }
}

const std::vector<std::string>& Names::Of(Node expression) {
  const auto [known, is_new] = expressions_.try_emplace(expression.index());
  steps_left_ = kSteps;
  if (is_new) known->second = Resolve(expression);
  return known->second;
}

const std::vector<std::string>& Names::OfCallee(Node call) {
  const auto [known, is_new] = callees_.try_emplace(call.index());
  steps_left_ = kSteps;
  if (is_new && IsCall(call)) known->second = ResolveMember(Callee(call));
  return known->second;
}

Names::Candidates Names::Resolve(Node node) {
  if (--steps_left_ < 0) return {"?"};
  if (const Member member = AsMember(node); member.name) {
    return member.name == node ? ResolveName(node) : ResolveMember(member);
  }
  if (IsCall(node)) return ResolveCall(node);
  if (node.Is(&Kinds::wrappers)) return Resolve(Unwrapped(node));
  if (node.Is(&Kinds::sequences)) return Resolve(node.LastNamedChild());
  const std::string key(node.Is(&Kinds::subscripts) ? PlainString(node.LastNamedChild()) : "");
  return key.empty() ? Candidates{"?"} : WithSuffix(Resolve(node.FirstNamedChild()), "." + key);
}

Names::Candidates Names::ResolveName(Node name) {
  Candidates names;
  const auto [first, last] = imported_.equal_range(name.text());
  const std::vector<Binding> bindings = bindings_.Reaching(name);
  const bool is_parameter = !bindings.empty() && bindings[0].site.parent().field() == "parameters";
  for (auto import = first; import != last && !is_parameter; ++import) {
    names.push_back(import->second);
  }
  for (const Binding& binding : bindings) {
    if (binding.kind == Binding::kAppended || names.size() >= kMostCandidates) continue;
    if (binding.kind == Binding::kWhole) {
      std::ranges::move(Resolve(binding.value), std::back_inserter(names));
    } else if (binding.site.Child("name").Is(&Kinds::object_patterns)) {
      std::ranges::move(WithSuffix(Resolve(binding.value), "." + std::string(name.text())),
                        std::back_inserter(names));
    } else {
      names.emplace_back("?");
    }
  }
  if (!names.empty()) return names;
  names.emplace_back(name.text());
  const auto [first_wildcard, last_wildcard] = imported_.equal_range("*");
  for (auto import = first_wildcard; import != last_wildcard; ++import) {
    names.push_back(fmt::format("{}{}{}", import->second, name.language().separator, name.text()));
  }
  return names;
}

Names::Candidates Names::ResolveMember(Member member) {
  if (!member.owner) return Resolve(member.name);
  const bool is_path = member.owner.NextSibling().text() == "::";
  return WithSuffix(Resolve(member.owner),
                    (is_path ? "::" : ".") + std::string(member.name.text()));
}

Names::Candidates Names::ResolveCall(Node call) {
  Candidates callee = ResolveMember(Callee(call));
  if (Includes(callee, call.language().loaders)) {
    std::string_view module = PlainString(Argument(call, "0"));
    const std::string_view prefix = call.language().module_prefix;
    if (module.starts_with(prefix)) module.remove_prefix(prefix.size());
    if (!module.empty()) return {std::string(module)};
  }
  if (Includes(callee, "getattr")) {
    const std::string name(PlainString(Argument(call, "1")));
    if (!name.empty()) return WithSuffix(Resolve(Argument(call, "0")), "." + name);
  }
  if (Includes(callee, "util.promisify functools.partial")) return Resolve(Argument(call, "0"));
  return WithSuffix(std::move(callee), "()");
}

}  // namespace patchvet::syntax
