#pragma once

#include "text/byte_source.h"

namespace convoy {

// Decompresses all of a gzip stream's members, and checks each one's CRC and length, which libarchive does not.
// `source` must outlive the result.
std::unique_ptr<ByteSource> decompress_gzip(ByteSource& source);

}  // namespace convoy
