#include "tests/fuzz/mutate.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <random>
#include <string>

#include "tests/fuzz/libfuzzer.h"

namespace orrery {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;
using Random = std::minstd_rand;

template <typename T>
T Changed(T value, Random& random) {
  using Limits = std::numeric_limits<T>;
  const std::array<T, 8> edges = {0,
                                  1,
                                  static_cast<T>(-1),
                                  Limits::max(),
                                  Limits::lowest(),
                                  Limits::denorm_min(),
                                  Limits::infinity(),
                                  Limits::quiet_NaN()};
  if (random() % 2 == 0) return edges[random() % edges.size()];
  LLVMFuzzerMutate(reinterpret_cast<char*>(&value), sizeof value, sizeof value);
  return value;
}

std::string ChangedBytes(std::string bytes, bool text, Random& random) {
  const size_t size = bytes.size();
  // An array stays one only at its own length.
  const bool keep_length = !text && size > 0 && random() % 4 != 0;
  bytes.resize(keep_length ? size : 2 * size + 8);
  const size_t changed = LLVMFuzzerMutate(bytes.data(), size, bytes.size());
  if (!keep_length) bytes.resize(changed);
  if (text) std::erase_if(bytes, [](char c) { return (c & 0x80) != 0; });
  return bytes;
}

// One field, or one element of it, at any depth.
void ChangeField(Message& message, Random& random) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  const Reflection& fields = *message.GetReflection();
  const FieldDescriptor* field = type.field(static_cast<int>(random() % type.field_count()));
  if (random() % 8 == 0) return fields.ClearField(&message, field);
  const bool repeated = field->is_repeated();
  const int size = repeated ? fields.FieldSize(message, field) : 0;
  const int index = static_cast<int>(random() % (size + 1));

#define ORRERY_CHANGE(Type, change)                                                     \
  if (!repeated)                                                                        \
    return fields.Set##Type(&message, field, change(fields.Get##Type(message, field))); \
  if (index == size) return fields.Add##Type(&message, field, change({}));              \
  return fields.SetRepeated##Type(&message, field, index,                               \
                                  change(fields.GetRepeated##Type(message, field, index)))
  const auto number = [&]<typename T>(T) {
    return [&](T value) { return Changed(value, random); };
  };
  const auto flag = [](bool value) { return !value; };
  const auto choice = [&](int) {
    return static_cast<int>(random() % (field->enum_type()->value_count() + 1));
  };
  const auto bytes = [&](const std::string& value) {
    return ChangedBytes(value, field->type() == FieldDescriptor::TYPE_STRING, random);
  };
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      ORRERY_CHANGE(Int32, number(int32_t{}));
    case FieldDescriptor::CPPTYPE_INT64:
      ORRERY_CHANGE(Int64, number(int64_t{}));
    case FieldDescriptor::CPPTYPE_UINT32:
      ORRERY_CHANGE(UInt32, number(uint32_t{}));
    case FieldDescriptor::CPPTYPE_UINT64:
      ORRERY_CHANGE(UInt64, number(uint64_t{}));
    case FieldDescriptor::CPPTYPE_FLOAT:
      ORRERY_CHANGE(Float, number(float{}));
    case FieldDescriptor::CPPTYPE_DOUBLE:
      ORRERY_CHANGE(Double, number(double{}));
    case FieldDescriptor::CPPTYPE_BOOL:
      ORRERY_CHANGE(Bool, flag);
    case FieldDescriptor::CPPTYPE_ENUM:
      ORRERY_CHANGE(EnumValue, choice);
    case FieldDescriptor::CPPTYPE_STRING:
      ORRERY_CHANGE(String, bytes);
    case FieldDescriptor::CPPTYPE_MESSAGE:
      if (!repeated) return ChangeField(*fields.MutableMessage(&message, field), random);
      return ChangeField(index == size ? *fields.AddMessage(&message, field)
                                       : *fields.MutableRepeatedMessage(&message, field, index),
                         random);
  }
#undef ORRERY_CHANGE
}

}  // namespace

size_t MutateMessage(Message& scratch, char* data, size_t size, size_t max_size, unsigned seed) {
  Random random(seed);
  if (random() % 8 == 0 || !scratch.ParseFromArray(data, static_cast<int>(size))) {
    return LLVMFuzzerMutate(data, size, max_size);
  }
  ChangeField(scratch, random);
  const std::string bytes = scratch.SerializeAsString();
  return bytes.size() <= max_size ? bytes.copy(data, max_size) : size;
}

}  // namespace orrery
