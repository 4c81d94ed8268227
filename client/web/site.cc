#include "client/web/site.h"

#include <civetweb.h>
#include <unistd.h>

#include <algorithm>
#include <new>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/file.h"
#include "base/status_macros.h"

namespace orrery::web {
namespace {

struct PageFile {
  const char* name;
  const char* text;
};

constexpr PageFile kPageFiles[] = {
#include "client/web/embedded.inc"
};

// Trusted Types make the browser refuse any string as markup, so names stay text.
constexpr const char* kFixedHeaders =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'\r\n"
    "Cross-Origin-Opener-Policy: same-origin\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Referrer-Policy: same-origin\r\n"
    "Cache-Control: no-store\r\n"
    "Connection: close\r\n";

absl::StatusOr<Reply> FindPageFile(const std::string& name) {
  for (const PageFile& file : kPageFiles) {
    if (name != file.name) continue;
    return Reply{file.text, name.ends_with(".js")    ? "text/javascript; charset=utf-8"
                            : name.ends_with(".css") ? "text/css; charset=utf-8"
                            : name.ends_with(".svg") ? "image/svg+xml"
                                                     : "text/html; charset=utf-8"};
  }
  return absl::NotFoundError("no such page");
}

// On any port, so that a tunnel of ssh's works.
bool IsLoopbackHost(absl::string_view host) {
  for (const absl::string_view name : {"127.0.0.1", "localhost", "[::1]"}) {
    if (!absl::ConsumePrefix(&host, name)) continue;
    return host.empty() || (host[0] == ':' && host.find_first_not_of("0123456789", 1) == host.npos);
  }
  return false;
}

// Its time does not tell where they differ.
bool SameSecret(const std::string& given, const std::string& secret) {
  unsigned difference = given.size() != secret.size();
  for (size_t i = 0; i < std::min(given.size(), secret.size()); ++i) {
    difference |= given[i] ^ secret[i];
  }
  return difference == 0;
}

absl::StatusOr<std::string> ReadBody(mg_connection* connection) {
  constexpr int kLongestBody = 16384;
  std::string body(kLongestBody + 1, '\0');
  size_t size = 0;
  while (const int count = mg_read(connection, &body[size], body.size() - size)) {
    if (count < 0) return absl::InvalidArgumentError("the form broke off");
    size += count;
    if (size > kLongestBody) return absl::InvalidArgumentError("the form is over 16 KiB");
  }
  return body.substr(0, size);
}

std::map<std::string, std::string> ParseForm(const std::string& form) {
  const auto decode = [](const std::string& text) {
    std::string plain(text.size() + 1, '\0');
    plain.resize(std::max(0, mg_url_decode(text.c_str(), text.size(), plain.data(), plain.size(),
                                           /*is_form_url_encoded=*/1)));
    return plain;
  };
  std::map<std::string, std::string> fields;
  for (const absl::string_view field : absl::StrSplit(form, '&', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> sides =
        absl::StrSplit(field, absl::MaxSplits('=', 1));
    fields[decode(sides.first)] = decode(sides.second);
  }
  return fields;
}

int HttpStatus(absl::StatusCode code) {
  using enum absl::StatusCode;
  constexpr std::pair<absl::StatusCode, int> kStatuses[] = {{kOk, 200},
                                                            {kInvalidArgument, 400},
                                                            {kUnauthenticated, 401},
                                                            {kPermissionDenied, 403},
                                                            {kNotFound, 404},
                                                            {kOutOfRange, 404},
                                                            {kUnimplemented, 405},
                                                            {kFailedPrecondition, 409},
                                                            {kResourceExhausted, 429},
                                                            {kCancelled, 503},
                                                            {kUnavailable, 503}};
  for (const auto& [known, status] : kStatuses) {
    if (code == known) return status;
  }
  return 500;
}

int Send(mg_connection* connection, absl::StatusOr<Reply> reply) {
  const int status = HttpStatus(reply.status().code());
  if (!reply.ok())
    reply = Reply{std::string(reply.status().message()), "text/plain; charset=utf-8"};
  mg_printf(connection, "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n%s\r\n",
            status, mg_get_response_code_text(connection, status), reply->type, reply->body.size(),
            kFixedHeaders);
  mg_write(connection, reply->body.data(), reply->body.size());
  return status;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Site>> Site::Start(int port, Handler handler) {
  std::unique_ptr<Site> site(new Site);
  site->handler_ = std::move(handler);
  char secret[16];
  if (getentropy(secret, sizeof secret) != 0) return FileError("make", "a token");
  site->token_ = absl::BytesToHexString({secret, sizeof secret});

  mg_callbacks callbacks = {};
  // It answers every request, so nothing of civetweb's own is served.
  callbacks.begin_request = [](mg_connection* connection) {
    const auto* self = static_cast<const Site*>(mg_get_request_info(connection)->user_data);
    try {
      return Send(connection, self->Answer(connection));
    } catch (const std::bad_alloc&) {
      return Send(connection, absl::ResourceExhaustedError("orrery ui is out of memory"));
    }
  };
  const std::string address = absl::StrCat("127.0.0.1:", port);
  // A browser holds six connections to a host, some of them idle.
  const char* options[] = {
      "listening_ports", address.c_str(), "num_threads", "16", "tcp_nodelay", "1", nullptr};
  site->context_ = mg_start(&callbacks, site.get(), options);
  mg_server_port bound = {};
  if (site->context_ == nullptr || mg_get_server_ports(site->context_, 1, &bound) != 1) {
    return absl::FailedPreconditionError(absl::StrCat(
        "cannot listen on ", address, "; choose another --port, or leave it out for a free one"));
  }
  site->port_ = bound.port;
  return site;
}

Site::~Site() {
  if (context_ != nullptr) mg_stop(context_);
}

std::string Site::link() const {
  return absl::StrCat("http://127.0.0.1:", port_, "/#token=", token_);
}

absl::StatusOr<Reply> Site::Answer(mg_connection* connection) const {
  const auto text = [](const char* value) { return std::string(value != nullptr ? value : ""); };
  const auto header = [&](const char* name) { return text(mg_get_header(connection, name)); };
  const mg_request_info& info = *mg_get_request_info(connection);
  const std::string method = info.request_method;
  const std::string path = text(info.local_uri);
  if (!IsLoopbackHost(header("Host"))) {
    return absl::PermissionDeniedError("this page answers only as 127.0.0.1 or localhost");
  }
  const std::string origin = header("Origin");
  if (!origin.empty() && origin != "http://" + header("Host")) {
    return absl::PermissionDeniedError("this page is closed to other sites");
  }
  const bool api = path.starts_with("/api/");
  const bool post = method == "POST";
  if (method != "GET" && !(api && post)) return absl::UnimplementedError("no such method here");
  if (!api) return FindPageFile(path.size() > 1 ? path.substr(1) : "index.html");

  if (!SameSecret(header("Authorization"), "Bearer " + token_)) {
    return absl::UnauthenticatedError("open the whole link that `orrery ui` printed");
  }
  ASSIGN_OR_RETURN(const std::string form, post ? ReadBody(connection) : text(info.query_string));
  return handler_({post, path.substr(std::size("/api/") - 1), ParseForm(form)});
}

}  // namespace orrery::web
