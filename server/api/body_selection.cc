#include "server/api/body_selection.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "proto/arrays.h"

namespace orrery::api {
namespace {

void Narrow(const char* from, int count, char* to) {
  for (int i = 0; i < count; ++i) {
    double wide = 0;
    std::memcpy(&wide, from + i * sizeof wide, sizeof wide);
    const auto narrow = static_cast<float>(wide);
    std::memcpy(to + i * sizeof narrow, &narrow, sizeof narrow);
  }
}

}  // namespace

BodySelection::BodySelection(const v1::StreamFramesRequest& request)
    : float32_(request.float32()),
      // Any stride past the largest job sends body 0 alone; the cap keeps products in range.
      stride_(std::clamp<int64_t>(request.body_stride(), 1, int64_t{1} << 40)) {
  for (const BodyField& field : kBodyFields) {
    if (request.fields().empty() || std::ranges::count(request.fields(), field.field) > 0) {
      fields_.push_back(&field);
    }
  }
}

v1::DType BodySelection::SentAs(const BodyField& field) const {
  return float32_ && field.stored_as == v1::DTYPE_FLOAT64 ? v1::DTYPE_FLOAT32 : field.stored_as;
}

int64_t BodySelection::BodyBytes(const v1::Bodies& chunk) const {
  int64_t bytes = 0;
  for (const BodyField* field : fields_) {
    if ((chunk.*field->has)()) bytes += field->columns * ElementBytes(SentAs(*field));
  }
  return std::max<int64_t>(bytes, 1);
}

void BodySelection::Copy(const v1::Bodies& chunk, int64_t first, int64_t count,
                         v1::Bodies& out) const {
  for (const BodyField* field : fields_) {
    if (!(chunk.*field->has)()) continue;
    const int64_t stored_bytes = field->columns * ElementBytes(field->stored_as);
    const int64_t sent_bytes = field->columns * ElementBytes(SentAs(*field));
    const char* source = (chunk.*field->get)().data().data() + first * stored_bytes;
    v1::Array& array = *(out.*field->edit)();
    array.set_dtype(SentAs(*field));
    array.add_shape(count);
    if (field->columns > 1) array.add_shape(field->columns);
    std::string& data = *array.mutable_data();
    if (stride_ == 1 && sent_bytes == stored_bytes) {
      data.assign(source, count * sent_bytes);
      continue;
    }
    data.resize(count * sent_bytes);
    for (int64_t i = 0; i < count; ++i) {
      const char* row = source + i * stride_ * stored_bytes;
      if (sent_bytes == stored_bytes) {
        std::memcpy(data.data() + i * sent_bytes, row, sent_bytes);
      } else {
        Narrow(row, field->columns, data.data() + i * sent_bytes);
      }
    }
  }
}

}  // namespace orrery::api
