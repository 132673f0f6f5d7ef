#include "cli/mcp/server.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include <climits>
#include <nlohmann/json.hpp>

#include "base/child_process.h"
#include "base/json_shape.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/wait.h"
#include "cli/mcp/running_calls.h"
#include "cli/mcp/tools.h"

namespace patchvet::mcp {
namespace {

using Json = nlohmann::json;

// The newest first. In the first, each request names its version. The others have a handshake.
constexpr std::array kVersions = {"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26",
                                  "2024-11-05"};
constexpr const char* kVersionKey = "io.modelcontextprotocol/protocolVersion";
constexpr const char* kCapabilitiesKey = "io.modelcontextprotocol/clientCapabilities";
constexpr const char* kServerKey = "io.modelcontextprotocol/serverInfo";

constexpr int kParseError = -32700;
constexpr int kInvalidRequest = -32600;
constexpr int kMethodNotFound = -32601;
constexpr int kInvalidParams = -32602;
constexpr int kUnsupportedVersion = -32022;

constexpr const char* kInstructions =
    "Patchvet judges changes to one project. Edit with `apply` or your own tools, try commands "
    "with `run`, and call `verify` before you say that the work is done. If the outcome is "
    "REJECTED, do what `feedback` says, and do not weaken the tests. If it is NEEDS_REVIEW or "
    "INCONCLUSIVE, tell the user.";

// Where the answer to one request goes.
using Sink = std::function<void(const std::string&)>;

std::string Text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// Null if there is none.
const Json& Member(const Json& object, const char* name) {
  static const Json kNone;
  return object.contains(name) ? object[name] : kNone;
}

bool IsId(const Json& value) { return value.is_string() || value.is_number(); }

Json ServerInfo() { return {{"name", "patchvet"}, {"version", Version()}}; }

std::string Fault(const Json& id, int code, const std::string& message, const Json& data = {}) {
  Json response = {{"jsonrpc", "2.0"}, {"error", {{"code", code}, {"message", message}}}};
  if (IsId(id)) response["id"] = id;
  if (!data.is_null()) response["error"]["data"] = data;
  return Text(response);
}

std::string Success(const Json& id, Json result, bool stateless) {
  if (stateless) {
    result["resultType"] = "complete";
    result["_meta"][kServerKey] = ServerInfo();
  }
  return Text({{"jsonrpc", "2.0"}, {"id", id}, {"result", std::move(result)}});
}

constexpr size_t kLongestLine = 64 << 20;

// Lines in and lines out, with no wait that a request to stop cannot end.
class LineChannel {
 public:
  enum class Got { kLine, kOverlongLine, kNothingYet, kEnd };

  LineChannel(int input, int output, std::stop_token stop)
      : input_(input), output_(output), stop_(std::move(stop)) {}

  // From one thread. An overlong line is reported as soon as that is known, and then skipped.
  Got Read(std::string& line, std::chrono::milliseconds patience) {
    while (!stop_.stop_requested() && !broken_) {
      if (const size_t end = unread_.find('\n', searched_); end != std::string::npos) {
        line = unread_.substr(0, end);
        unread_.erase(0, end + 1);
        searched_ = 0;
        if (std::exchange(skipping_, false)) continue;
        return line.size() > kLongestLine ? Got::kOverlongLine : Got::kLine;
      }
      if (ended_) break;
      if (unread_.size() > kLongestLine) {
        unread_.clear();
        searched_ = 0;
        if (!std::exchange(skipping_, true)) return Got::kOverlongLine;
      }
      searched_ = unread_.size();
      if (!WaitReadable(input_, patience)) return Got::kNothingYet;
      std::array<char, 1 << 16> chunk;
      const ssize_t size = read(input_, chunk.data(), chunk.size());
      if (size > 0) {
        unread_.append(chunk.data(), size);
      } else if (size == 0 || (errno != EINTR && errno != EAGAIN)) {
        unread_ += '\n';  // The last line may lack its own.
        ended_ = true;
      }
    }
    return Got::kEnd;
  }

