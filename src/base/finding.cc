#include "base/finding.h"

#include "base/text.h"

namespace patchvet {

v1::Finding MakeFinding(const FindingFields& fields) {
  constexpr size_t kLongestMessage = 4000;
  constexpr size_t kLongestSourceLine = 400;
  v1::Finding finding;
  finding.set_rule(ToValidUtf8(fields.rule));
  finding.set_severity(fields.severity);
  finding.set_failure(fields.failure);
  finding.set_path(ToValidUtf8(fields.path));
  finding.set_line(fields.line);
  finding.set_column(fields.column);
  finding.set_end_line(fields.end_line != 0 ? fields.end_line : fields.line);
  finding.set_end_column(fields.end_column != 0 ? fields.end_column : fields.column);
  finding.set_message(Abbreviate(fields.message, kLongestMessage));
  finding.set_source_line(ToValidUtf8(fields.source_line.substr(0, kLongestSourceLine)));
  return finding;
}

std::string DescribeCall(const v1::ChangedCall& call) {
  return call.call() + ' ' + call.after() + ", where the base " + call.before();
}

}  // namespace patchvet
