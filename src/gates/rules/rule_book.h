#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"
#include "patchvet/v1/settings.pb.h"
#include "patchvet/v1/verdict.pb.h"
#include "syntax/query.h"

namespace patchvet {

struct Rule {
  std::string name;
  std::string message;
  v1::Severity::Value severity = v1::Severity::REVIEW;
  const v1::RuleSettings* settings = nullptr;  // Null for a built-in rule.
};

// Rules of one language, compiled as one query: a query's cost hardly grows with its patterns.
struct RuleGroup {
  const syntax::Language* language = nullptr;
  std::shared_ptr<const syntax::Query> query;
  std::map<uint32_t, Rule> rules;  // By the offset of their text in the query.

  const Rule& RuleOf(const syntax::Query::Match& match) const;
};

std::vector<std::string> BuiltInRuleNames();

// Compiles rules when first needed, and keeps them. Safe to use from several threads.
class RuleBook {
 public:
  explicit RuleBook(syntax::Parser& parser) : parser_(parser) {}

  absl::StatusOr<RuleGroup> BuiltIn(const syntax::Language& language);

  // They point into `settings`. InvalidArgument names the rule that is wrong.
  absl::StatusOr<std::vector<RuleGroup>> FromSettings(const v1::Settings& settings);

 private:
  absl::StatusOr<std::shared_ptr<const syntax::Query>> Compile(const syntax::Language& language,
                                                               const std::string& text);
  absl::Status AddGroups(const v1::RuleSettings& settings, std::vector<RuleGroup>& groups);

  syntax::Parser& parser_;
  std::mutex mutex_;
  std::map<std::pair<std::string_view, std::string>, std::shared_ptr<const syntax::Query>> queries_;
};

}  // namespace patchvet
