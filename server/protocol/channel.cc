#include "server/protocol/channel.h"

#include <sys/socket.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace orrery::protocol {
namespace {

// Bodies travel in files unless they are few, so a longer message is garbage.
constexpr uint32_t kMaxMessageBytes = 16 << 20;

absl::Status Closed() { return absl::UnavailableError("the worker's socket is closed"); }

absl::Status ReceiveBytes(int socket, char* data, size_t size) {
  while (size > 0) {
    const ssize_t count = recv(socket, data, size, 0);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return Closed();
    data += count;
    size -= count;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Send(int socket, const google::protobuf::MessageLite& message) {
  uint32_t length = 0;
  std::string bytes(sizeof length, '\0');
  message.AppendToString(&bytes);
  length = bytes.size() - sizeof length;
  std::memcpy(bytes.data(), &length, sizeof length);
  for (size_t sent = 0; sent < bytes.size();) {
    const ssize_t count = send(socket, bytes.data() + sent, bytes.size() - sent, MSG_NOSIGNAL);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return Closed();
    sent += count;
  }
  return absl::OkStatus();
}

absl::Status Receive(int socket, google::protobuf::MessageLite& message) {
  uint32_t length = 0;
  RETURN_IF_ERROR(ReceiveBytes(socket, reinterpret_cast<char*>(&length), sizeof length));
  if (length > kMaxMessageBytes) {
    return absl::DataLossError(absl::StrCat("a message claims ", length, " bytes"));
  }
  std::string bytes(length, '\0');
  RETURN_IF_ERROR(ReceiveBytes(socket, bytes.data(), length));
  if (!message.ParseFromString(bytes)) return absl::DataLossError("a message does not parse");
  return absl::OkStatus();
}

}  // namespace orrery::protocol
