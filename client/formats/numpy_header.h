// The header of a .npy file: a Python literal that gives the array's type, order and shape.
#ifndef ORRERY_CLIENT_FORMATS_NUMPY_HEADER_H_
#define ORRERY_CLIENT_FORMATS_NUMPY_HEADER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/binary_numbers.h"

namespace orrery::formats {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyField {
  std::string name;
  int64_t offset = 0;
  char kind = 'V';                 // NumPy's letter: 'f' for reals, 'U' for text, and so on.
  std::optional<NumberType> type;  // Absent if it holds no numbers that we read.
  int64_t count = 1;               // Of a field that is an array itself.
};

struct NpyHeader {
  std::vector<NpyField> fields;  // A plain array has one, with no name.
  bool structured = false;
  int64_t item_bytes = 0;
  std::vector<int64_t> shape;
  bool fortran_order = false;
  int64_t items = 1;  // The product of the shape.
};

// Takes the header from `source`, and makes sure that the array fits in the `bytes` that the source
// had. `name` is for messages.
absl::StatusOr<NpyHeader> ReadNpyHeader(const std::string& name, const ByteSource& source,
                                        int64_t bytes);

// All that comes before the numbers. `type` is a Python literal, as '<f8' with its quotes.
std::string MakeNpyHeader(const std::string& type, const std::vector<int64_t>& shape);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_NUMPY_HEADER_H_
