// Messages over a stream socket, each behind its 4-byte little-endian length.
#ifndef ORRERY_SERVER_PROTOCOL_CHANNEL_H_
#define ORRERY_SERVER_PROTOCOL_CHANNEL_H_

#include "absl/status/status.h"
#include "google/protobuf/message_lite.h"

namespace orrery::protocol {

// Both block. One thread may send while another receives. A closed socket is UNAVAILABLE, and
// bytes that are no message are DATA_LOSS.
absl::Status Send(int socket, const google::protobuf::MessageLite& message);
absl::Status Receive(int socket, google::protobuf::MessageLite& message);

}  // namespace orrery::protocol

#endif  // ORRERY_SERVER_PROTOCOL_CHANNEL_H_
