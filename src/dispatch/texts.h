// What commits, requests and statuses say. All that comes from a run is made inert.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "patchvet/files.h"
#include "patchvet/v1/dispatch.pb.h"

namespace patchvet::dispatch {

inline constexpr std::string_view kRunTrailer = "Patchvet-Run";
inline constexpr std::string_view kModelTrailer = "AI-Model";
inline constexpr std::string_view kReviewerTrailer = "Reviewed-by";

struct PatchContext {
  const v1::DispatchRequest& request;
  const v1::Run& run;
  const v1::Verdict& verdict;  // The run's, or a later one.
  std::string base;            // The commit that `verdict` is about.
  const ChangeSet& changes;
};

std::string Title(const PatchContext& context);
std::string CommitMessage(const PatchContext& context);
std::string RequestBody(const PatchContext& context, std::string_view commit);

// How a verdict went, in a few words that name no test.
std::string Headline(const v1::Verdict& verdict);

// For the summary of a CI job.
std::string VerdictMarkdown(const v1::Verdict& verdict, const v1::Request& request);

// What the last line of RequestBody says, which readers do not see.
struct Mark {
  std::string run;
  std::string commit;
};
std::optional<Mark> ReadMark(const std::string& body);

// Whether `id` can stand as it is in a branch's name, a trailer and a mark.
bool IsPlainRunId(const std::string& id);

// The value of a trailer of CommitMessage's; empty if `message` has none.
std::string ReadTrailer(std::string_view message, std::string_view name);

}  // namespace patchvet::dispatch
