// The page's web server, for this machine and this user alone.
#ifndef ORRERY_CLIENT_WEB_SITE_H_
#define ORRERY_CLIENT_WEB_SITE_H_

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

struct mg_connection;
struct mg_context;

namespace orrery::web {

struct Request {
  bool post = false;                          // Or else GET.
  std::string path;                           // After /api/.
  std::map<std::string, std::string> fields;  // Of the query, or of a POST's form.
};

struct Reply {
  std::string body;
  const char* type = "application/json";
};

// Serves the embedded files of page/ on 127.0.0.1, and passes /api/ to a handler. A request must
// name a loopback host, which stops DNS rebinding. One to /api/ must also come from the page's own
// origin, with the token. That travels in the link's fragment and then in a header, and never in a
// cookie, which every other port of this machine would get too.
class Site {
 public:
  // Called on several threads at once. An error goes to the page as plain text.
  using Handler = std::function<absl::StatusOr<Reply>(const Request&)>;

  // With `port` 0 the system picks one.
  static absl::StatusOr<std::unique_ptr<Site>> Start(int port, Handler handler);

  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  // Waits for the handlers that run.
  ~Site();

  // It holds the token.
  std::string link() const;

 private:
  Site() = default;

  absl::StatusOr<Reply> Answer(mg_connection* connection) const;

  Handler handler_;
  std::string token_;
  int port_ = 0;
  mg_context* context_ = nullptr;
};

}  // namespace orrery::web

#endif  // ORRERY_CLIENT_WEB_SITE_H_
