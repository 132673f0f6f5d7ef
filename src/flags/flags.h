// Declares commands and their flags. It keeps CLI11, which is slow to compile, in one file.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include <google/protobuf/map.h>
#include <google/protobuf/repeated_field.h>

#include "base/status.h"

namespace CLI {
class App;
}

namespace patchvet::flags {

inline constexpr int kExitBadCall = 2;
inline constexpr int kAnyNumber = -1;

// What a command does once its flags are read. It gives the exit code.
using Action = std::function<absl::StatusOr<int>()>;
using Strings = google::protobuf::RepeatedPtrField<std::string>;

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

  // Of flags that are given twice, the last counts.
  void Text(const char* flag, const char* type, std::string* out, const char* help) const;
  void Choice(const char* flag, const char* type, std::string* out,
              const std::vector<std::string>& choices, const char* help) const;
  void Switch(const char* flag, const std::function<void()>& set, const char* help) const;
  void Count(const char* flag, const std::function<void(uint32_t)>& set, const char* help,
             uint32_t least = 1, uint32_t most = UINT32_MAX) const;
  void Amount(const char* flag, const std::function<void(double)>& set, const char* help) const;

  // These repeat, with one value for each use, so that they cannot swallow an operand.
  void Each(const char* flag, const char* type, const std::function<void(const std::string&)>& take,
            const char* help) const;
  void List(const char* flag, const char* type, Strings* out, const char* help) const;
  void Table(const char* flag, const char* type,
             google::protobuf::Map<std::string, std::string>* out, const char* help) const;

  void Exclusive(const char* flag, const char* other) const;

  void Operand(const char* name, std::string* out, const char* help, bool required = true) const;
  // These also get what follows `--`.
  void Operands(const char* name, std::vector<std::string>* out, int least, int most,
                const char* help) const;

 private:
  friend class Program;
  Command(Program& program, CLI::App& app) : program_(&program), app_(&app) {}

  Program* program_;
  CLI::App* app_;
};

class Program {
 public:
  Program(const char* name, const char* description, const std::string& version);
  ~Program();

  Command root() { return {*this, *app_}; }

  bool HasCommand(const std::string& name) const;

  // The chosen command's action, or an exit code once help or an error has been printed.
  std::variant<Action, int> Parse(int argc, char** argv);

 private:
  friend class Command;

  std::unique_ptr<CLI::App> app_;
  std::map<const CLI::App*, Action> actions_;
  std::map<const CLI::App*, std::vector<std::string>*> operands_;
  std::map<std::string, std::function<absl::StatusOr<int>(std::vector<std::string>)>> forwarded_;
};

}  // namespace patchvet::flags
