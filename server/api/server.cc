#include "server/api/server.h"

#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/log.h"
#include "grpc/grpc.h"
#include "grpc/support/log.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/resource_quota.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "server/api/health.pb.h"
#include "server/api/service.h"
#include "server/api/streams.h"

namespace orrery::api {
namespace {

constexpr int kTlsReloadSeconds = 2;

std::shared_ptr<grpc::ServerCredentials> ServerCredentials(const access::Security& security) {
  if (security.tls_certificate.empty()) return grpc::InsecureServerCredentials();
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          security.tls_key, security.tls_certificate, security.tls_client_ca, kTlsReloadSeconds));
  options.watch_identity_key_cert_pairs();
  if (!security.tls_client_ca.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

void Tune(grpc::ServerBuilder& builder) {
  // Else a second server would bind the same port without a word.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);

  // Find vanished watchers, and let clients ping a quiet stream.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);

  // A fixed window: a probed one grows on a fast link, and an upload would pile up in memory.
  // It is all that an upload holds while it waits its turn; gRPC widens it for a message being
  // read.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 256 << 10);
  // The last line of defence: past it, gRPC sheds calls and connections.
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(size_t{512} << 20).SetMaxThreads(1024));
  // A thread that finds this many idle ones ends, and the next burst has to start it again.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 64);
}

}  // namespace

void CaptureLibraryLogs() {
  gpr_set_log_function([](gpr_log_func_args* line) {
    // Complaints about a malformed header quote its value.
    const bool secret = absl::StrContains(line->message, "authorization");
    LogWarning("gRPC", {{"says", secret ? "a call has malformed metadata" : line->message}});
  });
#if GOOGLE_PROTOBUF_VERSION < 4022000  // Later versions log through Abseil.
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel, const char*, int, const std::string& message) {
        LogWarning("protobuf", {{"says", message}});
      });
#endif
}

struct Server::Parts {
  Backend backend;
  Service service{backend};
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
  std::unique_ptr<grpc::Server> server;
  std::unique_ptr<Streams> streams;
  int port = 0;
};

Server::Server(const Backend& backend) : parts_(new Parts{backend}) {}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const Backend& backend,
                                                      const access::Address& address,
                                                      const access::Security& security) {
  std::unique_ptr<Server> server(new Server(backend));
  Parts& parts = *server->parts_;
  const auto* methods = v1::SubmitJobRequest::descriptor()->file()->service(0);
  for (int i = 0; i < methods->method_count(); ++i) {
    backend.metrics.AddRpc(std::string(methods->method(i)->name()));
  }
  // Never undone: gRPC's own shutdown can wait 10 s for a poller, and the process is about to end.
  grpc_init();
  grpc::EnableDefaultHealthCheckService(true);
  grpc::health::v1::HealthCheckRequest::descriptor();  // Links it in, for reflection.
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  Tune(builder);
  builder.AddListeningPort(address.ToString(), ServerCredentials(security), &parts.port);
  builder.RegisterService(&parts.service);
  parts.queue = builder.AddCompletionQueue();
  parts.server = builder.BuildAndStart();
  if (parts.server == nullptr) {
    const absl::Status status = address.CheckFree();
    return !status.ok()
               ? status
               : absl::UnavailableError(absl::StrCat("cannot listen on ", address.ToString()));
  }
  parts.streams = std::make_unique<Streams>(parts.backend, parts.service, *parts.queue);
  return server;
}

Server::~Server() { Stop(absl::ZeroDuration()); }

int Server::port() const { return parts_->port; }

void Server::SetServing(bool serving) {
  for (const char* service : {"", v1::Orrery::service_full_name()}) {
    parts_->server->GetHealthCheckService()->SetServingStatus(service, serving);
  }
}

void Server::Stop(absl::Duration grace) {
  if (parts_->server == nullptr) return;
  parts_->streams->EndAll();
  parts_->server->Shutdown(absl::ToChronoTime(absl::Now() + grace));
  parts_->streams.reset();
  parts_->server.reset();
}

}  // namespace orrery::api
