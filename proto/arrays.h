// v1::Array to and from C++ values, for client and server alike.
#ifndef ORRERY_PROTO_ARRAYS_H_
#define ORRERY_PROTO_ARRAYS_H_

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/status/statusor.h"
#include "orrery/v1/bodies.pb.h"

namespace orrery {

static_assert(std::endian::native == std::endian::little, "arrays are copied as they lie");

// Bodies in one message or stored record: about 1 MiB.
inline constexpr int64_t kChunkBodies = 16384;

template <typename T>
inline constexpr v1::DType kDType = std::is_same_v<T, double>    ? v1::DTYPE_FLOAT64
                                    : std::is_same_v<T, float>   ? v1::DTYPE_FLOAT32
                                    : std::is_same_v<T, int64_t> ? v1::DTYPE_INT64
                                    : std::is_same_v<T, int32_t> ? v1::DTYPE_INT32
                                                                 : v1::DTYPE_UNSPECIFIED;

// 0 for a dtype that is unspecified or unknown.
int ElementBytes(v1::DType dtype);

// Makes `array` hold `values`, with shape [n] if `columns` is 1 and [n, columns] otherwise.
template <typename T>
void SetArray(std::span<const T> values, int columns, v1::Array& array) {
  static_assert(kDType<T> != v1::DTYPE_UNSPECIFIED);
  array.set_dtype(kDType<T>);
  array.clear_shape();
  array.add_shape(static_cast<int64_t>(values.size()) / columns);
  if (columns > 1) array.add_shape(columns);
  array.mutable_data()->assign(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

// Checks that dtype, shape and length agree with each other and with `columns`, and returns the
// number of rows. Errors are INVALID_ARGUMENT and start with `field`.
absl::StatusOr<int64_t> CheckArray(const v1::Array& array, int columns, bool real,
                                   const std::string& field);

// Appends the elements of an array, converting them from its dtype.
template <typename T>
void AppendArray(const v1::Array& array, std::vector<T>& values) {
  const auto append = [&]<typename Stored>(Stored element) {
    const size_t start = values.size();
    const size_t count = array.data().size() / sizeof element;
    const char* data = array.data().data();
    values.resize(start + count);
    for (size_t i = 0; i < count; ++i) {
      std::memcpy(&element, data + i * sizeof element, sizeof element);
      values[start + i] = static_cast<T>(element);
    }
  };
  if (array.dtype() == v1::DTYPE_FLOAT64) append(double{});
  if (array.dtype() == v1::DTYPE_FLOAT32) append(float{});
  if (array.dtype() == v1::DTYPE_INT64) append(int64_t{});
  if (array.dtype() == v1::DTYPE_INT32) append(int32_t{});
}

}  // namespace orrery

#endif  // ORRERY_PROTO_ARRAYS_H_
