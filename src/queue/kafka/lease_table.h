// Who holds which of a lane's messages.
//
// A consumer group gives a whole partition to one member: its messages wait behind that member's
// long job while others idle, and each rebalance takes running jobs away. So leases are instead
// notes in one partition of a topic of their own, which every process reads and applies by the
// same rules. Of two claims on a message, the one that the broker wrote first wins.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "queue/message.h"

namespace patchvet {

struct LeaseNote {
  enum class Kind : uint8_t { kClaim, kDoubt, kRenew, kRelease, kFinish };

  static std::optional<LeaseNote> Parse(std::string_view text);
  std::string Text() const;

  Kind kind = Kind::kClaim;
  int32_t partition = 0;
  int64_t offset = 0;
  // Of a claim or a doubt, which counts only if the message's version is still this.
  int64_t version = 0;
  uint32_t attempts = 0;
  // Until the next step is allowed. Each reader times it by its own clock, so clocks may differ.
  std::chrono::milliseconds wait{0};
  std::string token;
};

// Not for more than one thread at a time.
class LeaseTable {
 public:
  using Clock = std::chrono::steady_clock;

  // Where to read on, in each partition and in the notes.
  struct Position {
    std::vector<int64_t> messages;
    int64_t notes = 0;

    bool operator==(const Position&) const = default;
  };

  struct Offer {
    LeaseNote note;  // A claim or a doubt, without its `wait` and `token`.
    std::shared_ptr<const QueueMessage> message;
  };

  explicit LeaseTable(const Position& start);

  // Each partition's messages, and the notes, must come in order; but either may be ahead.
  void AddMessage(int32_t partition, int64_t offset, QueueMessage message,
                  std::chrono::system_clock::time_point sent);
  // Whether the note counts. One that could not be parsed does not.
  bool AddNote(int64_t offset, const std::optional<LeaseNote>& note, Clock::time_point now);

  std::optional<Offer> NextOffer(Clock::time_point now) const;
  LaneDepth Depth(Clock::time_point now) const;

  const Position& read() const { return read_; }
  // A lease table that starts here misses nothing about unfinished messages.
  Position Checkpoint() const;
  size_t body_bytes() const { return body_bytes_; }

 private:
  enum class State : uint8_t { kWaiting, kHeld, kDoubted, kFinished };

  struct Entry {
    std::shared_ptr<const QueueMessage> message;  // Null until it is read, and once finished.
    std::chrono::system_clock::time_point sent;
    State state = State::kWaiting;
    std::string token;
    uint32_t attempts = 0;
    Clock::time_point due;
    int64_t version = 0;  // 1 more than the offset of the last note that counted.
    int64_t first_note = 0;
  };

  static bool Counts(const LeaseNote& note, const Entry& entry);
  void Apply(const LeaseNote& note, Entry& entry);
  void DropFinished(int32_t partition);

  Position read_;
  std::vector<std::map<int64_t, Entry>> partitions_;
  std::unordered_map<std::string, int64_t> last_turns_;  // By key.
  size_t body_bytes_ = 0;
};

}  // namespace patchvet
