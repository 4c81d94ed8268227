#include "proto/arrays.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace orrery {

int ElementBytes(v1::DType dtype) {
  if (dtype == v1::DTYPE_FLOAT64 || dtype == v1::DTYPE_INT64) return 8;
  if (dtype == v1::DTYPE_FLOAT32 || dtype == v1::DTYPE_INT32) return 4;
  return 0;
}

absl::StatusOr<int64_t> CheckArray(const v1::Array& array, int columns, bool real,
                                   const std::string& field) {
  const bool is_real = array.dtype() == v1::DTYPE_FLOAT32 || array.dtype() == v1::DTYPE_FLOAT64;
  const int element_bytes = ElementBytes(array.dtype());
  if (element_bytes == 0 || is_real != real) {
    return absl::InvalidArgumentError(
        absl::StrCat(field, ".dtype: must be ",
                     real ? "DTYPE_FLOAT64 or DTYPE_FLOAT32" : "DTYPE_INT64 or DTYPE_INT32"));
  }
  const auto& shape = array.shape();
  const std::string expected = columns == 1 ? "[n]" : absl::StrCat("[n, ", columns, "]");
  if (shape.size() != (columns == 1 ? 1 : 2)) {
    return absl::InvalidArgumentError(
        absl::StrCat(field, ".shape: has ", shape.size(), " dimensions, expected ", expected));
  }
  if (shape[0] < 0 || (columns > 1 && shape[1] != columns)) {
    return absl::InvalidArgumentError(
        absl::StrCat(field, ".shape: is [", absl::StrJoin(shape, ", "), "], expected ", expected));
  }
  // By division: a product could overflow.
  const auto bytes = static_cast<int64_t>(array.data().size());
  const int64_t row_bytes = int64_t{columns} * element_bytes;
  if (bytes % row_bytes != 0 || bytes / row_bytes != shape[0]) {
    return absl::InvalidArgumentError(
        absl::StrCat(field, ".data: ", bytes, " bytes do not make shape [",
                     absl::StrJoin(shape, ", "), "] of ", v1::DType_Name(array.dtype()), " (",
                     element_bytes, " bytes each); check the dtype and the shape"));
  }
  return shape[0];
}

}  // namespace orrery
