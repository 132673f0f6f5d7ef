#include "edit/text/content.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include <fmt/core.h>

#include "base/text.h"
#include "edit/git/binary_patch.h"
#include "edit/text/hunks.h"
#include "edit/text/line.h"

namespace patchvet::edit {
namespace {

// Edits are written in UTF-8 with newlines. Files may be stored in other ways, and stay so.
enum class Encoding {
  kBytes,  // UTF-8, or anything else that the edit can be applied to as it is.
  kUtf8WithMark,
  kUtf16LittleEndian,
  kUtf16BigEndian,
  kWindows1252,  // Latin-1 too, whose printable characters it includes.
  kReturnsOnly,  // Lines end in a bare carriage return.
};

const char* IconvName(Encoding encoding) {
  if (encoding == Encoding::kWindows1252) return "CP1252";
  return encoding == Encoding::kUtf16BigEndian ? "UTF-16BE" : "UTF-16LE";
}

std::string Replaced(std::string_view text, char from, char to) {
  std::string replaced(text);
  std::ranges::replace(replaced, from, to);
  return replaced;
}

std::string Decode(std::string_view bytes, Encoding encoding) {
  if (encoding == Encoding::kBytes) return std::string(bytes);
  if (encoding == Encoding::kWindows1252) return Recode(bytes, IconvName(encoding), "UTF-8");
  if (encoding == Encoding::kReturnsOnly) return Replaced(bytes, '\r', '\n');
  return DecodeSavedText(bytes);
}

// Empty if the encoding lacks a character of `text`.
std::optional<std::string> Encode(std::string_view text, Encoding encoding) {
  if (encoding == Encoding::kBytes) return std::string(text);
  if (encoding == Encoding::kReturnsOnly) return Replaced(text, '\n', '\r');
  ConsumePrefix(text, kByteOrderMark);
  std::string marked =
      std::string(encoding == Encoding::kWindows1252 ? "" : kByteOrderMark).append(text);
  if (encoding == Encoding::kUtf8WithMark) return marked;
  std::string bytes = Recode(marked, "UTF-8", IconvName(encoding));
  if (Recode(bytes, IconvName(encoding), "UTF-8") != marked) return std::nullopt;
  return bytes;
}

Encoding IfLossless(std::string_view bytes, Encoding encoding) {
  return Encode(Decode(bytes, encoding), encoding) == bytes ? encoding : Encoding::kBytes;
}

// Decoding and then encoding in the result gives `bytes` back.
Encoding DetectEncoding(std::string_view bytes) {
  if (bytes.starts_with(kByteOrderMark)) return Encoding::kUtf8WithMark;
  if (bytes.starts_with("\xFF\xFE")) return IfLossless(bytes, Encoding::kUtf16LittleEndian);
  if (bytes.starts_with("\xFE\xFF")) return IfLossless(bytes, Encoding::kUtf16BigEndian);
  if (!Contains(bytes, "\n") && Contains(bytes, "\r")) return Encoding::kReturnsOnly;
  if (IsValidUtf8(bytes)) return Encoding::kBytes;
  // With any character of several bytes, it is rather UTF-8 with a few stray bytes.
  const bool single_bytes = CountCodePoints(ToValidUtf8(bytes)) == bytes.size();
  return single_bytes ? IfLossless(bytes, Encoding::kWindows1252) : Encoding::kBytes;
}

std::string_view EncodingName(Encoding encoding) {
  if (encoding == Encoding::kBytes) return "UTF-8";
  if (encoding == Encoding::kUtf8WithMark) return "UTF-8 with a byte-order mark";
  if (encoding == Encoding::kWindows1252) return "Latin-1 (Windows-1252)";
  if (encoding == Encoding::kReturnsOnly) return "text with carriage returns as line ends";
  return "UTF-16";
}

template <typename Predicate>
bool AnyLine(std::span<const Hunk> hunks, Predicate predicate) {
  return std::ranges::any_of(hunks, [&](const Hunk& hunk) {
    return std::ranges::any_of(hunk.readings.back().lines, predicate);
  });
}

// Whether hunks speak of the file's very bytes, as a tool's diff does, and not of its text.
bool QuotesBytes(std::span<const Hunk> hunks, Encoding encoding) {
  if (encoding == Encoding::kBytes) return true;
  if (encoding == Encoding::kUtf8WithMark) {
    return AnyLine(hunks, [](const HunkLine& line) {
      return line.in_old() && line.text.starts_with(kByteOrderMark);
    });
  }
  if (encoding == Encoding::kReturnsOnly) {
    return AnyLine(hunks, [](const HunkLine& line) { return Contains(line.text, "\r"); });
  }
  if (AnyLine(hunks, [](const HunkLine& line) { return !IsValidUtf8(line.text); })) return true;
  if (encoding != Encoding::kWindows1252) {
    return AnyLine(hunks, [](const HunkLine& line) { return Contains(line.text, {"\0", 1}); });
  }
  const bool from_git = std::ranges::all_of(hunks, &Hunk::well_formed_git);
  return !AnyLine(hunks, [&](const HunkLine& line) {
    return !IsAscii(line.text) && (line.in_old() || !from_git);
  });
}

// The offsets of the first two occurrences, which is all that uniqueness needs.
std::vector<size_t> FirstOccurrences(std::string_view text, std::string_view part) {
  std::vector<size_t> offsets;
  for (size_t from = 0; offsets.size() < 2; from = offsets.back() + 1) {
    // Unlike string_view::find, this takes linear time on any input.
    const void* found = memmem(text.data() + from, text.size() - from, part.data(), part.size());
    if (found == nullptr) break;
    offsets.push_back(static_cast<size_t>(static_cast<const char*>(found) - text.data()));
  }
  return offsets;
}

std::string WithEndings(std::string_view text, std::string_view ending) {
  std::string result;
  for (const Line& line : SplitLines(text)) {
    result.append(line.text).append(line.ending.empty() ? "" : ending);
  }
  return result;
}

bool StartsIndented(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && first > 0 && text[first - 1] != '\n';
}

class ContentApplier {
 public:
  using Result = std::optional<std::string>;

