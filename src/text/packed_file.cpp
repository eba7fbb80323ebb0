// open_file, on libarchive.
#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <optional>
#include <vector>

#include "base/arithmetic.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/strings.h"
#include "text/gzip.h"
#include "text/raw_input.h"
#include "text/unicode.h"

namespace convoy {
namespace {

// Text packs about 3 to 10 times. Far beyond that, an archive is taken to unpack without end.
constexpr int64_t kMaxExpansion = 200, kFreeBytes = int64_t{128} << 20;

bool is_data_file(const std::string& member) {
  const std::string name = lowercased(fs::path(member).filename().string());
  for (const char* start : {".", "_about", "readme", "license", "licence", "thumbs.db"}) {
    if (name.starts_with(start)) return false;
  }
  return member.find("__MACOSX") == std::string::npos;
}

// The command keeps `path` as an argument, whatever characters it has.
[[noreturn]] void reject_with_conversion(const std::string& path, const char* description, const char* pandas_reader) {
  refuse(
      "{} is {} convert it with: python -c \"import pandas, sys; pandas.{}(sys.argv[1]).to_json(sys.stdout, "
      "orient='records', lines=True)\" {} > pairs.jsonl",
      path, description, pandas_reader, quote_for_shell(path));
}

// A stream of members. A plain or merely compressed file has one, without a name.
class Archive {
 public:
  explicit Archive(const std::string& path) : input_(path) {
    for (const auto enable :
         {archive_read_support_filter_bzip2, archive_read_support_filter_xz, archive_read_support_filter_zstd,
          archive_read_support_format_zip, archive_read_support_format_tar, archive_read_support_format_raw,
          archive_read_support_format_empty}) {
      enable(handle_.get());
    }
    if (input_.starts_with("PAR1\x15")) reject_with_conversion(input_.name(), "a Parquet file;", "read_parquet");
    if (input_.starts_with("\x1F\x8B")) gzip_ = decompress_gzip(input_);
    // A zip file's directory is at its end, so libarchive must be able to seek.
    check(!gzip_ && !RawInput::is_standard_input(path) && fs::is_regular_file(path)
              ? archive_read_open_filename(handle_.get(), path.c_str(), block_.size())
              : archive_read_open(handle_.get(), this, nullptr, read_block, nullptr));
  }
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;

  std::optional<std::string> next_file() {
    // libarchive converts names to the locale's encoding, which by default is ASCII.
    static const locale_t utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const std::unique_ptr<std::remove_pointer_t<locale_t>, locale_t (*)(locale_t)> restorer(uselocale(utf8_locale),
                                                                                            uselocale);
    archive_entry* entry = nullptr;
    while (check(archive_read_next_header(handle_.get(), &entry)) != ARCHIVE_EOF) {
      if (archive_format(handle_.get()) == ARCHIVE_FORMAT_RAW) return "";
      const char* name = archive_entry_pathname(entry);
      if (archive_entry_filetype(entry) == AE_IFREG) return composed(name != nullptr ? name : "?");
    }
    // A tar file ends before its gzip stream's checksum.
    while (gzip_ && count_unpacked(gzip_->read(block_.data(), block_.size())) > 0) {
    }
    return std::nullopt;
  }

  std::vector<std::string> remaining_data_files() {
    std::vector<std::string> names;
    while (const auto name = next_file()) {
      if (is_data_file(*name)) names.push_back(*name);
    }
    return names;
  }

  size_t read(char* to, size_t size) {
    const ssize_t got = archive_read_data(handle_.get(), to, size);
    check(got < 0 ? ARCHIVE_FATAL : ARCHIVE_OK);
    return count_unpacked(got);
  }

  bool is_empty_file() const { return archive_format(handle_.get()) == ARCHIVE_FORMAT_EMPTY; }
  int64_t packed_bytes_read() const {
    return gzip_ ? input_.get_byte_count() : archive_filter_bytes(handle_.get(), -1);
  }
  std::string name() const { return input_.name(); }

