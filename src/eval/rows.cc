#include "eval/rows.h"

#include <algorithm>

#include <absl/cleanup/cleanup.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/text.h"

namespace patchvet::eval {
namespace {

constexpr size_t kLargestFile = size_t{2} << 30;
constexpr std::string_view kGzipStart = "\x1f\x8b";

// What comes before any damage is kept, and `damaged` is set.
absl::StatusOr<std::string> Gunzip(std::string_view bytes, bool& damaged) {
  z_stream stream{};
  if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK) return Unavailable("zlib cannot start");
  const absl::Cleanup end = [&] { inflateEnd(&stream); };
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  std::string text;
  std::string piece(1 << 16, '\0');
  for (int result = Z_OK; result == Z_OK;) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = static_cast<uInt>(piece.size());
    result = inflate(&stream, Z_NO_FLUSH);
    text.append(piece, 0, piece.size() - stream.avail_out);
    if (text.size() > kLargestFile) {
      return InvalidArgument("it unpacks to more than {}", FormatSize(kLargestFile));
    }
    // Appending to a gzip file starts a new stream.
    if (result == Z_STREAM_END && bytes.substr(bytes.size() - stream.avail_in, 2) == kGzipStart) {
      result = inflateReset(&stream);
    }
    damaged = result != Z_STREAM_END;
  }
  return text;
}

class Parser {
 public:
  explicit Parser(RowFile& file) : file_(file), text_(*file.content), counted_(text_.data()) {}

  void Parse() {
    const std::string_view all = Trim(text_);
    if (const auto members = JsonMembers(all); members.ok()) {
      if (all.starts_with('{') && !IsKeyed(*members)) return Add(all, "");
      for (const JsonMember& member : *members) AddMember(member);
      return;
    }
    const std::vector<std::string_view> lines = Lines(all);
    const auto is_object = [](std::string_view line) {
      return line.starts_with('{') && JsonMembers(line).ok();
    };
    const bool opens = !lines.empty() && (Trim(lines[0]) == "{" || lines[0].starts_with('['));
    if (!std::ranges::any_of(lines, is_object) && (opens || lines.size() == 1)) return Salvage(all);
    for (std::string_view line : lines) {
      if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);  // Of files that were joined.
      line = Trim(line);
      if (opens && line.ends_with(',')) line.remove_suffix(1);
      if (!line.empty() && !(opens && (line == "[" || line == "]"))) Add(line, "");
    }
  }

 private:
  static bool IsKeyed(const std::vector<JsonMember>& members) {
    return std::ranges::none_of(members, [](const JsonMember& member) {
      return member.key.ends_with("_id") || member.key == "public_tests" ||
             member.key == "input_output";
    });
  }

  // `part` must not come before an earlier one.
  uint32_t LineOf(std::string_view part) {
    const char* const start = std::to_address(part.begin());
    line_ += static_cast<uint32_t>(std::count(counted_, start, '\n'));
    counted_ = start;
    return line_;
  }

  void Add(std::string_view json, const std::string& key) {
    Row row{.line = LineOf(json), .key = key, .json = json};
    if (!key.empty() && (json.starts_with('"') || json == "null")) {
      row.members.push_back({"value", json});
    } else if (auto members = JsonMembers(json); !members.ok()) {
      return file_.Refuse(row.line, Message(members.status()));
    } else if (json.starts_with('[')) {
      return file_.Refuse(row.line, "it is a list, where an object is needed");
    } else {
      row.members = *std::move(members);
    }
    file_.rows.push_back(std::move(row));
  }

  void AddMember(const JsonMember& member) {
    if (member.key.empty() || !member.value.starts_with('[')) return Add(member.value, member.key);
    const auto items = JsonMembers(member.value).value_or(std::vector<JsonMember>());
    for (const JsonMember& item : items) Add(item.value, member.key);
  }

  // A list or keyed object that is damaged or cut off: each object in it is tried by itself.
  void Salvage(std::string_view all) {
    const size_t bad_before = file_.bad_rows.size();
    std::string key;
    size_t start = 0;
    size_t quote = std::string_view::npos;
    int depth = 0;
    for (size_t i = 1; i < all.size(); ++i) {
      if (quote != std::string_view::npos) {
        if (all[i] == '\\') {
          ++i;
        } else if (all[i] == '"' || all[i] == '\n') {
          if (depth == 0) key = JsonString(all.substr(quote, i + 1 - quote)).value_or("");
          quote = std::string_view::npos;
        }
      } else if (all[i] == '"') {
        quote = i;
      } else if (all[i] == '{' && depth++ == 0) {
        start = i;
      } else if (all[i] == '}' && depth > 0) {
        if (--depth == 0) Add(all.substr(start, i + 1 - start), all.starts_with('{') ? key : "");
      }
    }
    if (depth > 0) Add(all.substr(start), "");
    if (file_.bad_rows.size() == bad_before) {
      file_.Refuse(line_, Message(JsonMembers(all).status()));
    }
  }

  RowFile& file_;
  std::string_view text_;
  const char* counted_;
  uint32_t line_ = 1;
};

}  // namespace

