// A generator by itself: asks a model, with retries, and prints its reply.
//
//   generate http://localhost:8080/v1 MODEL 'Write a haiku.'
#include <patchvet/generator.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "Usage: generate BASE_URL MODEL PROMPT\n";
    return 2;
  }
  patchvet::v1::ModelSettings model;
  model.set_base_url(argv[1]);
  model.set_name(argv[2]);
  patchvet::v1::GeneratorRequest request;
  patchvet::v1::ChatMessage& message = *request.add_messages();
  message.set_role("user");
  message.set_content(argv[3]);

  const auto generator = patchvet::MakeModelGenerator(model);
  const auto reply = generator.ok() ? (*generator)->Generate(request, {}) : generator.status();
  if (!reply.ok()) {
    std::cerr << reply.status() << "\n";
    return 1;
  }
  std::cout << reply->text() << "\n";
}
