#include <yaml.h>

#include <absl/cleanup/cleanup.h>
#include <re2/re2.h>

#include "base/text.h"
#include "gates/syntax/fault.h"

namespace patchvet {
namespace {

// The first error. It gives none past a depth at which libyaml would be slow.
std::optional<syntax::SyntaxError> CheckYaml(std::string_view text) {
  constexpr int kDeepest = 200;
  yaml_parser_t parser;
  if (text.size() > syntax::kLargestSource || yaml_parser_initialize(&parser) == 0) return {};
  const absl::Cleanup cleanup = [&] { yaml_parser_delete(&parser); };
  const std::string bytes(text);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(bytes.c_str()),
                               bytes.size());
  int depth = 0;
  for (yaml_event_t event; yaml_parser_parse(&parser, &event) != 0;) {
    const yaml_event_type_t type = event.type;
    yaml_event_delete(&event);
    if (type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT) ++depth;
    if (type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT) --depth;
    if (type == YAML_STREAM_END_EVENT || depth > kDeepest) return std::nullopt;
  }
  return syntax::SyntaxError{.start = {static_cast<uint32_t>(parser.problem_mark.line) + 1,
                                       static_cast<uint32_t>(parser.problem_mark.column) + 1},
                             .message = parser.problem != nullptr ? parser.problem : "unreadable"};
}

}  // namespace

MaybeFault FindYamlFault(const ChangedFile& file) {
  static const LazyRE2 kTemplate = {R"((^|[^$])\{\{|\{%|<%)"};
  const std::optional<syntax::SyntaxError> error = CheckYaml(file.after->content);
  if (!error || (file.before != nullptr && CheckYaml(file.before->content))) return std::nullopt;
  // Many files are filled in before they are read as YAML.
  const bool is_template = RE2::PartialMatch(file.after->content, *kTemplate);
  return Fault{is_template ? Fault::kDoubtful : Fault::kCertain, "YAML", *error};
}

}  // namespace patchvet
