#include "server/physics/adaptive.h"

#include <cstring>

#include "base/status_macros.h"

namespace orrery::physics {
namespace {

// The form is the version, the regions, and the header.
size_t HeaderOffset(const std::vector<opencl::Region>& regions) {
  size_t offset = sizeof(uint64_t);
  for (const opencl::Region& region : regions) offset += region.bytes;
  return offset;
}

template <typename Pointer, typename Byte>
std::vector<Pointer> RegionPlaces(const std::vector<opencl::Region>& regions, Byte* saved) {
  std::vector<Pointer> places;
  places.reserve(regions.size());
  saved += sizeof(uint64_t);
  for (const opencl::Region& region : regions) {
    places.push_back(std::exchange(saved, saved + region.bytes));
  }
  return places;
}

}  // namespace

absl::StatusOr<std::string> SaveRegions(opencl::Device& device, uint64_t version,
                                        std::vector<opencl::Region> regions,
                                        std::span<const std::byte> header) {
  const size_t offset = HeaderOffset(regions);
  std::string saved(offset + header.size(), '\0');
  std::memcpy(saved.data(), &version, sizeof version);
  std::ranges::copy(header, reinterpret_cast<std::byte*>(saved.data() + offset));
  const std::vector<void*> places = RegionPlaces<void*>(regions, saved.data());
  RETURN_IF_ERROR(device.transfer().Download(std::move(regions), places));
  return saved;
}

absl::StatusOr<std::string> RestoreRegions(opencl::Device& device, uint64_t version,
                                           std::vector<opencl::Region> regions,
                                           const std::string& saved) {
  const size_t offset = HeaderOffset(regions);
  if (saved.size() < offset || std::memcmp(saved.data(), &version, sizeof version) != 0) {
    return absl::DataLossError("the checkpoint does not fit this job, or is of an unknown version");
  }
  const std::vector<const void*> places = RegionPlaces<const void*>(regions, saved.data());
  RETURN_IF_ERROR(device.transfer().Upload(places, std::move(regions)));
  return saved.substr(offset);
}

}  // namespace orrery::physics
