// The direct sum's tunings that an operator has stored, for devices that the defaults do not suit.
#ifndef ORRERY_SERVER_WORKER_TUNINGS_H_
#define ORRERY_SERVER_WORKER_TUNINGS_H_

#include <filesystem>
#include <vector>

#include "absl/status/statusor.h"
#include "server/opencl/discovery.h"
#include "server/physics/tuning.h"
#include "server/worker/tunings.pb.h"

namespace orrery::worker {

// $ORRERY_TUNINGS, else tunings.json in the cache folder; empty if there is none.
std::filesystem::path TuningsPath();

// A file that does not exist has no rows.
absl::StatusOr<Tunings> ReadTunings(const std::filesystem::path& path);

// Replaces the rows of one type of device, and keeps the rest.
absl::Status StoreTunings(const std::filesystem::path& path, const opencl::DeviceInfo& device,
                          const std::vector<TuningRow>& rows);

TuningRow RowOf(const opencl::DeviceInfo& device, physics::Precision precision, int bodies,
                const physics::Tuning& tuning);

// The device's own row, else its vendor's, else the default. A row that does not suit so many
// bodies is passed over.
physics::Tuning LookUp(const Tunings& tunings, const opencl::DeviceInfo& device,
                       physics::Precision precision, int count);

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_TUNINGS_H_
