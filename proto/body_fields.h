// The arrays of v1::Bodies, as a table.
#ifndef ORRERY_PROTO_BODY_FIELDS_H_
#define ORRERY_PROTO_BODY_FIELDS_H_

#include <array>

#include "orrery/v1/bodies.pb.h"

namespace orrery {

struct BodyField {
  enum Input { kRequired, kOptional, kOutputOnly };

  v1::BodyField field;
  const char* name;
  int columns;
  v1::DType stored_as;
  Input input;
  bool (v1::Bodies::*has)() const;
  const v1::Array& (v1::Bodies::*get)() const;
  v1::Array* (v1::Bodies::*edit)();
};

#define ORRERY_BODY_FIELD(field, name, columns, dtype, input)                    \
  BodyField {                                                                    \
    v1::BODY_FIELD_##field, #name, columns, v1::DTYPE_##dtype, BodyField::input, \
        &v1::Bodies::has_##name, &v1::Bodies::name, &v1::Bodies::mutable_##name  \
  }
inline constexpr std::array kBodyFields = {
    ORRERY_BODY_FIELD(MASS, mass, 1, FLOAT64, kRequired),
    ORRERY_BODY_FIELD(POSITION, position, 3, FLOAT64, kRequired),
    ORRERY_BODY_FIELD(VELOCITY, velocity, 3, FLOAT64, kRequired),
    ORRERY_BODY_FIELD(ID, id, 1, INT64, kOptional),
    ORRERY_BODY_FIELD(TYPE, type, 1, INT32, kOptional),
    ORRERY_BODY_FIELD(SOFTENING, softening, 1, FLOAT64, kOptional),
    ORRERY_BODY_FIELD(RADIUS, radius, 1, FLOAT64, kOptional),
    ORRERY_BODY_FIELD(SYSTEM, system, 1, INT64, kOptional),
    ORRERY_BODY_FIELD(ABSORBED, absorbed, 1, INT32, kOptional),
    ORRERY_BODY_FIELD(ACCELERATION, acceleration, 3, FLOAT64, kOutputOnly),
    ORRERY_BODY_FIELD(POTENTIAL, potential, 1, FLOAT64, kOutputOnly),
};
#undef ORRERY_BODY_FIELD

}  // namespace orrery

#endif  // ORRERY_PROTO_BODY_FIELDS_H_
