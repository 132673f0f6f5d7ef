#include "job/request_fields.h"

#include <algorithm>
#include <vector>

#include <google/protobuf/reflection.h>

#include "base/text.h"

namespace patchvet {
namespace {

using RequestField = const google::protobuf::FieldDescriptor*;

std::vector<RequestField> FieldsSet(const v1::Request& request, const FieldFilter& filter) {
  std::vector<RequestField> fields;
  v1::Request::GetReflection()->ListFields(request, &fields);
  std::erase_if(
      fields, [&](RequestField field) { return !filter(field->options().GetExtension(v1::use)); });
  return fields;
}

}  // namespace

bool Takes(v1::JobKind::Value job, const v1::FieldUse& use) {
  const auto* group = v1::FieldGroup::Value_descriptor()->FindValueByNumber(use.group());
  const v1::FieldUse& rule = use.only().empty() && use.except().empty()
                                 ? group->options().GetExtension(v1::group_use)
                                 : use;
  return rule.only().empty() ? std::ranges::count(rule.except(), job) == 0
                             : std::ranges::count(rule.only(), job) > 0;
}

std::string FirstField(const v1::Request& request, const FieldFilter& filter) {
  const std::vector<RequestField> fields = FieldsSet(request, filter);
  return fields.empty() ? "" : std::string(fields.front()->name());
}

absl::Status CheckFields(const v1::Request& request, v1::JobKind::Value job,
                         std::string_view name) {
  const std::string field =
      FirstField(request, [&](const v1::FieldUse& use) { return !Takes(job, use); });
  if (field.empty()) return absl::OkStatus();
  return InvalidArgument("`{}` has no use for `{}`",
                         name.empty() ? AsciiLower(v1::JobKind::Value_Name(job)) : name, field);
}

v1::Request WithoutFields(v1::Request request, const FieldFilter& filter) {
  for (const RequestField field : FieldsSet(request, filter))
    v1::Request::GetReflection()->ClearField(&request, field);
  return request;
}

void ChangePaths(v1::Request& request,
                 const std::function<std::string(const std::string&)>& change) {
  const auto* reflection = v1::Request::GetReflection();
  for (const RequestField field : FieldsSet(request, &v1::FieldUse::path)) {
    if (!field->is_repeated()) {
      reflection->SetString(&request, field, change(reflection->GetString(request, field)));
      continue;
    }
    const auto paths = reflection->GetMutableRepeatedFieldRef<std::string>(&request, field);
    for (int i = 0; i < paths.size(); ++i) {
      if (!paths.Get(i).empty()) paths.Set(i, change(paths.Get(i)));
    }
  }
}

}  // namespace patchvet
