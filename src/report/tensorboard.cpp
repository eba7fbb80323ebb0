// The file is a series of TFRecords, each an Event in Protocol Buffers' wire format. The few fields used are written by
// hand, which spares the build a code generator.
#include "report/tensorboard.h"

#include <fmt/format.h>

#include <chrono>

#include "base/hash.h"

namespace convoy {
namespace {

template <class T>
std::string fixed(T value) {
  return std::string(bytes_of<T>({&value, 1}));
}

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string field(int number, int64_t value) { return varint(number << 3) + varint(value); }
std::string field(int number, double value) { return varint(number << 3 | 1) + fixed(value); }
std::string field(int number, float value) { return varint(number << 3 | 5) + fixed(value); }
std::string field(int number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}

std::string masked_crc32c(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ ((crc & 1) != 0 ? 0x82F63B78 : 0);
  }
  return fixed<uint32_t>(std::rotr(~crc, 15) + 0xA282EAD8);
}

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

fs::path new_file_in(const fs::path& folder) {
  create_folder(folder);
  return folder / fmt::format("events.out.tfevents.{:.3f}.convoy", seconds_since_1970());
}

}  // namespace

TensorBoardLog::TensorBoardLog(const fs::path& folder, int64_t first_step) : file_(new_file_in(folder), "w") {
  constexpr int kFileVersion = 3, kSessionLog = 7, kStatus = 1;
  constexpr int64_t kStart = 1;
  write_event(0, field(kFileVersion, std::string("brain.Event:2")));
  write_event(first_step, field(kSessionLog, field(kStatus, kStart)));
}

void TensorBoardLog::add(const std::string& tag, int64_t step, float value) {
  constexpr int kSummary = 5, kValue = 1, kTag = 1, kSimpleValue = 2;
  write_event(step, field(kSummary, field(kValue, field(kTag, tag) + field(kSimpleValue, value))));
}

void TensorBoardLog::write_event(int64_t step, const std::string& payload) {
  constexpr int kWallTime = 1, kStep = 2;
  const std::string event = field(kWallTime, seconds_since_1970()) + field(kStep, step) + payload,
                    length = fixed<uint64_t>(event.size());
  file_.write(length + masked_crc32c(length) + event + masked_crc32c(event));
}

}  // namespace convoy
