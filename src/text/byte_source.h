#pragma once

#include <memory>
#include <string>

namespace convoy {

// The bytes of a user's file or pipe.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Reads up to `size` bytes. It returns 0 only at the end.
  virtual size_t read(char* to, size_t size) = 0;
  // For messages, and for the extension: "spa-eng.zip/spa.txt".
  virtual std::string name() const = 0;
  // How much has been read, from 0 to 1; 0 for a pipe.
  virtual double fraction_read() const { return 0; }
  // Whether read() would return without waiting for a writer.
  virtual bool ready() const { return true; }
};

// A file, plain or packed by gzip, bzip2, xz, zstd, zip or tar. "-" is standard input. An archive stands for its one
// data file, and "archive.zip/name" for a chosen one.
std::unique_ptr<ByteSource> open_file(const std::string& path);

// Standard input as it arrives. Telling a packed stream would mean reading ahead, so this one is never unpacked.
std::unique_ptr<ByteSource> open_live_input();

// Converts from one of iconv's encodings to UTF-8.
std::unique_ptr<ByteSource> converted(std::unique_ptr<ByteSource> source, const std::string& encoding);

}  // namespace convoy