 private:
  static la_ssize_t read_block(archive* /*handle*/, void* context, const void** block) {
    Archive& self = *static_cast<Archive*>(context);
    *block = self.block_.data();
    try {
      return static_cast<la_ssize_t>(
          (self.gzip_ ? *self.gzip_ : self.input_).read(self.block_.data(), self.block_.size()));
    } catch (...) {
      self.error_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  size_t count_unpacked(size_t size) {
    unpacked_ += static_cast<int64_t>(size);
    if (unpacked_ > kFreeBytes + kMaxExpansion * packed_bytes_read()) {
      refuse("{} unpacks to over {} times its size; if that is real text, unpack it first", name(), kMaxExpansion);
    }
    return size;
  }

  int check(int status) const {
    if (error_) std::rethrow_exception(error_);
    if (status >= ARCHIVE_WARN) return status;
    const char* cause = archive_error_string(handle_.get());
    refuse("cannot read {}: {}", name(), cause != nullptr ? cause : "it is damaged or cut short");
  }

  RawInput input_;
  std::unique_ptr<ByteSource> gzip_;
  std::string block_ = std::string(1 << 18, '\0');
  std::exception_ptr error_;
  std::unique_ptr<archive, int (*)(archive*)> handle_{archive_read_new(), archive_read_free};
  int64_t unpacked_ = 0;
};

[[noreturn]] void refuse_choice(const std::string& archive, const std::vector<std::string>& members) {
  if (members.empty()) refuse("{} holds no data file", archive);
  refuse("{} holds {}; choose by writing, for example, {}/{}", archive, join(members, ", "), archive, members.front());
}

class PackedFile final : public ByteSource {
 public:
  PackedFile(const std::string& path, const std::string& wanted)
      : archive_(path),
        size_(!RawInput::is_standard_input(path) && fs::is_regular_file(path) ? fs::file_size(path) : 0),
        chosen_(!wanted.empty()) {
    do {
      member_ = archive_.next_file();
    } while (member_ && !(chosen_ ? *member_ == composed(wanted) : is_data_file(*member_)));

    if (member_ == "" || archive_.is_empty_file()) return;
    // A file can be listed beforehand. A pipe's other members only show after the first.
    const auto members = size_ > 0 ? Archive(path).remaining_data_files() : std::vector<std::string>{};
    if (!member_ || (!chosen_ && members.size() > 1)) refuse_choice(path, members);
  }

  size_t read(char* to, size_t size) override {
    if (!member_ || ended_) return 0;
    const size_t got = archive_.read(to, size);
    ended_ = got == 0;
    if (ended_ && size_ == 0 && !archive_.remaining_data_files().empty()) {
      refuse("{} holds several data files; unpack the one to use", archive_.name());
    }
    return got;
  }

  std::string name() const override {
    return member_.value_or("").empty() ? archive_.name() : archive_.name() + "/" + member_.value_or("");
  }

  double fraction_read() const override { return ratio(archive_.packed_bytes_read(), size_); }

 private:
  Archive archive_;
  uintmax_t size_;
  bool chosen_, ended_ = false;
  std::optional<std::string> member_;
};

}  // namespace

std::unique_ptr<ByteSource> open_file(const std::string& path) {
  const std::string extension = lowercased(fs::path(path).extension().string());
  if (extension == ".xlsx" || extension == ".xls" || extension == ".ods") {
    reject_with_conversion(path, "a workbook; save its sheet as CSV in UTF-8, or", "read_excel");
  }
  for (fs::path outer = fs::path(path).parent_path(); outer.has_relative_path(); outer = outer.parent_path()) {
    if (fs::is_regular_file(outer)) {
      return std::make_unique<PackedFile>(outer, fs::path(path).lexically_relative(outer));
    }
  }
  return std::make_unique<PackedFile>(path, "");
}

}  // namespace convoy
