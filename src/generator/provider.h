#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include "base/document.h"
#include "patchvet/v1/generator.pb.h"

namespace patchvet {

struct ModelCall {
  std::string url;
  std::vector<std::string> headers;
  nlohmann::json body;
};

// One HTTP API for models. A new one is one file and one row in model_generator.cc.
struct Provider {
  std::string_view name;
  std::string_view own_url;
  const char* url_variable;
  const char* key_variable;
  // For a streamed reply. `model.base_url` is set. `key` may be empty.
  ModelCall (*ask)(const v1::ModelSettings& model, const std::string& key,
                   const v1::GeneratorRequest& request);
  // Of a server that answers all at once. Empty if `body` is not an answer of this API.
  std::optional<v1::Reply> (*read)(const Document& body);
  // One event of a stream. The reply is whole once it has an ending.
  void (*add_event)(const Document& event, v1::Reply& reply);
};

const Provider& OpenAiProvider();
const Provider& OpenAiResponsesProvider();
const Provider& AnthropicProvider();

bool IsAzure(std::string_view url);

// A base URL in two parts, so that an API's path can go between them.
struct BaseUrl {
  explicit BaseUrl(std::string_view url)
      : start(url.substr(0, url.find('?'))), query(url.substr(start.size())) {
    while (start.ends_with('/')) start.pop_back();
  }

  std::string start;
  std::string query;  // With its "?".
};

// The text of a content that is a string or a list of blocks, without those of reasoning.
inline std::string TextOf(const Document& content) {
  std::string text = content.text;
  for (const Document& block : content.items) {
    if (block["type"].text == "text") text += block["text"].text;
  }
  return text;
}

}  // namespace patchvet
