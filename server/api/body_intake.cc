#include "server/api/body_intake.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "proto/arrays.h"
#include "proto/body_fields.h"
#include "server/api/validation.h"

namespace orrery::api {
namespace {

std::string PathOf(const BodyField& field) { return absl::StrCat("bodies.", field.name); }

// Some rows of one array, on their way into a chunk.
struct Rows {
  const BodyField& field;
  const char* source;
  int64_t count;
  int64_t first_body;
};

bool IsLength(const BodyField& field) {
  return field.field == v1::BODY_FIELD_SOFTENING || field.field == v1::BODY_FIELD_RADIUS;
}

// Null if the value is sound.
template <typename To, typename From>
const char* Fault(From value, const BodyField& field) {
  if constexpr (std::is_floating_point_v<From>) {
    if (!std::isfinite(value)) return "must be finite";
    if (field.field == v1::BODY_FIELD_MASS && value < 0) return "a mass cannot be negative";
    if (IsLength(field) && value < 0) return "a length cannot be negative";
  } else if (field.field == v1::BODY_FIELD_ABSORBED && value != 0 && value != 1) {
    return "must be 0 or 1";
  } else if (!std::in_range<To>(value)) {
    return "must fit 32 bits";
  }
  return nullptr;
}

template <typename To, typename From>
absl::Status Convert(const Rows& rows, std::string& data) {
  const int64_t elements = rows.count * rows.field.columns;
  data.resize(data.size() + elements * sizeof(To));
  char* target = data.data() + data.size() - elements * sizeof(To);
  for (int64_t i = 0; i < elements; ++i) {
    From value;
    std::memcpy(&value, rows.source + i * sizeof value, sizeof value);
    if (const char* fault = Fault<To>(value, rows.field)) {
      const int columns = rows.field.columns;
      return FieldError(PathOf(rows.field),
                        absl::StrCat("body ", rows.first_body + i / columns, " has ",
                                     columns > 1 ? std::string(1, "xyz"[i % 3]) + " = " : "", value,
                                     " (counting from 0); ", fault));
    }
    const auto stored = static_cast<To>(value);
    std::memcpy(target + i * sizeof stored, &stored, sizeof stored);
  }
  return absl::OkStatus();
}

absl::Status Convert(const Rows& rows, v1::DType from, std::string& data) {
  if (from == v1::DTYPE_FLOAT64) return Convert<double, double>(rows, data);
  if (from == v1::DTYPE_FLOAT32) return Convert<double, float>(rows, data);
  const bool wide = from == v1::DTYPE_INT64;
  if (rows.field.stored_as == v1::DTYPE_INT64) {
    return wide ? Convert<int64_t, int64_t>(rows, data) : Convert<int64_t, int32_t>(rows, data);
  }
  return wide ? Convert<int32_t, int64_t>(rows, data) : Convert<int32_t, int32_t>(rows, data);
}

// True only if an array of kChunkBodies rows has its stored dtype and no Fault().
bool IsPlainlySound(const v1::Array& array, const BodyField& field) {
  if (array.dtype() != field.stored_as || field.field == v1::BODY_FIELD_ABSORBED) return false;
  if (array.dtype() != v1::DTYPE_FLOAT64) return true;
  constexpr uint64_t kExponentOne = uint64_t{1} << 52;
  constexpr uint64_t kExponent = 0x7FF * kExponentOne;
  constexpr size_t kBlock = 64;  // A fixed count lets the compiler use vectors.
  static_assert(kChunkBodies % kBlock == 0);
  uint64_t signs = 0;
  uint64_t carries = 0;  // Only the exponent of an infinity or a NaN carries into the top bit.
  const char* end = array.data().data() + array.data().size();
  for (const char* block = array.data().data(); block < end; block += kBlock * sizeof(double)) {
    for (size_t i = 0; i < kBlock; ++i) {
      uint64_t bits = 0;
      std::memcpy(&bits, block + i * sizeof bits, sizeof bits);
      signs |= bits;
      carries |= (bits & kExponent) + kExponentOne;
    }
  }
  const bool is_signed = field.field != v1::BODY_FIELD_MASS && !IsLength(field);
  return (carries | (is_signed ? 0 : signs)) >> 63 == 0;
}

bool CanBeStoredAsItIs(const v1::Bodies& bodies) {
  return std::ranges::all_of(kBodyFields, [&](const BodyField& field) {
    return !(bodies.*field.has)() || IsPlainlySound((bodies.*field.get)(), field);
  });
}

}  // namespace

absl::StatusOr<int64_t> CountBodies(const v1::Bodies& bodies) {
  if (!bodies.step_level().empty()) {
    return FieldError("bodies.step_level", "is the server's own; leave it out");
  }
  int64_t count = 0;
  for (const BodyField& field : kBodyFields) {
    if (!(bodies.*field.has)()) {
      if (field.input == BodyField::kRequired) return FieldError(PathOf(field), "is required");
      continue;
    }
    if (field.input == BodyField::kOutputOnly) {
      return FieldError(PathOf(field), "is an output; leave it out");
    }
    ASSIGN_OR_RETURN(const int64_t rows,
                     CheckArray((bodies.*field.get)(), field.columns,
                                field.stored_as == v1::DTYPE_FLOAT64, PathOf(field)));
    if (field.field == v1::BODY_FIELD_MASS) count = rows;
    if (rows != count) {
      return FieldError(PathOf(field),
                        absl::StrFormat("has %d bodies, but bodies.mass has %d", rows, count));
    }
  }
  return count;
}

absl::Status BodyIntake::Add(const v1::Bodies& bodies) {
  ASSIGN_OR_RETURN(const int64_t count, CountBodies(bodies));
  if (count > body_count_ - received_) {
    return FieldError(
        "header.body_count",
        absl::StrFormat("is %d, but at least %d bodies were sent", body_count_, received_ + count));
  }
  if (received_ > 0) RETURN_IF_ERROR(CheckSameFields(bodies));
  // Our own clients cut their messages as chunks, which then need no copy.
  if (count == kChunkBodies && received_ % kChunkBodies == 0 && CanBeStoredAsItIs(bodies)) {
    for (const BodyField& field : kBodyFields) {
      if ((bodies.*field.has)()) (chunk_.*field.edit)();  // For CheckSameFields().
    }
    received_ += count;
    return sink_(bodies);
  }
  for (int64_t first = 0; first < count;) {
    const int64_t taken = std::min(count - first, kChunkBodies - received_ % kChunkBodies);
    RETURN_IF_ERROR(Append(bodies, first, taken));
    first += taken;
    received_ += taken;
    if (received_ % kChunkBodies == 0 || received_ == body_count_) RETURN_IF_ERROR(sink_(chunk_));
  }
  return absl::OkStatus();
}

absl::Status BodyIntake::CheckComplete() const {
  if (received_ == body_count_) return absl::OkStatus();
  return FieldError("header.body_count",
                    absl::StrFormat("is %d, but the upload was truncated after %d bodies; nothing "
                                    "was stored, so send it again",
                                    body_count_, received_));
}

absl::Status BodyIntake::CheckSameFields(const v1::Bodies& bodies) const {
  for (const BodyField& field : kBodyFields) {
    if ((bodies.*field.has)() == (chunk_.*field.has)()) continue;
    return FieldError(PathOf(field),
                      absl::StrFormat("is %s from body %d on; every chunk needs the same fields",
                                      (bodies.*field.has)() ? "new" : "missing", received_));
  }
  return absl::OkStatus();
}

absl::Status BodyIntake::Append(const v1::Bodies& bodies, int64_t first, int64_t count) {
  const int64_t held = received_ % kChunkBodies;
  for (const BodyField& field : kBodyFields) {
    if (!(bodies.*field.has)()) continue;
    const v1::Array& from = (bodies.*field.get)();
    v1::Array& to = *(chunk_.*field.edit)();
    if (held == 0) to.mutable_data()->clear();
    const char* source = from.data().data() + first * field.columns * ElementBytes(from.dtype());
    RETURN_IF_ERROR(Convert({field, source, count, received_}, from.dtype(), *to.mutable_data()));
    to.set_dtype(field.stored_as);
    to.clear_shape();
    to.add_shape(held + count);
    if (field.columns > 1) to.add_shape(field.columns);
  }
  return absl::OkStatus();
}

}  // namespace orrery::api
