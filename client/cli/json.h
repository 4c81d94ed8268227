// What --json prints. Each function returns one object on one line.
#ifndef ORRERY_CLIENT_CLI_JSON_H_
#define ORRERY_CLIENT_CLI_JSON_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/cli/sweep_table.h"
#include "client/formats/reading.h"
#include "client/render/render.h"

namespace orrery::v1 {
class Device;
class Event;
class Frame;
class Group;
class Job;
}  // namespace orrery::v1

namespace orrery::cli {

// What is not known yet is null.
std::string JobJson(const v1::Job& job);
// The same with the frames' diagnostics and the events. `ids` are the bodies', or empty.
std::string WatchJson(const v1::Job& job, const std::vector<v1::Frame>& frames,
                      const std::vector<v1::Event>& events, std::span<const int64_t> ids);
std::string JobsJson(const std::vector<v1::Job>& jobs);
std::string DeletedJson(const std::vector<std::string>& ids);
std::string GroupJson(const v1::Group& group);
std::string DeviceJson(const v1::Device& device);
std::string DevicesJson(const std::vector<v1::Device>& devices);
std::string FileJson(const std::string& path, const formats::Reading& reading);
std::string SweepJson(const std::string& group, int64_t reused, const SweepTable& table);
std::string RenderJson(const std::string& path, const render::Report& report);
std::string ErrorJson(const absl::Status& status);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_JSON_H_
