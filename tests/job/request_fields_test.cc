#include "job/request_fields.h"

#include <gmock/gmock.h>

namespace patchvet {
namespace {

using v1::JobKind;

TEST(RequestFields, EachHasAGroup) {
  for (int i = 0; i < v1::Request::descriptor()->field_count(); ++i) {
    const auto* field = v1::Request::descriptor()->field(i);
    const v1::FieldUse& use = field->options().GetExtension(v1::use);
    EXPECT_NE(use.group(), v1::FieldGroup::UNSPECIFIED) << field->name();
    EXPECT_FALSE(use.portable() && (use.grant() || use.path())) << field->name();
  }
}

TEST(RequestFields, AFieldsOwnJobsReplaceItsGroups) {
  v1::Request request;
  request.add_exclude("*.md");
  EXPECT_TRUE(CheckFields(request, JobKind::APPLY).ok());
  EXPECT_EQ(Message(CheckFields(request, JobKind::RUN)), "`run` has no use for `exclude`");
  request.set_affected(true);
  EXPECT_TRUE(CheckFields(request, JobKind::SOLVE).ok());
  EXPECT_EQ(Message(CheckFields(request, JobKind::APPLY)), "`apply` has no use for `affected`");
}

TEST(RequestFields, OnlyPathsThatAreSetChange) {
  v1::Request request;
  request.set_config("a");
  request.set_base("b");
  request.add_read_only("c");
  ChangePaths(request, [](const std::string& path) { return "/" + path; });
  EXPECT_EQ(request.config() + request.base() + request.read_only(0) + request.rootfs(), "/ab/c");
}

}  // namespace
}  // namespace patchvet
