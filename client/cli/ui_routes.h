// What the page asks of a server.
#ifndef ORRERY_CLIENT_CLI_UI_ROUTES_H_
#define ORRERY_CLIENT_CLI_UI_ROUTES_H_

#include <string>

#include "absl/status/statusor.h"
#include "client/cpp/client.h"
#include "client/web/site.h"

namespace orrery::cli {

// Jobs and devices are as --json prints them. `address` is empty for a private server.
//   GET  server                      its address, and the most points in a frame
//   GET  devices, jobs?limit=K, jobs/ID
//   GET  jobs/ID/history?first=K     the time and energy error of some frames from K on, and for a
//                                    few bodies their positions and velocities
//   GET  jobs/ID/points?frame=K      as in client/web/points.h
//   POST jobs                        a model, by the options of `submit` without their dashes
//   POST jobs/ID/pause, resume, cancel
absl::StatusOr<web::Reply> AnswerPage(const client::Client& client, const std::string& address,
                                      const web::Request& request);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_UI_ROUTES_H_
