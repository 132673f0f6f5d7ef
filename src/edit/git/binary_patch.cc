#include "edit/git/binary_patch.h"

#include <array>
#include <cstdint>

#include <google/protobuf/io/coded_stream.h>
#include <zlib.h>

#include "edit/git/libgit2.h"
#include "edit/limits.h"

namespace patchvet::edit {
namespace {

constexpr std::string_view kDigits =
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
// A line starts with the letter that gives its number of bytes, from 1.
constexpr std::string_view kLengths = kDigits.substr(10, 52);

absl::Status Damaged() {
  return InvalidArgument("The binary data is damaged. Make the diff again: git diff --binary");
}

absl::Status TooLarge() {
  return Error(absl::StatusCode::kResourceExhausted, "The file is too large: the limit is {} MiB.",
               kLargestFile >> 20);
}

absl::Status ForOtherBytes() {
  return {absl::StatusCode::kFailedPrecondition,
          "The binary patch was made for another version of this file."};
}

absl::StatusOr<std::string> Inflate(std::string_view deflated, size_t size) {
  constexpr size_t kBestRatio = 1100;  // No deflated stream grows more.
  if (size > kLargestFile) return TooLarge();
  if (size > deflated.size() * kBestRatio) return Damaged();
  std::string bytes(size + 1, '\0');
  uLongf length = bytes.size();
  if (uncompress(reinterpret_cast<Bytef*>(bytes.data()), &length,
                 reinterpret_cast<const Bytef*>(deflated.data()), deflated.size()) != Z_OK ||
      length != size) {
    return Damaged();
  }
  bytes.pop_back();
  return bytes;
}

// gitformat-pack(5) describes the instructions, under "Deltified representation".
absl::StatusOr<std::string> ApplyDelta(std::string_view delta, std::string_view before) {
  google::protobuf::io::CodedInputStream reader(
      reinterpret_cast<const uint8_t*>(std::to_address(delta.begin())),
      static_cast<int>(delta.size()));
  uint64_t old_size = 0;
  uint64_t size = 0;
  if (!reader.ReadVarint64(&old_size) || !reader.ReadVarint64(&size)) return Damaged();
  if (old_size != before.size()) return ForOtherBytes();
  if (size > kLargestFile) return TooLarge();
  std::string after;
  for (uint8_t command = 0; after.size() <= size && reader.ReadRaw(&command, 1);) {
    if (std::string literal; command < 0x80) {
      if (command == 0 || !reader.ReadString(&literal, command)) return Damaged();
      after += literal;
      continue;
    }
    // Four bytes of offset and three of length, of which the command flags those that are stored.
    uint64_t fields = 0;
    for (int i = 0; i < 7; ++i) {
      uint8_t byte = 0;
      if ((command >> i & 1) != 0 && !reader.ReadRaw(&byte, 1)) return Damaged();
      fields |= uint64_t{byte} << (8 * i);
    }
    const size_t offset = fields & UINT32_MAX;
    const size_t length = fields >> 32 == 0 ? 0x10000 : fields >> 32;
    if (offset + length > before.size()) return Damaged();
    after += before.substr(offset, length);
  }
  if (after.size() != size) return Damaged();
  return after;
}

void EncodeLine(std::string_view bytes, std::string& text) {
  text += kLengths[bytes.size() - 1];
  for (size_t at = 0; at < bytes.size(); at += 4) {
    uint32_t group = 0;
    for (size_t i = at; i < at + 4; ++i) {
      group = group << 8 | (i < bytes.size() ? static_cast<uint8_t>(bytes[i]) : 0);
    }
    std::array<char, 5> digits{};
    for (size_t i = digits.size(); i-- > 0; group /= 85) digits[i] = kDigits[group % 85];
    text.append(digits.data(), digits.size());
  }
  text += '\n';
}

}  // namespace

bool DecodeBinaryLine(std::string_view line, std::string& bytes) {
  const size_t length = line.empty() ? 0 : kLengths.find(line[0]) + 1;
  if (length == 0 || line.size() != 1 + (length + 3) / 4 * 5) return false;
  const size_t total = bytes.size() + length;
  for (size_t at = 1; at < line.size(); at += 5) {
    uint64_t group = 0;
    for (const char c : line.substr(at, 5)) {
      const size_t digit = kDigits.find(c);
      if (digit == std::string_view::npos) return false;
      group = group * 85 + digit;
    }
    for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(group >> shift);
  }
  bytes.resize(total);
  return true;
}

absl::StatusOr<std::string> ApplyBinaryPatch(const BinaryPatch& patch, std::string_view before) {
  if (patch.kind == BinaryPatch::Kind::kOmitted) {
    return InvalidArgument(
        "The diff says that this binary file differs, but not how. Leave the file out, or make "
        "the diff with: git diff --binary");
  }
  // A longer id is from a SHA-256 repository, and cannot be checked.
  ASSIGN_OR_RETURN(const std::string id, BlobId(before));
  const bool names_blob = patch.old_id.find_first_not_of('0') != std::string_view::npos;
  if (names_blob && patch.old_id.size() <= id.size() && !id.starts_with(patch.old_id)) {
    return ForOtherBytes();
  }
  ASSIGN_OR_RETURN(std::string data, Inflate(patch.deflated, patch.size));
  if (patch.kind == BinaryPatch::Kind::kLiteral) return data;
  return ApplyDelta(data, before);
}

absl::StatusOr<std::string> BinaryLiteral(std::string_view bytes) {
  uLongf length = compressBound(bytes.size());
  std::string deflated(length, '\0');
  if (compress2(reinterpret_cast<Bytef*>(deflated.data()), &length,
                reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(), Z_BEST_SPEED) != Z_OK) {
    return Unavailable("cannot compress a binary file");
  }
  deflated.resize(length);
  std::string text = fmt::format("literal {}\n", bytes.size());
  for (size_t at = 0; at < deflated.size(); at += kLengths.size()) {
    EncodeLine(std::string_view(deflated).substr(at, kLengths.size()), text);
  }
  return text + '\n';
}

}  // namespace patchvet::edit
