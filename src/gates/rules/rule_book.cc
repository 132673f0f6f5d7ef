#include "gates/rules/rule_book.h"

#include <algorithm>
#include <set>

#include "base/embedded_files.h"
#include "base/settings.h"
#include "base/text.h"
#include "gates/severities.h"

namespace patchvet {
namespace {

constexpr size_t kKeptQueries = 256;

struct QueryFile {
  std::string_view folder;  // A language.
  std::string_view rule;
  std::string_view text;
};

std::vector<QueryFile> QueryFiles() {
  std::vector<QueryFile> files;
  for (const auto& [path, text] : EmbeddedFolder("ecosystems")) {
    // ECOSYSTEM/rules/LANGUAGE/RULE.scm
    const std::vector<std::string_view> parts = Split(path, '/');
    if (parts.size() != 4 || parts[1] != "rules") continue;
    files.push_back({parts[2], parts[3].substr(0, parts[3].rfind('.')), text});
  }
  return files;
}

// A query file's message is the comment that it starts with.
std::string OpeningComment(std::string_view text) {
  std::vector<std::string_view> lines = Lines(text.substr(0, text.find("\n\n")));
  for (std::string_view& line : lines) line = Trim(line.substr(1));
  return Join(lines, " ");
}

}  // namespace

const Rule& RuleGroup::RuleOf(const syntax::Query::Match& match) const {
  return std::prev(rules.upper_bound(match.pattern->offset))->second;
}

std::vector<std::string> BuiltInRuleNames() {
  std::set<std::string_view> names;
  for (const QueryFile& file : QueryFiles()) names.insert(file.rule);
  return {names.begin(), names.end()};
}

absl::StatusOr<RuleGroup> RuleBook::BuiltIn(const syntax::Language& language) {
  RuleGroup group{.language = &language};
  std::string text;
  for (const QueryFile& file : QueryFiles()) {
    if (file.folder != language.name && file.folder != language.extends) continue;
    group.rules[static_cast<uint32_t>(text.size())] = {std::string(file.rule),
                                                       OpeningComment(file.text)};
    text += file.text;
  }
  auto query = Compile(language, text);
  if (!query.ok()) {
    return Unavailable("cannot load the rules for {}: {}", language.title, Message(query.status()));
  }
  group.query = *std::move(query);
  return group;
}

absl::StatusOr<std::vector<RuleGroup>> RuleBook::FromSettings(const v1::Settings& settings) {
  std::vector<RuleGroup> groups;
  if (settings.rules().empty()) return groups;
  std::vector<std::string> names = BuiltInRuleNames();
  for (const v1::RuleSettings& rule : settings.rules()) {
    if (rule.name().empty()) return InvalidArgument("{}: a rule has no `name`", kSettingsFileName);
    const absl::Status status = std::ranges::count(names, rule.name()) > 0
                                    ? InvalidArgument("another rule has this name")
                                    : AddGroups(rule, groups);
    if (absl::IsInvalidArgument(status)) {
      return InvalidArgument("{}: rule `{}`: {}", kSettingsFileName, rule.name(), Message(status));
    }
    RETURN_IF_ERROR(status);
    names.push_back(rule.name());
  }
  return groups;
}

absl::Status RuleBook::AddGroups(const v1::RuleSettings& settings, std::vector<RuleGroup>& groups) {
  const auto severity = ParseSeverity(settings.severity().empty() ? "review" : settings.severity());
  if (!severity) return InvalidArgument("`severity` must be off, note, warning, review or error");
  if (Trim(settings.query()).empty()) return InvalidArgument("it has no `query`");
  const std::string known =
      Join(syntax::Languages() | std::views::transform(&syntax::Language::name), ", ");
  if (settings.languages().empty()) return InvalidArgument("list its `languages`, from {}", known);
  const std::string message =
      settings.message().empty() ? "This project does not allow this code." : settings.message();

  for (const std::string& name :
       std::set(settings.languages().begin(), settings.languages().end())) {
    const syntax::Language* language = syntax::FindLanguage(AsciiLower(name));
    if (language == nullptr) {
      return InvalidArgument("unknown language `{}`; known: {}", name, known);
    }
    auto query = Compile(*language, settings.query());
    if (absl::IsInvalidArgument(query.status()) || absl::IsAborted(query.status())) {
      return InvalidArgument("bad query for {}: {}", language->name, Message(query.status()));
    }
    RETURN_IF_ERROR(query.status());
    if ((*query)->capture_names().empty()) {
      return InvalidArgument("its query must capture the code to report, as `@match`");
    }
    if (*severity == v1::Severity::UNSPECIFIED) continue;
    groups.push_back({language, *query, {{0, {settings.name(), message, *severity, &settings}}}});
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const syntax::Query>> RuleBook::Compile(
    const syntax::Language& language, const std::string& text) {
  const std::lock_guard lock(mutex_);
  if (const auto known = queries_.find({language.name, text}); known != queries_.end()) {
    return known->second;
  }
  ASSIGN_OR_RETURN(syntax::Query query, syntax::Query::Compile(parser_, language, text));
  if (queries_.size() >= kKeptQueries) queries_.clear();
  return queries_[{language.name, text}] = std::make_shared<const syntax::Query>(std::move(query));
}

}  // namespace patchvet