  ContentApplier(std::string_view path, std::string_view bytes, SearchBudget& budget,
                 Report& report)
      : path_(path), bytes_(bytes), budget_(budget), report_(report) {}

  Result operator()(std::monostate /*unchanged*/) { return std::string(bytes_); }
  Result operator()(const Bytes& content) { return std::string(content.bytes); }

  Result operator()(const BinaryPatch& patch) {
    absl::StatusOr<std::string> patched = ApplyBinaryPatch(patch, bytes_);
    if (patched.ok()) return *std::move(patched);
    const absl::Status& status = patched.status();
    report_.Refuse(absl::IsResourceExhausted(status)    ? Refusal::kTooLarge
                   : absl::IsFailedPrecondition(status) ? Refusal::kNoMatch
                                                        : Refusal::kMalformed,
                   path_, Message(status));
    return std::nullopt;
  }

  Result operator()(const Diff& diff) {
    return InEncoding(EncodingFor(diff.hunks), [&](std::string_view text) {
      return ByLines(text, [&](OpenFile& file) { return ApplyDiff(file, diff); });
    });
  }

  Result operator()(const Blocks& blocks) {
    Result result = InEncoding(EncodingFor(blocks.hunks), [&](std::string_view text) {
      return ByLines(text, [&](OpenFile& file) { return ApplyBlocks(file, blocks); });
    });
    // The search text may have held the mark, and the replacement not.
    if (result && bytes_.starts_with(kByteOrderMark)) {
      result = Encode(*result, Encoding::kUtf8WithMark);
    }
    return result;
  }

  Result operator()(const Substitutions& substitutions) {
    return InEncoding(DetectEncoding(bytes_), [&](std::string_view original) {
      Result text(original);
      for (size_t i = 0; text && i < substitutions.size(); ++i) {
        text = Substitute(*std::move(text), substitutions[i]);
      }
      return text;
    });
  }

  Result operator()(const WholeText& whole) {
    Encoding encoding = DetectEncoding(bytes_);
    if (encoding == Encoding::kWindows1252 && !IsValidUtf8(whole.text)) encoding = Encoding::kBytes;
    return InEncoding(encoding, [&](std::string_view text) -> Result {
      if (text.empty() || (!whole.fenced && Contains(whole.text, "\r"))) return whole.text;
      if (whole.fenced && !CheckIsWhole(whole.text, text)) return std::nullopt;
      return ByLines(text, [&](OpenFile& file) {
        ReplaceAllLines(file, whole.text);
        if (!whole.fenced) file.lines.set_ends_in_newline(whole.text.ends_with('\n'));
        return true;
      });
    });
  }

