#include "sandbox/network/resolver.h"

#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <system_error>

#include "base/background.h"

namespace patchvet {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMostAddresses = 16;
constexpr size_t kMostRemembered = 32;
constexpr int kMostUnderWay = 64;  // In the whole process, since look-ups outlive their runs.
constexpr std::chrono::seconds kAnswersLast(30);
constexpr std::chrono::seconds kFailuresLast(1);

std::atomic<int> under_way = 0;

}  // namespace

struct Resolver::Question {
  Clock::time_point asked = Clock::now();
  Event wake;
  std::atomic<bool> answered = false;
  std::vector<IpAddress> addresses;  // Only to be read once `answered`.

  bool IsStale() const {
    return answered && Clock::now() - asked > (addresses.empty() ? kFailuresLast : kAnswersLast);
  }
};

std::vector<IpAddress> LookUpWithSystem(const std::string& name) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(name.c_str(), nullptr, &hints, &found) != 0) return {};
  std::vector<IpAddress> addresses;
  for (const addrinfo* each = found; each != nullptr && addresses.size() < kMostAddresses;
       each = each->ai_next) {
    if (each->ai_family == AF_INET) {
      addresses.push_back(
          IpAddress::FromV4(&reinterpret_cast<sockaddr_in*>(each->ai_addr)->sin_addr));
    } else if (each->ai_family == AF_INET6) {
      std::memcpy(addresses.emplace_back().bytes.data(),
                  &reinterpret_cast<sockaddr_in6*>(each->ai_addr)->sin6_addr, sizeof(in6_addr));
    }
  }
  freeaddrinfo(found);
  return addresses;
}

absl::StatusOr<std::shared_ptr<Resolver::Question>> Resolver::Ask(const std::string& name) {
  const std::lock_guard lock(mutex_);
  std::erase_if(questions_, [](const auto& entry) { return entry.second->IsStale(); });
  if (const auto known = questions_.find(name); known != questions_.end()) return known->second;

  auto question = std::make_shared<Question>();
  if (!question->wake) return ErrnoError("cannot look up {}", name);
  if (under_way >= kMostUnderWay) return Unavailable("too many names are being looked up");
  try {
    StartQuietThread([question, name, look_up = look_up_] {
      ++under_way;
      question->addresses = look_up(name);
      --under_way;
      question->answered = true;
      question->wake.Set();
    }).detach();
  } catch (const std::system_error& error) {
    return Unavailable("cannot look up {}: {}", name, error.what());
  }
  if (questions_.size() < kMostRemembered) questions_[name] = question;
  return question;
}

absl::StatusOr<std::vector<IpAddress>> Resolver::Resolve(const std::string& host,
                                                         std::chrono::milliseconds patience,
                                                         const Event& stop) {
  if (const auto address = IpAddress::Parse(host)) return std::vector{*address};
  ASSIGN_OR_RETURN(const std::shared_ptr<Question> question, Ask(host));
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(question->asked + patience - Clock::now());
  std::array<pollfd, 2> waits = {{{question->wake.fd(), POLLIN, 0}, {stop.fd(), POLLIN, 0}}};
  poll(waits.data(), waits.size(), std::max(0, static_cast<int>(left.count())));
  if (!question->answered && waits[1].revents != 0) return Cancelled();
  if (!question->answered || question->addresses.empty()) {
    return NotFound("the name {} is not known", host);
  }
  return question->addresses;
}

}  // namespace patchvet
