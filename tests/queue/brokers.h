// Real brokers on loopback, and what the tests of queues share.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/child_process.h"
#include "queue/queue.h"
#include "support/scratch.h"

namespace patchvet::test {

// Each has a character that a URL must escape.
inline constexpr std::string_view kPassword = "open/sesame";
inline constexpr std::string_view kEscapedPassword = "open%2Fsesame";

enum class Backend : uint8_t { kSqlite, kRedis, kKafka };

class Broker {
 public:
  // The one that this process's tests share, running. Null if this host lacks what it needs.
  static Broker* Shared(Backend backend);

  explicit Broker(Backend backend);

  // Of a queue that nobody has used.
  std::string NewUrl();

  void Start();
  void Kill() { process_.reset(); }
  // Of all that a killed broker has stored.
  void Wipe() const { folder_.Shell("rm -rf data appendonlydir appendonly.aof"); }

  uint16_t port() const { return ports_[0]; }
  // Redis speaks TLS here, with cert.pem and key.pem for both ends. Kafka asks for a password.
  uint16_t guarded_port() const { return ports_[1]; }
  const ScratchFolder& folder() const { return folder_; }

 private:
  std::vector<std::string> Command() const;

  const Backend backend_;
  const ScratchFolder folder_;
  const std::vector<uint16_t> ports_;
  std::optional<ChildProcess> process_;
};

// That were free a moment ago.
std::vector<uint16_t> FreePorts(size_t count);

// Long enough for a busy machine. Only a test that fails waits it out.
inline constexpr std::chrono::seconds kTimeout(30);

bool Eventually(const std::function<bool()>& condition);

// Cancelled if nothing comes in time.
absl::StatusOr<Lease> TakeWithin(Queue& queue, const std::vector<Lane>& lanes,
                                 std::chrono::milliseconds time = kTimeout);

}  // namespace patchvet::test

// Declares `broker`, or skips the test. CI must have every broker.
#define BROKER_OR_SKIP(broker, backend)                                               \
  ::patchvet::test::Broker* const broker = ::patchvet::test::Broker::Shared(backend); \
  if ((broker) == nullptr) GTEST_SKIP() << "Redis needs redis-server, and Kafka java and mvn"
