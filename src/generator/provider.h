// One HTTP API for models. A new one is one file and one row in model_generator.cc.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/document.h"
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
  std::optional<v1::Reply> (*read)(const Document& body);
};

const Provider& OpenAiProvider();
const Provider& AnthropicProvider();

// The text of a content that is a string or a list of blocks, without those of reasoning.
inline std::string TextOf(const Document& content) {
  std::string text = content.text;
  for (const Document& block : content.items) {
    if (block["type"].text == "text") text += block["text"].text;
  }
  return text;
}

}  // namespace patchvet
