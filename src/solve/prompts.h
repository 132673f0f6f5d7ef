#pragma once

#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "generator/tokens.h"
#include "patchvet/files.h"
#include "patchvet/v1/generator.pb.h"
#include "solve/conventions.h"
#include "solve/plan.h"
#include "solve/ranking.h"

namespace patchvet::solve {

struct PromptInput {
  const Plan& plan;
  std::vector<std::string> required;
  std::string how_they_fail;  // The feedback for the required tests, on the base.
  const FileTree& tree;       // Without any hidden test.
  std::string project;
};

// Builds the messages for one task. Safe to use from several threads.
class Prompts {
 public:
  using Messages = std::vector<v1::ChatMessage>;

  Prompts(PromptInput input, const std::stop_token& stop);

  // `format` names a template, without "format-". `budget` is in bytes.
  Messages AskForEdit(std::string_view format, size_t budget, const ChangeSet& frozen_tests) const;
  Messages AskForTests(std::string_view format, size_t budget) const;

  // What the lines `LOOK UP: ...` of a reply ask to see. Empty if it has none.
  std::string LookUp(const std::string& reply, size_t budget, const std::stop_token& stop) const;

  // The present content of `paths`, or of the best file if none of them exists.
  std::string Show(const std::vector<std::string>& paths, size_t budget) const;

  std::string Format(std::string_view format) const;

  bool project_is_empty() const { return ranking_.files.empty(); }

 private:
  const RankedFile* BestSource() const;
  v1::ChatMessage System(std::string_view format) const;
  std::string Listing(std::string_view path, std::string_view text) const;
  std::string Files(size_t budget) const;
  std::string Examples(std::string_view shown, size_t budget) const;

  PromptInput input_;
  const Templates& templates_ = input_.plan.templates;
  Ranking ranking_;
  Conventions conventions_;
};

v1::ChatMessage Say(const char* role, std::string_view content);

}  // namespace patchvet::solve
