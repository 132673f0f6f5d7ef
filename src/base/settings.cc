#include "base/settings.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include <toml++/toml.h>

#include "base/document.h"
#include "base/text.h"

namespace patchvet {
namespace {

using google::protobuf::FieldDescriptor;
using ProtoMessage = google::protobuf::Message;

// Fills a message from a TOML table, by reflection.
class TableReader {
 public:
  explicit TableReader(std::string_view file_name) : file_name_(file_name) {}

  absl::Status ReadTable(const toml::node& node, const std::string& name, ProtoMessage& out) const {
    if (!node.is_table()) return WrongType(node, name, "a table");
    for (const auto& [key, value] : *node.as_table()) {
      const std::string full_name = fmt::format("{}{}{}", name, name.empty() ? "" : ".", key.str());
      std::string field_name = AsciiLower(key.str());
      std::ranges::replace(field_name, '-', '_');
      const FieldDescriptor* field = out.GetDescriptor()->FindFieldByName(field_name);
      if (field == nullptr) return UnknownKey(value, full_name, field_name, out);
      RETURN_IF_ERROR(ReadField(value, full_name, field, out));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status ReadField(const toml::node& node, const std::string& name,
                         const FieldDescriptor* field, ProtoMessage& out) const {
    if (field->is_map()) {
      if (!node.is_table()) return WrongType(node, name, "a table");
      for (const auto& [key, value] : *node.as_table()) {
        ProtoMessage& entry = *out.GetReflection()->AddMessage(&out, field);
        entry.GetReflection()->SetString(&entry, entry.GetDescriptor()->map_key(),
                                         std::string(key.str()));
        RETURN_IF_ERROR(ReadValue(value, fmt::format("{}.{}", name, key.str()),
                                  entry.GetDescriptor()->map_value(), entry));
      }
      return absl::OkStatus();
    }
    if (!field->is_repeated()) return ReadValue(node, name, field, out);
    if (!node.is_array()) return WrongType(node, name, "a list");
    for (const toml::node& item : *node.as_array()) {
      RETURN_IF_ERROR(ReadValue(item, name, field, out));
    }
    return absl::OkStatus();
  }

  absl::Status ReadValue(const toml::node& node, const std::string& name,
                         const FieldDescriptor* field, ProtoMessage& out) const {
    const auto& reflection = *out.GetReflection();
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return ReadTable(node, name,
                         field->is_repeated() ? *reflection.AddMessage(&out, field)
                                              : *reflection.MutableMessage(&out, field));
      case FieldDescriptor::CPPTYPE_STRING:
        if (!node.is_string()) return WrongType(node, name, "text in quotes");
        if (field->is_repeated()) {
          reflection.AddString(&out, field, node.as_string()->get());
        } else {
          reflection.SetString(&out, field, node.as_string()->get());
        }
        return absl::OkStatus();
      case FieldDescriptor::CPPTYPE_BOOL:
        if (!node.is_boolean()) return WrongType(node, name, "true or false");
        reflection.SetBool(&out, field, node.as_boolean()->get());
        return absl::OkStatus();
      case FieldDescriptor::CPPTYPE_UINT32: {
        const int least = field->has_presence() ? 0 : 1;  // Or 0 would read as "not set".
        const int64_t number = node.is_integer() ? node.as_integer()->get() : -1;
        if (number < least || number > UINT32_MAX)
          return WrongType(node, name, fmt::format("a number from {} up", least));
        reflection.SetUInt32(&out, field, static_cast<uint32_t>(number));
        return absl::OkStatus();
      }
      case FieldDescriptor::CPPTYPE_DOUBLE: {
        const double number = node.value<double>().value_or(-1);
        if (!std::isfinite(number) || number < 0)
          return WrongType(node, name, "a number from 0 up");
        reflection.SetDouble(&out, field, number);
        return absl::OkStatus();
      }
      default:
        return absl::InternalError(name + " has a type that settings cannot hold");
    }
  }

  absl::Status WrongType(const toml::node& node, std::string_view name,
                         std::string_view wanted) const {
    return InvalidArgument("{}:{}: `{}` must be {}", file_name_, node.source().begin.line, name,
                           wanted);
  }

  absl::Status UnknownKey(const toml::node& node, std::string_view name, std::string_view key,
                          const ProtoMessage& table) const {
    std::vector<std::string_view> known;
    known.reserve(table.GetDescriptor()->field_count());
    for (int i = 0; i < table.GetDescriptor()->field_count(); ++i) {
      known.emplace_back(table.GetDescriptor()->field(i)->name());
    }
    const std::string_view closest = ClosestWord(key, known);
    return InvalidArgument("{}:{}: unknown setting `{}`; {}", file_name_, node.source().begin.line,
                           name,
                           closest.empty() ? "known here: " + Join(known, ", ")
                                           : fmt::format("did you mean `{}`?", closest));
  }

  std::string_view file_name_;
};

// Classic Mac line ends, and the doubled "\r" that a second conversion to CRLF leaves.
std::string WithUnixLineEnds(std::string text) {
  if (Contains(text, "\n")) {
    std::erase(text, '\r');
  } else {
    std::ranges::replace(text, '\r', '\n');
  }
  return text;
}

}  // namespace

absl::Status ParseTomlMessage(std::string_view bytes, std::string_view file_name,
                              ProtoMessage& out) {
  if (bytes.size() > kLargestSettingsFile) {
    return InvalidArgument("{} is larger than {} bytes", file_name, kLargestSettingsFile);
  }
  const std::string text = ToValidUtf8(WithUnixLineEnds(DecodeSavedText(bytes)));
  if (!IsShallowToml(text)) return InvalidArgument("{} has too many dotted keys", file_name);
  try {
    return TableReader(file_name).ReadTable(toml::parse(text), "", out);
  } catch (const toml::parse_error& error) {
    return InvalidArgument("{}:{}: {}", file_name, error.source().begin.line, error.description());
  }
}

absl::StatusOr<v1::Settings> ParseSettings(std::string_view bytes, std::string_view file_name) {
  v1::Settings settings;
  RETURN_IF_ERROR(ParseTomlMessage(bytes, file_name, settings));
  return settings;
}

}  // namespace patchvet
