#include "queue/kafka/lease_table.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/numbers.h"
#include "base/text.h"

namespace patchvet {
namespace {

using Kind = LeaseNote::Kind;

constexpr std::array<std::string_view, 5> kKindNames = {"claim", "doubt", "renew", "release",
                                                        "finish"};
constexpr size_t kMostKeysRemembered = 100'000;
constexpr std::chrono::milliseconds kLongestWait = std::chrono::days(365);

}  // namespace

std::string LeaseNote::Text() const {
  return fmt::format("{} {} {} {} {} {} {}", kKindNames[static_cast<size_t>(kind)], partition,
                     offset, version, attempts, std::max<int64_t>(wait.count(), 0), token);
}

std::optional<LeaseNote> LeaseNote::Parse(std::string_view text) {
  const std::vector<std::string_view> words = Split(text, ' ');
  std::array<int64_t, 5> numbers{};
  if (words.size() < numbers.size() + 2) return std::nullopt;
  for (size_t index = 0; index < numbers.size(); ++index) {
    const std::optional<uint64_t> number = ParseNumber(words[index + 1]);
    if (!number || *number > INT64_MAX) return std::nullopt;
    numbers[index] = static_cast<int64_t>(*number);
  }
  const auto* name = std::ranges::find(kKindNames, words[0]);
  if (name == kKindNames.end() || numbers[0] > INT32_MAX) return std::nullopt;
  return LeaseNote{.kind = static_cast<Kind>(name - kKindNames.begin()),
                   .partition = static_cast<int32_t>(numbers[0]),
                   .offset = numbers[1],
                   .version = numbers[2],
                   .attempts = static_cast<uint32_t>(numbers[3]),
                   .wait = std::min(std::chrono::milliseconds(numbers[4]), kLongestWait),
                   .token = std::string(words[6])};
}

LeaseTable::LeaseTable(const Position& start) : read_(start), partitions_(start.messages.size()) {}

void LeaseTable::AddMessage(int32_t partition, int64_t offset, QueueMessage message,
                            std::chrono::system_clock::time_point sent) {
  int64_t& next = read_.messages[partition];
  if (offset < next) return;
  std::map<int64_t, Entry>& entries = partitions_[partition];
  entries.erase(entries.lower_bound(next), entries.lower_bound(offset));  // A gap in the log.
  next = offset + 1;
  if (Entry& entry = entries[offset]; entry.state != State::kFinished) {
    body_bytes_ += message.body.size();
    entry.message = std::make_shared<const QueueMessage>(std::move(message));
    entry.sent = sent;
  }
  DropFinished(partition);
}

bool LeaseTable::AddNote(int64_t offset, const std::optional<LeaseNote>& note,
                         Clock::time_point now) {
  read_.notes = offset + 1;
  if (!note || static_cast<size_t>(note->partition) >= partitions_.size()) return false;
  std::map<int64_t, Entry>& entries = partitions_[note->partition];
  if (note->offset < read_.messages[note->partition] && !entries.contains(note->offset)) {
    return false;  // Finished, and dropped.
  }
  Entry& entry = entries[note->offset];
  if (!Counts(*note, entry)) return false;
  if (entry.version == 0) entry.first_note = offset;
  entry.version = offset + 1;
  entry.due = now + note->wait;
  Apply(*note, entry);
  DropFinished(note->partition);
  return true;
}

bool LeaseTable::Counts(const LeaseNote& note, const Entry& entry) {
  // The first note to be seen may not be the first, if the broker has deleted older ones.
  if (entry.version == 0) return true;
  if (entry.state == State::kFinished) return false;
  // The holder's own claim is a write that librdkafka has retried.
  if (entry.state != State::kWaiting && note.token == entry.token) return true;
  return (note.kind == Kind::kClaim || note.kind == Kind::kDoubt) && note.version == entry.version;
}

void LeaseTable::Apply(const LeaseNote& note, Entry& entry) {
  entry.attempts = note.attempts;
  switch (note.kind) {
    case Kind::kClaim:
      if (last_turns_.size() > kMostKeysRemembered) last_turns_.clear();
      if (entry.message) last_turns_[entry.message->key] = entry.version;
      [[fallthrough]];
    case Kind::kRenew:
      entry.state = State::kHeld;
      entry.token = note.token;
      break;
    case Kind::kDoubt:
      entry.state = State::kDoubted;
      break;
    case Kind::kRelease:
      entry.state = State::kWaiting;
      break;
    case Kind::kFinish:
      entry.state = State::kFinished;
      if (entry.message) body_bytes_ -= entry.message->body.size();
      entry.message.reset();
      break;
  }
}

void LeaseTable::DropFinished(int32_t partition) {
  std::map<int64_t, Entry>& entries = partitions_[partition];
  while (!entries.empty() && entries.begin()->first < read_.messages[partition] &&
         entries.begin()->second.state == State::kFinished) {
    entries.erase(entries.begin());
  }
}

std::optional<LeaseTable::Offer> LeaseTable::NextOffer(Clock::time_point now) const {
  std::optional<Offer> best;
  std::tuple<bool, int64_t> best_rank;  // Abandoned messages first, then the longest since a turn.
  for (size_t partition = 0; partition < partitions_.size(); ++partition) {
    for (const auto& [offset, entry] : partitions_[partition]) {
      if (!entry.message || entry.due > now) continue;
      const auto turn = last_turns_.find(entry.message->key);
      const std::tuple rank(entry.state == State::kWaiting,
                            turn == last_turns_.end() ? 0 : turn->second);
      if (best && rank >= best_rank) continue;
      best_rank = rank;
      const bool doubt = entry.state == State::kHeld;
      best = Offer{{.kind = doubt ? Kind::kDoubt : Kind::kClaim,
                    .partition = static_cast<int32_t>(partition),
                    .offset = offset,
                    .version = entry.version,
                    .attempts = entry.attempts + (doubt ? 0 : 1)},
                   entry.message};
    }
  }
  return best;
}

LaneDepth LeaseTable::Depth(Clock::time_point now) const {
  LaneDepth depth;
  const auto wall_time = std::chrono::system_clock::now();
  for (const std::map<int64_t, Entry>& entries : partitions_) {
    for (const auto& [offset, entry] : entries) {
      if (!entry.message) continue;
      if (entry.state != State::kWaiting && entry.due > now) {
        ++depth.held;
        continue;
      }
      ++depth.waiting;
      depth.oldest_age =
          std::max(depth.oldest_age,
                   std::chrono::duration_cast<std::chrono::milliseconds>(wall_time - entry.sent));
    }
  }
  return depth;
}

LeaseTable::Position LeaseTable::Checkpoint() const {
  Position position = read_;
  for (size_t partition = 0; partition < partitions_.size(); ++partition) {
    for (const auto& [offset, entry] : partitions_[partition]) {
      position.messages[partition] = std::min(position.messages[partition], offset);
      if (entry.version != 0) position.notes = std::min(position.notes, entry.first_note);
    }
  }
  return position;
}

}  // namespace patchvet
