#include "client/formats/binary_numbers.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/binary_reading.h"

namespace orrery::formats {
namespace {

struct HalfFloat {
  uint16_t bits;
};

double Widen(HalfFloat half) {
  const int exponent = half.bits >> 10 & 31;
  const int fraction = half.bits & 1023;
  const double size = exponent == 0    ? std::ldexp(fraction, -24)
                      : exponent == 31 ? NAN
                                       : std::ldexp(fraction + 1024, exponent - 25);
  return half.bits >> 15 ? -size : size;
}

template <typename T>
auto Widen(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<double>(value);
  } else {
    return static_cast<int64_t>(value);  // NOLINT(bugprone-signed-char-misuse): it is a number.
  }
}

// Returns whether all the values fitted.
template <typename From, typename To>
bool ConvertField(const char* bytes, int64_t count, int64_t record_bytes, const RecordField& field,
                  To* to) {
  const std::endian order = field.type.order;
  const int64_t stride = field.stride;
  bytes += field.offset;
  for (int64_t i = 0; i < count; ++i) {
    const auto value = Widen(LoadNumber<From>(bytes + i * record_bytes, order));
    if constexpr (std::is_integral_v<To>) {
      constexpr To kLeast = std::numeric_limits<To>::min();
      if constexpr (std::is_integral_v<decltype(value)>) {
        if (!std::in_range<To>(value)) return false;
        if (std::is_same_v<From, uint64_t> && value < 0 && !field.keeps_bits) return false;
      } else if (!(value >= kLeast && value < -1.0 * kLeast) || value != std::trunc(value)) {
        return false;
      }
    }
    if constexpr (std::is_same_v<From, uint64_t> && std::is_same_v<To, double>) {
      to[i * stride] = static_cast<double>(static_cast<uint64_t>(value));
    } else {
      to[i * stride] = static_cast<To>(value);
    }
  }
  return true;
}

template <typename To>
auto* FindConverter(const NumberType& type) {
  const bool sign = type.kind == NumberType::kSigned;
  if (type.kind == NumberType::kReal) {
    return type.bytes == 8   ? ConvertField<double, To>
           : type.bytes == 4 ? ConvertField<float, To>
           : type.bytes == 2 ? ConvertField<HalfFloat, To>
                             : ConvertField<long double, To>;
  }
  if (type.bytes == 8) return sign ? ConvertField<int64_t, To> : ConvertField<uint64_t, To>;
  if (type.bytes == 4) return sign ? ConvertField<int32_t, To> : ConvertField<uint32_t, To>;
  if (type.bytes == 2) return sign ? ConvertField<int16_t, To> : ConvertField<uint16_t, To>;
  return sign ? ConvertField<int8_t, To> : ConvertField<uint8_t, To>;
}

}  // namespace

bool NumberType::supported() const {
  if (bytes == 2 || bytes == 4 || bytes == 8) return true;
  return kind == kReal ? bytes == sizeof(long double) && order == std::endian::native : bytes == 1;
}

ByteSource BytesFrom(const InputFile& file, int64_t offset) {
  return [&file, offset](std::span<char> bytes) mutable {
    return file.ReadAt(std::exchange(offset, offset + std::ssize(bytes)), bytes);
  };
}

absl::Status ReadRecords(const std::string& name, const ByteSource& source, int64_t count,
                         int64_t record_bytes, std::span<const RecordField> fields) {
  // Small enough to stay in the cache from one field to the next.
  const int64_t block_records = std::min(count, (int64_t{1} << 17) / record_bytes + 1);
  std::string block(block_records * record_bytes, '\0');
  for (int64_t first = 0; first < count; first += block_records) {
    const int64_t records = std::min(block_records, count - first);
    RETURN_IF_ERROR(source(std::span(block).first(records * record_bytes)));
    for (const RecordField& field : fields) {
      const auto convert = [&]<typename To>(To* to) {
        return FindConverter<To>(field.type)(block.data(), records, record_bytes, field,
                                             to + first * field.stride);
      };
      if (!std::visit(convert, field.to)) {
        return Malformed(name, absl::StrCat(field.name, " must hold whole numbers that fit"));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace orrery::formats
