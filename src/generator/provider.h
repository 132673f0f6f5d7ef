// One HTTP API for models. A new one is one file and one row in model_generator.cc.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "http/client.h"
#include "patchvet/v1/generator.pb.h"

namespace patchvet {

struct Provider {
  std::string_view name;
  std::string_view own_url;
  const char* url_variable;
  const char* key_variable;
  // `model.base_url` is set, and ends in no slash. `key` may be empty.
  http::Request (*ask)(const v1::ModelSettings& model, const std::string& key,
                       const v1::GeneratorRequest& request);
  // Empty if `body` is not an answer of this API.
  std::optional<v1::Reply> (*read)(const nlohmann::json& body);
};

const Provider& OpenAiProvider();
const Provider& AnthropicProvider();

// What stands at a JSON pointer, or `otherwise` if that is nothing or of another type.
template <typename T>
T ValueAt(const nlohmann::json& json, const char* pointer, T otherwise = {}) {
  try {
    return json.at(nlohmann::json::json_pointer(pointer)).get<T>();
  } catch (const nlohmann::json::exception&) {
    return otherwise;
  }
}

// The text of a content that is a string or a list of blocks, without those of reasoning.
inline std::string TextOf(const nlohmann::json& content) {
  if (content.is_string()) return content.get<std::string>();
  std::string text;
  for (const nlohmann::json& block : content) {
    if (ValueAt<std::string>(block, "/type") == "text")
      text += ValueAt<std::string>(block, "/text");
  }
  return text;
}

}  // namespace patchvet
