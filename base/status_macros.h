// Early returns for absl::Status and absl::StatusOr.
#ifndef ORRERY_BASE_STATUS_MACROS_H_
#define ORRERY_BASE_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define RETURN_IF_ERROR(expression)                               \
  do {                                                            \
    if (absl::Status returned_ = (expression); !returned_.ok()) { \
      return returned_;                                           \
    }                                                             \
  } while (false)

// ASSIGN_OR_RETURN(auto value, FunctionReturningStatusOr());
#define ASSIGN_OR_RETURN(target, ...) \
  ORRERY_ASSIGN_OR_RETURN(ORRERY_JOIN(result_, __LINE__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define ORRERY_ASSIGN_OR_RETURN(result, target, ...)   \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define ORRERY_JOIN(a, b) ORRERY_JOIN_EXPANDED(a, b)
#define ORRERY_JOIN_EXPANDED(a, b) a##b

#endif  // ORRERY_BASE_STATUS_MACROS_H_
