#include "snapshot/image/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>

#include <algorithm>
#include <clocale>

#include <absl/cleanup/cleanup.h>

namespace patchvet {
namespace {

constexpr const char* kLibraryName = "libarchive.so.13";
constexpr size_t kBufferSize = 256 << 10;

// The member `name` is the function archive_`name`.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared here.
#define PATCHVET_FUNCTION(name) \
  decltype(&archive_##name) name = Find<decltype(name)>("archive_" #name)
// NOLINTEND(bugprone-macro-parentheses)

struct Library {
  template <typename Function>
  Function Find(const char* name) {
    void* found = handle != nullptr ? dlsym(handle, name) : nullptr;
    if (found == nullptr) complete = false;
    return reinterpret_cast<Function>(found);
  }

  void* handle = dlopen(kLibraryName, RTLD_LAZY | RTLD_LOCAL);
  bool complete = true;
  PATCHVET_FUNCTION(entry_filetype);
  PATCHVET_FUNCTION(entry_hardlink);
  PATCHVET_FUNCTION(entry_mtime);
  PATCHVET_FUNCTION(entry_mtime_nsec);
  PATCHVET_FUNCTION(entry_pathname);
  PATCHVET_FUNCTION(entry_perm);
  PATCHVET_FUNCTION(entry_size);
  PATCHVET_FUNCTION(entry_symlink);
  PATCHVET_FUNCTION(error_string);
  PATCHVET_FUNCTION(read_data);
  PATCHVET_FUNCTION(read_free);
  PATCHVET_FUNCTION(read_new);
  PATCHVET_FUNCTION(read_next_header);
  PATCHVET_FUNCTION(read_open);
  PATCHVET_FUNCTION(read_support_filter_bzip2);
  PATCHVET_FUNCTION(read_support_filter_gzip);
  PATCHVET_FUNCTION(read_support_filter_xz);
  PATCHVET_FUNCTION(read_support_filter_zstd);
  PATCHVET_FUNCTION(read_support_format_empty);
  PATCHVET_FUNCTION(read_support_format_raw);
  PATCHVET_FUNCTION(read_support_format_tar);
};

#undef PATCHVET_FUNCTION

const Library& Lib() {
  static const Library library;
  return library;
}

std::string TextOf(const char* text) { return text != nullptr ? text : ""; }

TarEntry Describe(archive_entry* header) {
  TarEntry entry{.path = TextOf(Lib().entry_pathname(header)),
                 .target = TextOf(Lib().entry_hardlink(header)),
                 .permissions = Lib().entry_perm(header),
                 .size = static_cast<uint64_t>(std::max<int64_t>(Lib().entry_size(header), 0)),
                 .modified = {Lib().entry_mtime(header), Lib().entry_mtime_nsec(header)}};
  const mode_t type = Lib().entry_filetype(header);
  if (!entry.target.empty()) {
    entry.kind = TarEntry::Kind::kHardLink;
  } else if (type == AE_IFLNK) {
    entry.kind = TarEntry::Kind::kSymlink;
    entry.target = TextOf(Lib().entry_symlink(header));
  } else if (type == AE_IFDIR || type == AE_IFREG) {
    entry.kind = type == AE_IFDIR ? TarEntry::Kind::kFolder : TarEntry::Kind::kFile;
  }
  return entry;
}

}  // namespace

ArchiveReader::ArchiveReader(ByteSource source)
    : source_(std::move(source)), archive_(Lib().read_new()), buffer_(kBufferSize) {}

ArchiveReader::~ArchiveReader() { Lib().read_free(archive_); }

absl::StatusOr<std::unique_ptr<ArchiveReader>> ArchiveReader::Open(ByteSource source, bool is_tar) {
  if (!Lib().complete) {
    return Unavailable("unpacking an image needs {}: install libarchive, 3.3.3 or later",
                       kLibraryName);
  }
  std::unique_ptr<ArchiveReader> reader(new ArchiveReader(std::move(source)));
  archive* handle = reader->archive_;
  Lib().read_support_format_empty(handle);
  if (is_tar) {
    Lib().read_support_format_tar(handle);
  } else {
    Lib().read_support_format_raw(handle);
    for (const auto support : {Lib().read_support_filter_gzip, Lib().read_support_filter_zstd,
                               Lib().read_support_filter_xz, Lib().read_support_filter_bzip2}) {
      // With a warning, it would start a program for the job.
      if (support(handle) != ARCHIVE_OK) {
        return Unavailable("{} is not fit for images: {}", kLibraryName,
                           TextOf(Lib().error_string(handle)));
      }
    }
  }
  const auto read = [](archive*, void* self, const void** data) -> la_ssize_t {
    auto& reading = *static_cast<ArchiveReader*>(self);
    const absl::StatusOr<std::string_view> bytes = reading.source_();
    reading.source_failure_.Update(bytes.status());
    if (!bytes.ok()) return ARCHIVE_FATAL;
    *data = bytes->data();
    return static_cast<la_ssize_t>(bytes->size());
  };
  if (Lib().read_open(handle, reader.get(), nullptr, read, nullptr) != ARCHIVE_OK) {
    return reader->Failure();
  }
  return reader;
}

absl::StatusOr<std::unique_ptr<ArchiveReader>> ArchiveReader::Decompress(ByteSource source) {
  ASSIGN_OR_RETURN(std::unique_ptr<ArchiveReader> reader, Open(std::move(source), false));
  RETURN_IF_ERROR(reader->Next().status());
  return reader;
}

absl::StatusOr<std::unique_ptr<ArchiveReader>> ArchiveReader::OpenTar(ByteSource source) {
  return Open(std::move(source), true);
}

absl::Status ArchiveReader::Failure() const {
  if (!source_failure_.ok()) return source_failure_;
  return InvalidArgument("it is damaged, or no tar archive ({})",
                         TextOf(Lib().error_string(archive_)));
}

absl::StatusOr<std::optional<TarEntry>> ArchiveReader::Next() {
  // In this locale, libarchive warns of names that are not ASCII and leaves their bytes alone. In
  // the host's it might recode them.
  static const locale_t plain = newlocale(LC_CTYPE_MASK, "C", nullptr);
  const absl::Cleanup restore = [before = uselocale(plain)] { uselocale(before); };
  archive_entry* header = nullptr;
  const int result = Lib().read_next_header(archive_, &header);
  ended_ = result == ARCHIVE_EOF;
  if (ended_) return std::optional<TarEntry>();
  if (result != ARCHIVE_OK && result != ARCHIVE_WARN) return Failure();
  return std::optional(Describe(header));
}

absl::StatusOr<std::string_view> ArchiveReader::Read() {
  const la_ssize_t size = ended_ ? 0 : Lib().read_data(archive_, buffer_.data(), buffer_.size());
  if (size < 0) return Failure();
  return std::string_view(buffer_.data(), static_cast<size_t>(size));
}

}  // namespace patchvet
