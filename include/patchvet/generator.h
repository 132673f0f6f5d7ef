// What writes patches: a model, a program, or your own code.
#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "patchvet/v1/generator.pb.h"

namespace patchvet {

class Generator {
 public:
  virtual ~Generator() = default;

  // Called from several threads at once. Only the reply's `text` has to be set. OutOfRange says
  // that the prompt is too long, and a shorter one follows. Any other error ends the candidate.
  virtual absl::StatusOr<v1::Reply> Generate(const v1::GeneratorRequest& request,
                                             const std::stop_token& stop) = 0;
};

// Reads the key from the environment. InvalidArgument for bad settings.
absl::StatusOr<std::shared_ptr<Generator>> MakeModelGenerator(const v1::ModelSettings& model);

// Runs `command` by the shell, outside the sandbox and with the host's environment. It gets the
// request as JSON on standard input, and prints the reply.
std::shared_ptr<Generator> MakeCommandGenerator(std::string command);

// Candidates take turns among `generators`. Where one fails or refuses, the next is asked.
std::shared_ptr<Generator> MakeRotation(std::vector<std::shared_ptr<Generator>> generators);

}  // namespace patchvet
