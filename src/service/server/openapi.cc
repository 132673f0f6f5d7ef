
#include <nlohmann/json.hpp>

#include "base/embedded_files.h"
#include "patchvet/v1/service.pb.h"
#include "service/server/api.h"

namespace patchvet::service {
namespace {

using google::protobuf::FieldDescriptor;
using nlohmann::json;

json AddSchema(const google::protobuf::Descriptor& message, json& schemas);

// Of one value, even where the field repeats.
json SchemaOf(const FieldDescriptor& field, json& schemas) {
  if (field.message_type() != nullptr) return AddSchema(*field.message_type(), schemas);
  if (field.type() == FieldDescriptor::TYPE_BOOL) return {{"type", "boolean"}};
  if (field.type() == FieldDescriptor::TYPE_DOUBLE) return {{"type", "number"}};
  if (field.type() == FieldDescriptor::TYPE_STRING) return {{"type", "string"}};
  if (field.type() == FieldDescriptor::TYPE_BYTES) return {{"type", "string"}, {"format", "byte"}};
  if (field.enum_type() == nullptr) return {{"type", "integer"}};
  json schema = {{"type", "string"}};
  for (int i = 0; i < field.enum_type()->value_count(); ++i)
    schema["enum"].push_back(field.enum_type()->value(i)->name());
  return schema;
}

// Gives a reference to it. What the file says of a field stays.
json AddSchema(const google::protobuf::Descriptor& message, json& schemas) {
  const std::string name = fmt::format("{}", message.name());
  schemas[name]["type"] = "object";
  for (int i = 0; i < message.field_count(); ++i) {
    const FieldDescriptor& field = *message.field(i);
    json schema = SchemaOf(field.is_map() ? *field.message_type()->map_value() : field, schemas);
    if (field.is_map()) {
      schema = {{"type", "object"}, {"additionalProperties", schema}};
    } else if (field.is_repeated()) {
      schema = {{"type", "array"}, {"items", schema}};
    }
    schemas[name]["properties"][std::string(field.name())].update(schema);
  }
  return {{"$ref", "#/components/schemas/" + name}};
}

}  // namespace

std::string OpenApiDocument() {
  json document = json::parse(EmbeddedFile("service/openapi.json"));
  const google::protobuf::FileDescriptor& file = *v1::JobRequest::descriptor()->file();
  for (const char* body : {"JobRequest", "ServiceJobs", "IgnoredDelivery", "ServiceError"})
    AddSchema(*file.FindMessageTypeByName(body), document["components"]["schemas"]);
  return document.dump(2) + '\n';
}

}  // namespace patchvet::service