  // From any thread. Lines never mix.
  void Write(std::string_view line) {
    constexpr int kPatienceMs = 200;
    const std::string whole = std::string(line) + '\n';
    const std::lock_guard lock(writing_);
    for (std::string_view rest = whole; !rest.empty() && !broken_;) {
      pollfd room{.fd = output_, .events = POLLOUT};
      if (poll(&room, 1, kPatienceMs) <= 0) {
        broken_ = stop_.stop_requested();
        continue;
      }
      // A pipe with room takes this much without a wait.
      const ssize_t size = write(output_, rest.data(), std::min<size_t>(rest.size(), PIPE_BUF));
      if (size >= 0) {
        rest.remove_prefix(size);
      } else {
        broken_ = errno != EINTR && errno != EAGAIN;
      }
    }
  }

  // Whether a line that is written now could still be read.
  bool Heard() const {
    pollfd hung_up{.fd = output_};
    return !broken_ && !stop_.stop_requested() && poll(&hung_up, 1, 0) <= 0;
  }

 private:
  const int input_;
  const int output_;
  const std::stop_token stop_;
  std::string unread_;
  size_t searched_ = 0;  // So much of `unread_` has no line end.
  bool skipping_ = false;
  bool ended_ = false;
  std::mutex writing_;
  std::atomic<bool> broken_ = false;
};

// Version 2025-03-26 has batches. The answers go out together, when the last request lets go.
class Batch {
 public:
  explicit Batch(LineChannel& channel) : channel_(channel) {}
  ~Batch() {
    if (!answers_.empty()) channel_.Write("[" + Join(answers_, ",") + "]");
  }

  void Add(const std::string& answer) {
    const std::lock_guard lock(mutex_);
    answers_.push_back(answer);
  }

 private:
  LineChannel& channel_;
  std::mutex mutex_;
  std::vector<std::string> answers_;
};

class Server {
 public:
  Server(ConfinedProject& project, const std::stop_token& stop)
      : project_(project),
        tools_(ListTools(project)),
        channel_(STDIN_FILENO, STDOUT_FILENO, stop) {}

  void Run() {
    using Got = LineChannel::Got;
    constexpr std::chrono::milliseconds kTick{200};
    std::string line;
    for (Got got{}; (got = channel_.Read(line, kTick)) != Got::kEnd; calls_.KeepAlive()) {
      if (got == Got::kLine) TakeLine(line);
      if (got != Got::kOverlongLine) continue;
      channel_.Write(
          Fault({}, kInvalidRequest, "a message may be " + FormatSize(kLongestLine) + " at most"));
    }
    // Requests that were piped in get a moment. A client that wants the server gone gets that soon.
    PollUntil([this] { return calls_.Idle() || !channel_.Heard(); }, std::chrono::milliseconds(10),
              std::chrono::seconds(3));
  }

 private:
  void TakeLine(std::string_view line) {
    if (Trim(line).empty()) return;
    const Sink send = [this](const std::string& answer) { channel_.Write(answer); };
    const JsonShape shape = JsonShape::Of(line);
    if (shape.too_deep) return send(Fault({}, kParseError, "the message nests too deeply"));
    if (shape.values > JsonShape::kMostValues)
      return send(Fault({}, kParseError, "the message has too many values"));
    const Json message = Json::parse(line, nullptr, false);
    if (message.is_discarded()) return send(Fault({}, kParseError, "the line is not valid JSON"));
    if (!message.is_array() || message.empty() || agreed_ != "2025-03-26")
      return Take(message, send);
    const auto batch = std::make_shared<Batch>(channel_);
    for (const Json& part : message) {
      Take(part, [batch](const std::string& answer) { batch->Add(answer); });
    }
  }

