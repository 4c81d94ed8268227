// An orrery-server for one client, which needs no set-up and leaves nothing behind.
#ifndef ORRERY_CLIENT_CPP_PRIVATE_SERVER_H_
#define ORRERY_CLIENT_CPP_PRIVATE_SERVER_H_

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/file.h"
#include "client/cpp/options.h"

namespace orrery::client {

struct PrivateServerOptions {
  // Default: the orrery-server beside this program, or else on PATH.
  std::string program;
  // Starts the CPU too on a machine with a GPU.
  bool all_devices = false;
  // Abandons the start.
  std::stop_token stop;
};

// Owns the process and its folder under TMPDIR. The server holds a pipe from this process, and
// stops and removes the folder when that closes, so even `kill -9` cleans up. For one thread.
class PrivateServer {
 public:
  // Returns once the devices are ready. If the server exits first, the error holds what it said.
  static absl::StatusOr<std::unique_ptr<PrivateServer>> Start(
      const PrivateServerOptions& options = {});

  PrivateServer(const PrivateServer&) = delete;
  PrivateServer& operator=(const PrivateServer&) = delete;
  // Waits until the server is gone, with its jobs and frames.
  ~PrivateServer();

  // The address is good in this process only.
  ConnectOptions connect_options() const;

  // The end of the server's warnings and errors.
  std::string Log() const;

 private:
  PrivateServer() = default;

  absl::Status Spawn(const PrivateServerOptions& options);
  // Whether the process is gone, after waiting up to `timeout` for that.
  bool Reap(absl::Duration timeout);

  std::filesystem::path folder_;
  Descriptor folder_descriptor_;
  Descriptor lifeline_;
  Descriptor log_;
  pid_t process_ = 0;
  int exit_status_ = 0;
};

}  // namespace orrery::client

#endif  // ORRERY_CLIENT_CPP_PRIVATE_SERVER_H_
