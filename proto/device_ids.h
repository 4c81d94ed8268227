// Where servers share a store, Device.id is the server's name, a slash, and the device's own id.
#ifndef ORRERY_PROTO_DEVICE_IDS_H_
#define ORRERY_PROTO_DEVICE_IDS_H_

#include <string>

namespace orrery {

inline std::string DeviceIdOn(const std::string& server, const std::string& own_id) {
  return server.empty() ? own_id : server + "/" + own_id;
}

// Empty for a single server's device.
inline std::string ServerOfDevice(const std::string& id) {
  const size_t slash = id.find('/');
  return slash == std::string::npos ? "" : id.substr(0, slash);
}

inline std::string OwnDeviceId(const std::string& id) { return id.substr(id.find('/') + 1); }

}  // namespace orrery

#endif  // ORRERY_PROTO_DEVICE_IDS_H_
