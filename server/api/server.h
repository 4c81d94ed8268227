// The gRPC server: the Orrery service, health and reflection.
#ifndef ORRERY_SERVER_API_SERVER_H_
#define ORRERY_SERVER_API_SERVER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/access/address.h"
#include "server/access/security.h"
#include "server/api/backend.h"

namespace orrery::api {

// Sends the messages of gRPC and Protocol Buffers to our log. Call it before either is used.
void CaptureLibraryLogs();

// Serves from Start until Stop. One thread at a time.
class Server {
 public:
  // `security` has passed CheckSecurity. TLS files are read again every few seconds.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const Backend& backend,
                                                       const access::Address& address,
                                                       const access::Security& security);
  ~Server();

  int port() const;
  // What the health service reports.
  void SetServing(bool serving);
  // Ends the streams, gives other calls `grace` to finish, and cancels the rest.
  void Stop(absl::Duration grace);

 private:
  struct Parts;
  explicit Server(const Backend& backend);
  std::unique_ptr<Parts> parts_;
};

}  // namespace orrery::api

#endif  // ORRERY_SERVER_API_SERVER_H_
