// Files that are either written whole or reported as failed, with the path and the cause.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace convoy {

namespace fs = std::filesystem;

class File {
 public:
  // `mode` is fopen's. A file that cannot be opened for reading is the user's error.
  File(fs::path path, const char* mode);

  // A file for reading and writing that vanishes when closed, however the process ends.
  static File scratch(const fs::path& folder);

  void write(std::string_view bytes);
  // Returns the bytes read, which are fewer than `size` only at the end.
  size_t read(void* to, size_t size);
  void rewind();
  void flush();
  // Has the disk begin on what was written, so that a later sync() finds less to wait for.
  void start_sync();
  // Waits until what was written is on the disk.
  void sync();

 private:
  void check(bool succeeded, const char* action) const;

  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  fs::path path_;
  std::unique_ptr<std::FILE, Closer> file_;
};

std::string read_file(const fs::path& path);

// Writes and syncs a new file.
void write_file(const fs::path& path, std::string_view bytes);

void create_folder(const fs::path& folder);

[[noreturn]] void refuse_to_overwrite(const fs::path& path);

// For use before long work: rejects an output file that exists or cannot be created. A device or a pipe may exist.
void check_output_file(const fs::path& path);

}  // namespace convoy