 private:
  Encoding EncodingFor(std::span<const Hunk> hunks) const {
    const Encoding encoding = DetectEncoding(bytes_);
    return QuotesBytes(hunks, encoding) ? Encoding::kBytes : encoding;
  }

  // A model may put a mere excerpt under a file's path.
  bool CheckIsWhole(std::string_view block, std::string_view file) {
    if (StartsIndented(block) && !StartsIndented(file)) {
      report_.Refuse(Refusal::kAmbiguous, path_,
                     "A code block under a path replaces the whole file, but this one starts "
                     "indented, like an excerpt. Send all of the file, or a SEARCH/REPLACE block.");
      return false;
    }
    if (2 * CountNewlines(block) < CountNewlines(file)) {
      report_.Note(
          Leniency::kReading, path_,
          fmt::format("The code block under this path replaced the whole file: {} lines became {}.",
                      CountNewlines(file), CountNewlines(block)));
    }
    return true;
  }

  template <typename Change>
  Result InEncoding(Encoding encoding, Change change) {
    if (encoding == Encoding::kBytes) return change(bytes_);
    const Result text = change(Decode(bytes_, encoding));
    if (!text) return std::nullopt;
    Result encoded = Encode(*text, encoding);
    if (encoded) {
      report_.Note(Leniency::kEncoding, path_,
                   fmt::format("The file was kept as {}.", EncodingName(encoding)));
    } else {
      report_.Refuse(Refusal::kUnencodable, path_,
                     fmt::format("The file is stored as {}, which lacks a character that the edit "
                                 "adds. Write that character as an escape sequence.",
                                 EncodingName(encoding)));
    }
    return encoded;
  }

  template <typename Change>
  Result ByLines(std::string_view text, Change change) {
    if (CountNewlines(text) > kMostLines) {
      report_.Refuse(
          Refusal::kTooLarge, path_,
          fmt::format("The file is too large to edit: the limit is {} lines.", kMostLines));
      return std::nullopt;
    }
    OpenFile file{path_, text, LineList(text), budget_, report_};
    return change(file) ? Result(file.lines.Join()) : std::nullopt;
  }

  Result Substitute(std::string text, const Substitution& substitution) {
    constexpr size_t kBytesPerStep = 256;
    if (!budget_.Spend(text.size() / kBytesPerStep)) {
      RefuseAsTooCostly(path_, report_);
      return std::nullopt;
    }
    const size_t newline = text.find('\n');
    const bool has_returns =
        newline != std::string::npos && newline > 0 && text[newline - 1] == '\r';
    const std::string_view ending = has_returns ? "\r\n" : "\n";
    const std::string search = WithEndings(substitution.search, ending);
    const std::vector<size_t> offsets = FirstOccurrences(text, search);
    if (offsets.size() == 1) {
      return text.replace(offsets[0], search.size(), WithEndings(substitution.replace, ending));
    }
    if (offsets.size() > 1) {
      const auto line = [&](size_t i) { return CountNewlines({text.data(), offsets[i]}) + 1; };
      report_.Refuse(Refusal::kAmbiguous, path_,
                     fmt::format("The search text {} is ambiguous: it occurs at line {} and again "
                                 "at line {}. Include enough around it to single out one.",
                                 Quote(search), line(0), line(1)),
                     line(0));
      return std::nullopt;
    }
    // As whole lines it may still fit, and if not, the closest ones are shown.
    budget_.Spend(text.size() / 2);
    const Hunk hunk{.readings = {ReadingOf(SplitLines(search), SplitLines(substitution.replace))}};
    if (budget_.exhausted()) {
      RefuseAsTooCostly(path_, report_);
      return std::nullopt;
    }
    return ByLines(text, [&](OpenFile& file) { return ApplyBlocks(file, {{hunk}}); });
  }

  std::string_view path_;
  std::string_view bytes_;
  SearchBudget& budget_;
  Report& report_;
};

}  // namespace

std::optional<std::string> ApplyContent(const Operation::Content& content, std::string_view path,
                                        std::string_view bytes, SearchBudget& budget,
                                        Report& report) {
  return std::visit(ContentApplier(path, bytes, budget, report), content);
}

}  // namespace patchvet::edit
