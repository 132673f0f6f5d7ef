#include "eval/keys.h"

#include <map>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "edit/edit.h"
#include "job/job.h"

namespace patchvet::eval {
namespace {

std::string BytesOf(const v1::Request& request) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);
    request.SerializeToCodedStream(&coded);
  }
  return bytes;
}

std::string KeyOf(Engine& engine, const Problem& problem, const Setting& setting,
                  const std::stop_token& stop) {
  const v1::Request& request = setting.request;
  KeyBuilder key;
  key.Add(Version()).Add(problem.row->key).Add(problem.row->json);
  key.Add(BytesOf(request)).Add(setting.python);
  std::vector<std::string> files = {request.config(), request.test_patch(), request.hidden_tests()};
  if (!request.templates().empty()) {
    for (const std::string& name : ListFolder(request.templates())) {
      files.push_back(JoinPath(request.templates(), name));
    }
  }
  for (const std::string& path : files) {
    key.Add(path.empty() ? "" : ReadFile(path, kLargestPatch).value_or(""));
  }
  if (problem.kind == Kind::kOwn) {  // Its base may be a branch, which moves.
    const absl::StatusOr<Job> job = Job::Open(ResourcesOf(engine), request, stop);
    if (job.ok()) key.Add(git::Hex(job->base->id()));
  }
  return key.Key();
}

}  // namespace

std::vector<std::string> KeysOf(Engine& engine, const v1::EvalRequest& request,
                                const Environments& environments,
                                const std::vector<Prediction>& predictions,
                                const std::stop_token& stop) {
  std::map<const Problem*, std::string> of_problems;
  std::map<std::string, size_t> seen;
  std::vector<std::string> keys;
  for (const Prediction& prediction : predictions) {
    const Problem& problem = *prediction.problem;
    std::string& of_problem = of_problems[&problem];
    if (of_problem.empty()) of_problem = KeyOf(engine, problem, environments.For(problem), stop);
    KeyBuilder key;
    key.Add(of_problem).Add(prediction.model).Add(prediction.text.value_or(""));
    key.Add(fmt::format("{} {}", request.strict(), request.predictions().empty()));
    const std::string name = key.Key();
    keys.push_back(fmt::format("{}-{}", name, ++seen[name]));
  }
  return keys;
}

}  // namespace patchvet::eval
