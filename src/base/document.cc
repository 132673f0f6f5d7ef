#include "base/document.h"

#include <algorithm>
#include <charconv>
#include <numeric>

#include <nlohmann/json.hpp>
#include <toml++/toml.h>

#include "base/text.h"

namespace patchvet {
namespace {

using Json = nlohmann::json;

constexpr size_t kDeepest = 100;

const Document& Missing() {
  static const Document kMissing;
  return kMissing;
}

class JsonReader final : public Json::json_sax_t {
 public:
  Document Take() && { return std::move(open_.front().items.front()); }

  bool null() override { return Add("", false); }
  bool boolean(bool value) override { return Add(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return Add(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return Add(std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override { return Add(text); }
  bool string(string_t& text) override { return Add(std::move(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool key(string_t& text) override {
    key_ = std::move(text);
    return true;
  }
  bool start_object(size_t /*size*/) override { return Open(); }
  bool start_array(size_t /*size*/) override { return Open(); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }
  bool parse_error(size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  bool Add(std::string text, bool present = true) {
    open_.back().items.push_back(
        {.key = std::exchange(key_, ""), .text = std::move(text), .present = present});
    return true;
  }
  bool Open() {
    open_.push_back({.key = std::exchange(key_, ""), .present = true});
    return open_.size() <= kDeepest;
  }
  bool Close() {
    open_[open_.size() - 2].items.push_back(std::move(open_.back()));
    open_.pop_back();
    return true;
  }

  std::vector<Document> open_{1};
  std::string key_;
};

bool ReadToml(const toml::node& node, size_t depth, Document& out) {
  out.present = true;
  out.line = node.source().begin.line;
  if (depth > kDeepest) return false;
  if (const auto* table = node.as_table()) {
    for (const auto& [key, value] : *table) {
      out.items.push_back({.key = std::string(key.str())});
      if (!ReadToml(value, depth + 1, out.items.back())) return false;
    }
  } else if (const auto* list = node.as_array()) {
    for (const toml::node& value : *list) {
      if (!ReadToml(value, depth + 1, out.items.emplace_back())) return false;
    }
  } else if (node.is_boolean()) {
    out.text = node.value_or(false) ? "true" : "false";
  } else if (node.is_integer()) {
    out.text = std::to_string(node.value_or(int64_t{0}));
  } else {
    out.text = node.value_or(std::string());
  }
  return true;
}

}  // namespace

// toml++ bounds the nesting of brackets but recurses freely for the parts of dotted keys. The
// keys on the way to one value stand on a bounded number of lines, whose dots bound the depth.
bool IsShallowToml(std::string_view text) {
  constexpr size_t kLinesOnTheWay = TOML_MAX_NESTED_VALUES / 2 + 2;
  constexpr size_t kMostDots = 3000;
  std::vector<size_t> dots;
  for (const std::string_view line : Lines(text)) dots.push_back(std::ranges::count(line, '.'));
  std::ranges::sort(dots, std::greater<>());
  dots.resize(kLinesOnTheWay);
  return std::reduce(dots.begin(), dots.end()) <= kMostDots;
}

const Document& Document::operator[](std::string_view name) const {
  // Of two equal keys, JSON readers take the last.
  const auto found = std::ranges::find(items.rbegin(), items.rend(), name, &Document::key);
  return found != items.rend() ? *found : Missing();
}

const Document& Document::At(size_t index) const {
  return index < items.size() ? items[index] : Missing();
}

uint32_t Document::Number() const {
  uint32_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::optional<Document> ParseJson(std::string_view bytes) {
  JsonReader reader;
  if (!Json::sax_parse(ToValidUtf8(DecodeSavedText(bytes)), &reader)) return std::nullopt;
  return std::move(reader).Take();
}

std::optional<Document> ParseToml(std::string_view bytes) {
  const std::string text = ToValidUtf8(DecodeSavedText(bytes));
  if (!IsShallowToml(text)) return std::nullopt;
  try {
    Document document;
    if (!ReadToml(toml::parse(text), 0, document)) return std::nullopt;
    return document;
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
}

}  // namespace patchvet
