#include "base/json.h"

#include <google/protobuf/util/json_util.h>

#include "base/json_shape.h"
#include "base/text.h"

namespace patchvet {

absl::StatusOr<std::string> ToJson(const google::protobuf::Message& message, bool indented) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.add_whitespace = indented;
#if GOOGLE_PROTOBUF_VERSION < 5026000
  options.always_print_primitive_fields = true;
#else
  options.always_print_fields_with_no_presence = true;
#endif
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok()) return absl::InternalError("cannot write JSON: " + status.ToString());
  return json;
}

absl::Status FromJson(std::string_view json, std::string_view what,
                      google::protobuf::Message& out) {
  const std::string text = DecodeSavedText(json);
  if (!IsValidUtf8(text)) return InvalidArgument("{} is not valid UTF-8", what);
  if (!Trim(text).starts_with('{')) return InvalidArgument("{} is not a JSON object", what);
  if (JsonShape::Of(text).too_deep)
    return InvalidArgument("{} is nested more than {} deep", what, JsonShape::kDeepest);
  const auto status = google::protobuf::util::JsonStringToMessage(text, &out);
  if (status.ok()) return absl::OkStatus();
  return InvalidArgument("{} is not valid: {}", what,
                         Abbreviate(Trim(std::string(status.message())), 400));
}

}  // namespace patchvet
