#include "flags/flags.h"

#include <CLI/CLI.hpp>

namespace patchvet::flags {
namespace {

constexpr CLI::MultiOptionPolicy kLastCounts = CLI::MultiOptionPolicy::TakeLast;

}  // namespace

Command Command::Add(const char* name, const char* help) const {
  app_->require_subcommand(0, 1);
  return {*program_, *app_->add_subcommand(name, help)};
}

void Command::Footer(const char* text) const { app_->footer(text); }

void Command::Does(Action action) const { program_->actions_[app_] = std::move(action); }

void Command::AddForwarded(
    const char* name, const char* help,
    std::function<absl::StatusOr<int>(std::vector<std::string>)> take) const {
  Add(name, help);
  program_->forwarded_[name] = std::move(take);
}

void Command::Text(const char* flag, const char* type, std::string* out, const char* help) const {
  app_->add_option(flag, *out, help)->type_name(type)->multi_option_policy(kLastCounts);
}

void Command::Choice(const char* flag, const char* type, std::string* out,
                     const std::vector<std::string>& choices, const char* help) const {
  Text(flag, type, out, help);
  app_->get_option(flag)->transform(CLI::IsMember(choices, CLI::ignore_case).description(""));
}

void Command::Switch(const char* flag, const std::function<void()>& set, const char* help) const {
  app_->add_flag_callback(flag, set, help);
}

void Command::Count(const char* flag, const std::function<void(uint32_t)>& set, const char* help,
                    uint32_t least, uint32_t most) const {
  app_->add_option_function<uint32_t>(flag, set, help)
      ->type_name("N")
      ->check(CLI::Range(least, most).description(""))
      ->multi_option_policy(kLastCounts);
}

void Command::Amount(const char* flag, const std::function<void(double)>& set,
                     const char* help) const {
  app_->add_option_function<double>(flag, set, help)
      ->type_name("AMOUNT")
      ->check(CLI::PositiveNumber.description(""))
      ->multi_option_policy(kLastCounts);
}

void Command::Each(const char* flag, const char* type,
                   const std::function<void(const std::string&)>& take, const char* help) const {
  const auto take_all = [take](const std::vector<std::string>& values) {
    for (const std::string& value : values) take(value);
  };
  app_->add_option_function<std::vector<std::string>>(flag, take_all, help)
      ->type_name(type)
      ->allow_extra_args(false);
}

void Command::List(const char* flag, const char* type, Strings* out, const char* help) const {
  Each(flag, type, [out](const std::string& value) { *out->Add() = value; }, help);
}

void Command::Table(const char* flag, const char* type,
                    google::protobuf::Map<std::string, std::string>* out, const char* help) const {
  const auto take = [=](const std::string& entry) {
    const size_t equals = entry.find('=');
    if (equals == std::string::npos) throw CLI::ValidationError(flag, std::string("write ") + type);
    (*out)[entry.substr(0, equals)] = entry.substr(equals + 1);
  };
  Each(flag, type, take, help);
}

void Command::Exclusive(const char* flag, const char* other) const {
  app_->get_option(flag)->excludes(other);
}

void Command::Operand(const char* name, std::string* out, const char* help, bool required) const {
  app_->add_option(name, *out, help)->type_name("")->required(required);
}

void Command::Operands(const char* name, std::vector<std::string>* out, int least, int most,
                       const char* help) const {
  CLI::Option* option = app_->add_option(name, *out, help)->type_name("")->required(least > 0);
  if (most != kAnyNumber) option->expected(least, most);
  program_->operands_[app_] = out;
}

Program::Program(const char* name, const char* description, const std::string& version)
    : app_(std::make_unique<CLI::App>(description, name)) {
  app_->set_version_flag("--version", version);
}

Program::~Program() = default;

bool Program::HasCommand(const std::string& name) const {
  return !app_->get_subcommands([&](CLI::App* one) { return one->get_name() == name; }).empty();
}

std::variant<Action, int> Program::Parse(int argc, char** argv) {
  char** const end = argv + argc;
  if (const auto other = argc > 1 ? forwarded_.find(argv[1]) : forwarded_.end();
      other != forwarded_.end()) {
    return [take = other->second, words = std::vector<std::string>(argv + 1, end)] {
      return take(words);
    };
  }
  // What follows `--` goes around the parser, which would read "[a,b]" as a list.
  char** const dashes = std::find_if(argv, end, [](std::string_view word) { return word == "--"; });
  try {
    app_->parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::ParseError& error) {
    return app_->exit(error) == 0 ? 0 : kExitBadCall;
  }
  const CLI::App* chosen = app_.get();
  while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
  const bool has_more = end - dashes > 1;
  if (!actions_.contains(chosen) || (has_more && !operands_.contains(chosen))) {
    std::cerr << chosen->help();
    return kExitBadCall;
  }
  if (has_more) operands_[chosen]->insert(operands_[chosen]->end(), dashes + 1, end);
  return actions_[chosen];
}

}  // namespace patchvet::flags
