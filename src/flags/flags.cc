#include "flags/flags.h"

#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include "base/credentials.h"
#include "patchvet/version.h"

namespace patchvet::flags {
namespace {

using google::protobuf::FieldDescriptor;

constexpr CLI::MultiOptionPolicy kLastCounts = CLI::MultiOptionPolicy::TakeLast;

}  // namespace

const FieldDescriptor& Flag::FieldIn(const google::protobuf::Descriptor& type) const {
  std::string name(field.empty() ? usage.substr(usage.find("--") + 2) : field);
  name = name.substr(0, name.find_first_of(", "));
  std::ranges::replace(name, '-', '_');
  for (const char* ending : {"", "s"}) {
    if (const FieldDescriptor* found = type.FindFieldByName(name + ending)) return *found;
  }
  throw std::logic_error("there is no field for " + std::string(usage));
}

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

void Command::Each(const char* flag, const char* type,
                   const std::function<void(const std::string&)>& take, const char* help) const {
  const auto take_all = [take](const std::vector<std::string>& values) {
    for (const std::string& value : values) take(value);
  };
  app_->add_option_function<std::vector<std::string>>(flag, take_all, help)
      ->type_name(type)
      ->allow_extra_args(false);
}

void Command::AddField(google::protobuf::Message& message, const Flag& flag) const {
  const FieldDescriptor* field = &flag.FieldIn(*message.GetDescriptor());
  const std::string names(flag.usage.substr(0, flag.usage.find(' ')));
  const std::string type(flag.usage.substr(flag.usage.find(' ') + 1));
  const auto* reflection = message.GetReflection();
  auto* out = &message;
  if (field->is_repeated()) {
    const auto add = [=](const std::string& text) {
      if (!field->is_map()) return reflection->AddString(out, field, text);
      const size_t equals = text.find('=');
      if (equals == std::string::npos) throw CLI::ValidationError(names, "write " + type);
      auto* entry = reflection->AddMessage(out, field);
      const auto* parts = field->message_type();
      entry->GetReflection()->SetString(entry, parts->map_key(), text.substr(0, equals));
      entry->GetReflection()->SetString(entry, parts->map_value(), text.substr(equals + 1));
    };
    return Each(names.c_str(), type.c_str(), add, flag.help);
  }
  if (field->type() == FieldDescriptor::TYPE_BOOL)
    return Switch(names.c_str(), [=] { reflection->SetBool(out, field, true); }, flag.help);
  const auto option = [&]<typename Value>(const std::string& shown,
                                          const std::function<void(const Value&)>& set) {
    return app_->add_option_function(names, set, flag.help)
        ->type_name(shown)
        ->multi_option_policy(kLastCounts);
  };
  if (field->type() == FieldDescriptor::TYPE_UINT32) {
    option("N", std::function([=](const uint32_t& n) { reflection->SetUInt32(out, field, n); }))
        ->check(CLI::Range(flag.least, flag.most).description(""));
  } else if (field->type() == FieldDescriptor::TYPE_DOUBLE) {
    option("AMOUNT", std::function([=](const double& x) { reflection->SetDouble(out, field, x); }))
        ->check(CLI::PositiveNumber.description(""));
  } else {
    option(type,
           std::function([=](const std::string& s) { reflection->SetString(out, field, s); }));
  }
}

void Command::Fields(google::protobuf::Message& message, const std::vector<Flag>& flags) const {
  for (const Flag& flag : flags) AddField(message, flag);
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

int Program::Main(int argc, char** argv, const char* description,
                  const std::function<void(Program&)>& define, void (*complain)(std::string_view)) {
  // Or a descriptor of our own would be taken for a closed standard stream.
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd) return kExitBadCall;
  }
  try {
    HideCredentials(argc, argv);
    CLI::App app(description, "patchvet");
    app.set_version_flag("--version", "patchvet " + std::string(Version()));
    Program program(app);
    define(program);
    const absl::StatusOr<int> exit_code = program.Run(argc, argv);
    if (exit_code.ok()) return *exit_code;
    complain(Message(exit_code.status()));
  } catch (const std::exception& error) {
    complain(error.what());
  }
  return kExitBadCall;
}

bool Program::HasCommand(const std::string& name) const {
  return !app_->get_subcommands([&](CLI::App* one) { return one->get_name() == name; }).empty();
}

absl::StatusOr<int> Program::Run(int argc, char** argv) {
  char** const end = argv + argc;
  if (const auto other = argc > 1 ? forwarded_.find(argv[1]) : forwarded_.end();
      other != forwarded_.end()) {
    return other->second({argv + 1, end});
  }
  // What follows `--` goes around the parser, which would read "[a,b]" as a list.
  char** const dashes = std::find_if(argv, end, [](std::string_view word) { return word == "--"; });
  try {
    app_->parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app_->exit(error);
    return InvalidArgument("{}\nRun with --help for more information.", error.what());
  }
  const CLI::App* chosen = app_;
  while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
  const bool has_more = end - dashes > 1;
  if (!actions_.contains(chosen) || (has_more && !operands_.contains(chosen))) {
    std::cerr << chosen->help();
    return kExitBadCall;
  }
  if (has_more) operands_[chosen]->insert(operands_[chosen]->end(), dashes + 1, end);
  return actions_[chosen]();
}

}  // namespace patchvet::flags
