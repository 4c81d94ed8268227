// A frame as a row of either store: its number, a checksum and a serialised StoredFrame.
#ifndef ORRERY_SERVER_JOBS_FRAME_ROWS_H_
#define ORRERY_SERVER_JOBS_FRAME_ROWS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "server/framelog/record.h"
#include "server/protocol/protocol.pb.h"

namespace orrery::jobs {

inline int64_t FrameChecksum(std::string_view bytes, int64_t number) {
  return static_cast<int64_t>(framelog::Checksum(bytes, number));
}

// Adds a row to `frames`, which start at number `first`, if it is the next one and is sound.
inline bool TakeFrame(std::string_view bytes, int64_t checksum, int64_t first,
                      std::vector<protocol::StoredFrame>& frames) {
  protocol::StoredFrame frame;
  if (checksum != FrameChecksum(bytes, first + std::ssize(frames)) ||
      !frame.ParseFromArray(bytes.data(), bytes.size())) {
    return false;
  }
  frames.push_back(std::move(frame));
  return true;
}

inline absl::Status DamagedFrame(const std::string& id, int64_t number) {
  return absl::DataLossError(
      absl::StrCat("frame ", number, " of job ", id, " is damaged in the job database"));
}

}  // namespace orrery::jobs

#endif  // ORRERY_SERVER_JOBS_FRAME_ROWS_H_
