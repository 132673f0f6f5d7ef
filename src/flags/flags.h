// Declares commands and their flags. It keeps CLI11, which is slow to compile, in one file.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include <google/protobuf/message.h>

#include "base/status.h"

namespace CLI {
class App;
}

namespace patchvet::flags {

inline constexpr int kExitBadCall = 2;
inline constexpr int kAnyNumber = -1;

// What a command does once its flags are read. It gives the exit code.
using Action = std::function<absl::StatusOr<int>()>;

// A flag that sets a field of a message, whose type says what kind of flag it is.
struct Flag {
  std::string_view usage;  // The names, and then that of a text's value: "-o,--out FILE".
  const char* help;
  uint32_t least = 1;  // Of a count.
  uint32_t most = UINT32_MAX;
  std::string_view field;  // Default: the first long name, with "_" for "-", or its plural.

  // Throws if `type` has no such field.
  const google::protobuf::FieldDescriptor& FieldIn(const google::protobuf::Descriptor& type) const;
};

class Program;

// A handle on one command. What the flags write to must live until the action has run.
class Command {
 public:
  Command Add(const char* name, const char* help) const;
  void Footer(const char* text) const;
  void Does(Action action) const;

  // A command whose words, from its name on, go unread to `take`.
  void AddForwarded(const char* name, const char* help,
                    std::function<absl::StatusOr<int>(std::vector<std::string>)> take) const;

  // Of flags that are given twice, the last counts. Those of lists and maps repeat.
  void Fields(google::protobuf::Message& message, const std::vector<Flag>& flags) const;

  // For what is no field.
  void Text(const char* flag, const char* type, std::string* out, const char* help) const;
  void Choice(const char* flag, const char* type, std::string* out,
              const std::vector<std::string>& choices, const char* help) const;
  void Switch(const char* flag, const std::function<void()>& set, const char* help) const;
  // It repeats, with one value for each use, so that it cannot swallow an operand.
  void Each(const char* flag, const char* type, const std::function<void(const std::string&)>& take,
            const char* help) const;

  void Exclusive(const char* flag, const char* other) const;

  void Operand(const char* name, std::string* out, const char* help, bool required = true) const;
  // These also get what follows `--`.
  void Operands(const char* name, std::vector<std::string>* out, int least, int most,
                const char* help) const;

 private:
  friend class Program;
  Command(Program& program, CLI::App& app) : program_(&program), app_(&app) {}

  void AddField(google::protobuf::Message& message, const Flag& flag) const;

  Program* program_;
  CLI::App* app_;
};

class Program {
 public:
  // All of `main`, for the commands that `define` adds. An error goes to `complain`.
  static int Main(int argc, char** argv, const char* description,
                  const std::function<void(Program&)>& define, void (*complain)(std::string_view));

  Command root() { return {*this, *app_}; }

  bool HasCommand(const std::string& name) const;

 private:
  friend class Command;
  explicit Program(CLI::App& app) : app_(&app) {}

  absl::StatusOr<int> Run(int argc, char** argv);

  CLI::App* app_;
  std::map<const CLI::App*, Action> actions_;
  std::map<const CLI::App*, std::vector<std::string>*> operands_;
  std::map<std::string, std::function<absl::StatusOr<int>(std::vector<std::string>)>> forwarded_;
};

}  // namespace patchvet::flags