  void Take(const Json& message, const Sink& send) {
    const Json& id = Member(message, "id");
    const Json& method = Member(message, "method");
    const Json& params = Member(message, "params");
    if (method.is_null() && (message.contains("result") || message.contains("error"))) return;
    if (Member(message, "jsonrpc") != "2.0" || !method.is_string() ||
        (message.contains("id") && !IsId(id))) {
      return send(Fault(id, kInvalidRequest, "this is no JSON-RPC 2.0 request or notification"));
    }
    if (id.is_null()) {
      if (method == "notifications/cancelled") calls_.Cancel(Text(Member(params, "requestId")));
      return;
    }
    if (method == "initialize") return send(Initialize(id, params));

    const Json& meta = Member(params, "_meta");
    const Json& version = Member(meta, kVersionKey);
    const bool stateless = version == kVersions[0];
    if (version.is_string() && std::ranges::count(kVersions, version.get<std::string>()) == 0) {
      return send(Fault(id, kUnsupportedVersion, "Unsupported protocol version",
                        {{"supported", kVersions}, {"requested", version}}));
    }
    if (method == "ping") return send(Success(id, Json::object(), stateless));
    const bool has_handshake = !stateless && !agreed_.empty();
    if (!has_handshake && !(stateless && Member(meta, kCapabilitiesKey).is_object())) {
      return send(Fault(id, kInvalidParams,
                        fmt::format("send `initialize` first, or `_meta` with {} ({}) and {}",
                                    kVersionKey, kVersions[0], kCapabilitiesKey)));
    }
    if (method == "tools/call") return StartCall(id, params, stateless, send);
    send(Look(id, method.get<std::string>(), params, stateless));
  }

  std::string Initialize(const Json& id, const Json& params) {
    const Json& wanted = Member(params, "protocolVersion");
    if (!wanted.is_string()) return Fault(id, kInvalidParams, "`protocolVersion` is missing");
    const auto* found =
        std::find(kVersions.begin() + 1, kVersions.end(), wanted.get<std::string>());
    agreed_ = found != kVersions.end() ? *found : kVersions[1];
    return Success(id,
                   {{"protocolVersion", agreed_},
                    {"capabilities", {{"tools", Json::object()}}},
                    {"serverInfo", ServerInfo()},
                    {"instructions", kInstructions}},
                   false);
  }

  std::string Look(const Json& id, const std::string& method, const Json& params, bool stateless) {
    Json result;
    if (method == "server/discover" && stateless) {
      result = {{"supportedVersions", kVersions},
                {"capabilities", {{"tools", Json::object()}}},
                {"instructions", kInstructions}};
    } else if (method != "tools/list") {
      return Fault(id, kMethodNotFound, "there is no method " + Abbreviate(method, 80));
    } else if (!Member(params, "cursor").is_null()) {
      return Fault(id, kInvalidParams, "the list has one page, and so no cursor");
    } else {
      result["tools"] = tools_;
    }
    // The tools' arguments depend on the flags that this server was started with.
    if (stateless) result.update({{"ttlMs", 60'000}, {"cacheScope", "private"}});
    return Success(id, std::move(result), stateless);
  }

  void StartCall(const Json& id, const Json& params, bool stateless, const Sink& send) {
    const Json& name = Member(params, "name");
    const Json& arguments = Member(params, "arguments");
    const auto tool = std::find_if(tools_.begin(), tools_.end(),
                                   [&](const Json& known) { return known["name"] == name; });
    if (tool == tools_.end()) {
      return send(Fault(id, kInvalidParams, "there is no tool " + Abbreviate(Text(name), 80)));
    }
    if (!arguments.is_null() && !arguments.is_object()) {
      return send(Fault(id, kInvalidParams, "`arguments` must be an object"));
    }
    RunningCalls::Work work{.answer = send};
    work.perform = [this, id, tool, arguments, stateless](const Call& call) {
      return Success(id, CallTool(project_, *tool, arguments, call), stateless);
    };
    if (const Json& token = Member(Member(params, "_meta"), "progressToken"); IsId(token)) {
      work.report = [this, token](int count, const std::string& message) {
        channel_.Write(Text(
            {{"jsonrpc", "2.0"},
             {"method", "notifications/progress"},
             {"params", {{"progressToken", token}, {"progress", count}, {"message", message}}}}));
      };
    }
    const absl::Status started = calls_.Start(Text(id), std::move(work));
    if (absl::IsInvalidArgument(started)) {
      send(Fault(id, kInvalidRequest, std::string(Message(started))));
    } else if (!started.ok()) {
      send(Success(id, ToolError(Message(started)), stateless));
    }
  }

  ConfinedProject& project_;
  const Json tools_;
  LineChannel channel_;
  std::string agreed_;  // The version of the handshake, once there has been one.
  RunningCalls calls_;  // Last, since its threads use the rest.
};

}  // namespace

void Serve(ConfinedProject& project, const std::stop_token& stop) { Server(project, stop).Run(); }

}  // namespace patchvet::mcp
