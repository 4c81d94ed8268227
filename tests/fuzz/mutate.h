// Changes to a serialised message that leave it one: most changes of bytes would not parse.
#ifndef ORRERY_TESTS_FUZZ_MUTATE_H_
#define ORRERY_TESTS_FUZZ_MUTATE_H_

#include <cstddef>

#include "google/protobuf/message.h"

namespace orrery {

// As LLVMFuzzerCustomMutator, for bytes of the type of `scratch`.
size_t MutateMessage(google::protobuf::Message& scratch, char* data, size_t size, size_t max_size,
                     unsigned seed);

}  // namespace orrery

#endif  // ORRERY_TESTS_FUZZ_MUTATE_H_
