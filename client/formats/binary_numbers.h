// Numbers of any width and byte order, alone or as the fields of records.
#ifndef ORRERY_CLIENT_FORMATS_BINARY_NUMBERS_H_
#define ORRERY_CLIENT_FORMATS_BINARY_NUMBERS_H_

#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <variant>

#include "absl/status/status.h"
#include "client/formats/input_file.h"

namespace orrery::formats {

template <typename T>
T SwapBytes(T value) {
  if constexpr (sizeof(T) == 2) {
    return std::bit_cast<T>(__builtin_bswap16(std::bit_cast<uint16_t>(value)));
  } else if constexpr (sizeof(T) == 4) {
    return std::bit_cast<T>(__builtin_bswap32(std::bit_cast<uint32_t>(value)));
  } else if constexpr (sizeof(T) == 8) {
    return std::bit_cast<T>(__builtin_bswap64(std::bit_cast<uint64_t>(value)));
  } else {
    return value;
  }
}

template <typename T>
T LoadNumber(const char* bytes, std::endian order = std::endian::little) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return order == std::endian::native ? value : SwapBytes(value);
}

template <typename T>
void StoreNumber(std::type_identity_t<T> value, char* bytes,
                 std::endian order = std::endian::little) {
  if (order != std::endian::native) value = SwapBytes(value);
  std::memcpy(bytes, &value, sizeof value);
}

// Appends a little-endian number.
template <typename T>
void AppendBytes(std::type_identity_t<T> value, std::string& bytes) {
  bytes.resize(bytes.size() + sizeof value);
  StoreNumber<T>(value, &bytes[bytes.size() - sizeof value]);
}

struct NumberType {
  enum Kind { kReal, kSigned, kUnsigned };

  Kind kind = kReal;
  int64_t bytes = 8;
  std::endian order = std::endian::little;

  // Whole numbers of 1, 2, 4 or 8 bytes; reals of 2, 4 or 8, or this machine's long double.
  bool supported() const;
};

// One number of each record, and where those go: to[0], to[stride] and on.
struct RecordField {
  int64_t offset;
  NumberType type;
  std::variant<double*, int64_t*, int32_t*> to;
  int64_t stride = 1;
  const char* name = "";  // For messages about whole numbers.
  // An unsigned number from 2^63 on keeps its bits in a signed one, as an id may.
  bool keeps_bits = false;
};

// Fills its argument with the next bytes.
using ByteSource = std::function<absl::Status(std::span<char> bytes)>;

// The bytes of a seekable `file` from `offset` on. The file must outlive the source.
ByteSource BytesFrom(const InputFile& file, int64_t offset);

// Converts `count` records, a block at a time. A number that a whole-number target cannot hold is
// an error, which names the file `name`.
absl::Status ReadRecords(const std::string& name, const ByteSource& source, int64_t count,
                         int64_t record_bytes, std::span<const RecordField> fields);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_BINARY_NUMBERS_H_
