#include "brokers.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <thread>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"

namespace patchvet::test {
namespace {

using namespace std::chrono_literals;

bool IsOnPath(std::string_view program) {
  const std::string path = HostVariable("PATH");
  return std::ranges::any_of(Split(path, ':'), [&](std::string_view folder) {
    return IsExecutableFile(JoinPath(folder, program));
  });
}

bool CanRun(Backend backend) {
  if (backend == Backend::kRedis) return IsOnPath("redis-server");
  return backend == Backend::kSqlite || (IsOnPath("java") && IsOnPath("mvn"));
}

}  // namespace

std::vector<uint16_t> FreePorts(size_t count) {
  std::vector<UniqueFd> sockets;
  std::vector<uint16_t> ports;
  while (ports.size() < count) {
    const int listener = sockets.emplace_back(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)).get();
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    EXPECT_EQ(bind(listener, reinterpret_cast<sockaddr*>(&address), size), 0);
    getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size);
    ports.push_back(ntohs(address.sin_port));
  }
  return ports;
}

Broker* Broker::Shared(Backend backend) {
  static std::map<Backend, Broker> brokers;
  if (!CanRun(backend)) {
    EXPECT_EQ(HostVariable("CI"), "") << "a broker is not installed";
    return nullptr;
  }
  Broker& broker = brokers.try_emplace(backend, backend).first->second;
  broker.Start();
  return &broker;
}

Broker::Broker(Backend backend) : backend_(backend), ports_(FreePorts(3)) {
  if (backend == Backend::kKafka) folder_.Shell(SourceFolder() + "/scripts/kafka-broker --install");
  if (backend == Backend::kRedis) {
    folder_.Shell(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 "
        "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem 2>&1");
  }
}

std::string Broker::NewUrl() {
  const std::string name = RandomHex(4);
  if (backend_ == Backend::kRedis) {
    return fmt::format("redis://:{}@127.0.0.1:{}/3?prefix={}", kEscapedPassword, port(), name);
  }
  if (backend_ == Backend::kKafka) {
    return fmt::format("kafka://127.0.0.1:{}?prefix={}&partitions=2&fetch.wait.max.ms=50", port(),
                       name);
  }
  return fmt::format("{}/{}/queue.db", folder_.path(), name);
}

std::vector<std::string> Broker::Command() const {
  const std::string& folder = folder_.path();
  if (backend_ == Backend::kRedis) {
    folder_.Write(
        {{"redis.conf", fmt::format("bind 127.0.0.1\nport {1}\ntls-port {2}\ndir {0}\n"
                                    "requirepass {3}\nappendonly yes\nappendfsync no\n"
                                    "tls-cert-file {0}/cert.pem\ntls-key-file {0}/key.pem\n"
                                    "tls-ca-cert-file {0}/cert.pem\n",
                                    folder, port(), guarded_port(), kPassword)}});
    return {"redis-server", folder + "/redis.conf"};
  }
  const std::string listeners =
      fmt::format("CLIENT://127.0.0.1:{},GUARDED://127.0.0.1:{}", port(), guarded_port());
  const std::string protocols = "CLIENT:PLAINTEXT,GUARDED:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT";
  return {SourceFolder() + "/scripts/kafka-broker",
          folder,
          std::to_string(port()),
          std::to_string(ports_[2]),
          fmt::format("listeners={},CONTROLLER://127.0.0.1:{}", listeners, ports_[2]),
          "advertised.listeners=" + listeners,
          "listener.security.protocol.map=" + protocols,
          "listener.name.guarded.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256",
          ("listener.name.guarded.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security."
           "scram.ScramLoginModule required;"),
          fmt::format("listener.name.guarded.plain.sasl.jaas.config=org.apache.kafka.common."
                      "security.plain.PlainLoginModule required user_ali=\"{}\";",
                      kPassword)};
}

void Broker::Start() {
  if (backend_ == Backend::kSqlite || process_) return;
  // The broker ends with this process, even if that crashes.
  ChildProcess::Options options{.argv = {"/usr/bin/env", "setpriv", "--pdeathsig", "KILL"}};
  std::ranges::copy(Command(), std::back_inserter(options.argv));
  for (const char* name : {"PATH", "HOME", "XDG_CACHE_HOME"}) {
    options.env.push_back(fmt::format("{}={}", name, HostVariable(name)));
  }
  const std::string log = folder_.path() + "/log";
  const UniqueFd output(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  options.descriptors = {-1, output.get(), output.get()};
  ASSERT_OK_AND_ASSIGN(ChildProcess started, ChildProcess::Start(options));
  process_.emplace(std::move(started));
  const std::string url = NewUrl();
  const auto deadline = std::chrono::steady_clock::now() + 4 * kTimeout;
  while (!Queue::Open({url}).ok()) {
    ASSERT_FALSE(process_->WaitFor(20ms) || std::chrono::steady_clock::now() > deadline)
        << ReadFile(log).value_or("");
  }
}

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kTimeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(10ms);
  }
  return true;
}

absl::StatusOr<Lease> TakeWithin(Queue& queue, const std::vector<Lane>& lanes,
                                 std::chrono::milliseconds time) {
  std::stop_source late;
  const std::jthread timer([&](const std::stop_token& taken) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, taken, time, [] { return false; });
    late.request_stop();
  });
  return queue.Take(lanes, late.get_token());
}

}  // namespace patchvet::test