std::string_view Row::Raw(std::string_view name) const {
  const auto last = std::ranges::find(members.rbegin(), members.rend(), name, &JsonMember::key);
  return last == members.rend() ? std::string_view() : last->value;
}

std::string Row::Text(std::string_view name) const {
  const std::string_view raw = Raw(name);
  if (raw.find_first_of("-0123456789") == 0) return std::string(raw);
  return JsonString(raw).value_or("");
}

absl::StatusOr<std::vector<std::string>> Row::List(std::string_view name) const {
  const std::string list(Trim(JsonString(Raw(name)).value_or(std::string(Raw(name)))));
  std::vector<std::string> texts;
  if (list.empty() || list == "null") return texts;
  absl::Status wrong = InvalidArgument("`{}` is not a list of strings", name);
  const auto items = JsonMembers(list);
  if (!items.ok() || !list.starts_with('[')) return wrong;
  for (const JsonMember& item : *items) {
    std::optional<std::string> text = JsonString(item.value);
    if (!text) return wrong;
    texts.push_back(*std::move(text));
  }
  return texts;
}

std::string Row::Id() const {
  for (const char* name : {"instance_id", "task_id", "question_id", "problem_id"}) {
    if (const std::string id = Text(name); !Trim(id).empty()) return std::string(Trim(id));
  }
  return key.empty() ? Text(Has("id") ? "id" : "name") : key;
}

void RowFile::Refuse(uint32_t line, std::string_view why) {
  v1::BadRow bad;
  bad.set_file(ToValidUtf8(path));
  bad.set_line(line);
  bad.set_message(Abbreviate(why, 500));
  bad_rows.insert(std::ranges::upper_bound(bad_rows, line, {}, &v1::BadRow::line), std::move(bad));
}

absl::Status RowFile::NothingUsable(std::string_view what) const {
  if (bad_rows.empty()) return InvalidArgument("there is no {} in {}", what, path);
  return InvalidArgument("there is no usable {} in {}; line {}: {}", what, path, bad_rows[0].line(),
                         bad_rows[0].message());
}

RowFile ParseRows(std::string path, std::string content) {
  RowFile file{.path = std::move(path),
               .content = std::make_shared<const std::string>(std::move(content))};
  if (!Trim(*file.content).empty()) Parser(file).Parse();
  return file;
}

absl::StatusOr<RowFile> ReadRows(const std::string& path) {
  if (Contains(path, {"\0", 1})) return InvalidArgument("a file's name holds a NUL byte");
  absl::StatusOr<std::string> bytes = ReadFile(path, kLargestFile);
  bool damaged = false;
  if (bytes.ok() && bytes->starts_with(kGzipStart)) bytes = Gunzip(*bytes, damaged);
  if (!bytes.ok()) return InvalidArgument("cannot read {}: {}", path, Message(bytes.status()));
  if (bytes->starts_with("PAR1") || bytes->starts_with("ARROW1")) {
    return InvalidArgument("{} is Parquet or Arrow; save it as JSON first, with `to_json`", path);
  }
  RowFile file = ParseRows(path, DecodeSavedText(*bytes));
  if (damaged) {
    file.Refuse(static_cast<uint32_t>(std::ranges::count(*file.content, '\n') + 1),
                "the gzip data is damaged or cut off here");
  }
  return file;
}

}  // namespace patchvet::eval
