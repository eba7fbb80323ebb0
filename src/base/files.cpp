#include "base/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>

#include "base/errors.h"

namespace convoy {

File::File(fs::path path, const char* mode) : path_(std::move(path)), file_(std::fopen(path_.c_str(), mode)) {
  if (!file_ && *mode == 'r') refuse("cannot read {}: {}", path_.string(), std::strerror(errno));
  check(file_ != nullptr, "write");
}

File File::scratch(const fs::path& folder) {
  static std::atomic<int> made = 0;
  const fs::path path = folder / fmt::format("scratch-{}", made++);
  File file(path, "w+");
  fs::remove(path);
  return file;
}

void File::check(bool succeeded, const char* action) const {
  if (!succeeded) fail("cannot {} {}: {}", action, path_.string(), std::strerror(errno));
}

void File::write(std::string_view bytes) {
  check(bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) == 1, "write");
}

size_t File::read(void* to, size_t size) {
  const size_t got = size == 0 ? 0 : std::fread(to, 1, size, file_.get());
  check(std::ferror(file_.get()) == 0, "read");
  return got;
}

void File::rewind() { check(std::fseek(file_.get(), 0, SEEK_SET) == 0, "write"); }

void File::flush() { check(std::fflush(file_.get()) == 0, "write"); }

void File::start_sync() { sync_file_range(fileno(file_.get()), 0, 0, SYNC_FILE_RANGE_WRITE); }

void File::sync() {
  flush();
  check(fsync(fileno(file_.get())) == 0 || errno == EINVAL, "write");  // EINVAL: a pipe or a device
}

std::string read_file(const fs::path& path) {
  if (fs::is_directory(path)) refuse("{} is a folder, not a file", path.string());
  File file(path, "r");
  std::string bytes, block(1 << 16, '\0');
  while (const size_t got = file.read(block.data(), block.size())) bytes.append(block, 0, got);
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes) {
  File file(path, "w");
  file.write(bytes);
  file.sync();
}

void create_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail("cannot create {}: {}", folder.string(), error.message());
}

void refuse_to_overwrite(const fs::path& path) {
  refuse("{} already exists, and Convoy overwrites nothing; choose another name or remove it", path.string());
}

void check_output_file(const fs::path& path) {
  const bool is_stream = fs::is_character_file(path) || fs::is_fifo(path) || path.parent_path() == "/dev";
  if (is_stream && access(path.c_str(), W_OK) == 0) return;
  if (!is_stream && (fs::exists(path) || fs::is_symlink(path))) refuse_to_overwrite(path);
  const int descriptor = is_stream ? -1 : open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (descriptor < 0) refuse("cannot write {}: {}", path.string(), std::strerror(errno));
  close(descriptor);
  fs::remove(path);
}

}  // namespace convoy
