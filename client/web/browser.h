// Opens a secret link in the user's browser.
#ifndef ORRERY_CLIENT_WEB_BROWSER_H_
#define ORRERY_CLIENT_WEB_BROWSER_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace orrery::web {

// Other users can read a command line, so the browser is given a private file that leads on to the
// link. This owns the file.
class BrowserLaunch {
 public:
  // Whether $BROWSER names a program, or there is a desktop for xdg-open.
  static bool Possible();

  // Does not wait. `link` must need no escaping in HTML.
  static absl::StatusOr<std::unique_ptr<BrowserLaunch>> Open(const std::string& link);

  BrowserLaunch(const BrowserLaunch&) = delete;
  BrowserLaunch& operator=(const BrowserLaunch&) = delete;
  ~BrowserLaunch();

 private:
  BrowserLaunch() = default;

  std::string path_;
};

}  // namespace orrery::web

#endif  // ORRERY_CLIENT_WEB_BROWSER_H_
