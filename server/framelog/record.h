// The stored form of bodies, format version 1. A record is this header, then `length` bytes of a
// serialised v1::Bodies, or of the message that protocol.proto names for its extent.
#ifndef ORRERY_SERVER_FRAMELOG_RECORD_H_
#define ORRERY_SERVER_FRAMELOG_RECORD_H_

#include <xxhash.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace orrery::framelog {

inline constexpr std::array<char, 3> kMagic = {'O', 'R', 'L'};
inline constexpr uint8_t kFormatVersion = 1;
inline constexpr uint32_t kMaxRecordBytes = 4 << 20;

struct RecordHeader {
  std::array<char, 3> magic = kMagic;
  uint8_t version = kFormatVersion;
  uint32_t length = 0;
  uint64_t checksum = 0;
};
static_assert(sizeof(RecordHeader) == 16);

// Seeded with the record's offset in its segment, so that a whole record in the wrong place fails
// too.
inline uint64_t Checksum(std::string_view payload, int64_t offset) {
  return XXH3_64bits_withSeed(payload.data(), payload.size(), offset);
}

}  // namespace orrery::framelog

#endif  // ORRERY_SERVER_FRAMELOG_RECORD_H_
