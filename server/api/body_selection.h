// The part of a stored chunk that a watcher asked for.
#ifndef ORRERY_SERVER_API_BODY_SELECTION_H_
#define ORRERY_SERVER_API_BODY_SELECTION_H_

#include <cstdint>
#include <vector>

#include "orrery/v1/orrery.pb.h"
#include "proto/body_fields.h"

namespace orrery::api {

class BodySelection {
 public:
  // `request` is valid.
  explicit BodySelection(const v1::StreamFramesRequest& request);

  int64_t stride() const { return stride_; }
  // How many of so many consecutive bodies are sent, if the first is.
  int64_t Count(int64_t bodies) const { return bodies <= 0 ? 0 : (bodies - 1) / stride_ + 1; }
  // The size of one body of such a chunk as it is sent; at least 1.
  int64_t BodyBytes(const v1::Bodies& chunk) const;
  // Fills `out` with `count` bodies of `chunk`, a stride apart from `first` on.
  void Copy(const v1::Bodies& chunk, int64_t first, int64_t count, v1::Bodies& out) const;

 private:
  v1::DType SentAs(const BodyField& field) const;

  std::vector<const BodyField*> fields_;
  bool float32_;
  int64_t stride_;
};

}  // namespace orrery::api

#endif  // ORRERY_SERVER_API_BODY_SELECTION_H_
