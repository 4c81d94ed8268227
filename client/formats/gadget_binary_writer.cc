#include <array>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/binary_numbers.h"
#include "client/formats/gadget.h"
#include "client/formats/gadget_binary.h"

namespace orrery::formats {
namespace {

class BlockWriter {
 public:
  BlockWriter(const Writing& writing, bool labelled)
      : writing_(writing),
        bodies_(writing.bodies),
        groups_(writing, kGadgetTypes, GadgetType),
        labelled_(labelled) {}

  absl::Status Write() {
    const int64_t count = bodies_.size();
    if (12 * count + 8 > UINT32_MAX) {
      return writing_.Refuse("a block of GADGET's binary formats holds 4 GB at most; use .hdf5");
    }
    const int64_t weighed = FillMassTable();
    std::vector<std::span<const double>> narrowed = {bodies_.position, bodies_.velocity};
    if (weighed > 0) narrowed.emplace_back(bodies_.mass);
    RETURN_IF_ERROR(CheckNarrowing(writing_, narrowed));
    if (std::ranges::any_of(bodies_.type, [](int32_t type) { return GadgetType(type) != type; })) {
      writing_.Note("types other than 0 to 5 become 1");
    }
    const std::string header = MakeHeader();
    RETURN_IF_ERROR(Frame("HEAD", header.size(), [&] { return writing_.file.Write(header); }));
    RETURN_IF_ERROR(WriteVectors("POS ", bodies_.position));
    RETURN_IF_ERROR(WriteVectors("VEL ", bodies_.velocity));
    RETURN_IF_ERROR(WriteIds());
    if (weighed > 0) RETURN_IF_ERROR(Frame("MASS", 4 * weighed, [&] { return WriteMasses(); }));
    if (groups_.count(0) == 0) return absl::OkStatus();
    // Readers count on these wherever there is gas.
    writing_.Note("type 0 is gas, and gets zeros for its energy, density and smoothing length");
    for (const char* label : {"U   ", "RHO ", "HSML"}) {
      RETURN_IF_ERROR(WriteBlock(label, groups_.count(0), 4, [](int64_t, char*) {}));
    }
    return absl::OkStatus();
  }

 private:
  // Returns how many bodies need a mass of their own.
  int64_t FillMassTable() {
    int64_t weighed = 0;
    for (int type = 0; type < kGadgetTypes; ++type) {
      const int64_t first = groups_.first(type);
      const int64_t count = groups_.count(type);
      if (count > 0) table_[type] = bodies_.mass[groups_[first]];
      for (int64_t i = 1; i < count && table_[type] != 0; ++i) {
        if (bodies_.mass[groups_[first + i]] != table_[type]) table_[type] = 0;
      }
      if (table_[type] == 0) weighed += count;
    }
    return weighed;
  }

  std::string MakeHeader() const {
    std::string header(256, '\0');
    for (int type = 0; type < kGadgetTypes; ++type) {
      StoreNumber<uint32_t>(groups_.count(type), &header[4 * type]);
      StoreNumber<double>(table_[type], &header[24 + 8 * type]);
      StoreNumber<uint32_t>(groups_.count(type), &header[96 + 4 * type]);
    }
    StoreNumber<double>(bodies_.time.value_or(0), &header[72]);
    StoreNumber<int32_t>(1, &header[124]);  // The number of files.
    StoreNumber<double>(1, &header[152]);   // HubbleParam, which readers divide by.
    return header;
  }

  template <typename Content>
  absl::Status Frame(const char* label, uint32_t bytes, const Content& content) const {
    std::string start;
    if (labelled_) {
      AppendBytes<uint32_t>(8, start);
      start += label;
      AppendBytes<uint32_t>(bytes + 8, start);
      AppendBytes<uint32_t>(8, start);
    }
    AppendBytes<uint32_t>(bytes, start);
    RETURN_IF_ERROR(writing_.file.Write(start));
    RETURN_IF_ERROR(content());
    return writing_.file.Write(start.substr(start.size() - 4));
  }

  template <typename Fill>
  absl::Status WriteBlock(const char* label, int64_t count, int64_t bytes, const Fill& fill) const {
    return Frame(label, count * bytes,
                 [&] { return WriteRecords(writing_.file, count, bytes, fill); });
  }

  absl::Status WriteVectors(const char* label, const std::vector<double>& vectors) const {
    return WriteBlock(label, bodies_.size(), 12, [&](int64_t place, char* bytes) {
      const double* vector = &vectors[3 * groups_[place]];
      for (int64_t axis = 0; axis < 3; ++axis) {
        StoreNumber<float>(static_cast<float>(vector[axis]), bytes + 4 * axis);
      }
    });
  }

  absl::Status WriteIds() const {
    const std::span<const int64_t> ids = GadgetIds(writing_);
    if (std::ranges::any_of(ids, [](int64_t id) { return id < 0; })) {
      writing_.Note("its ids are unsigned, so other readers take a negative one for 2^64 more");
    }
    const bool wide =
        std::ranges::any_of(ids, [](int64_t id) { return id < 0 || id > UINT32_MAX; });
    return WriteBlock("ID  ", bodies_.size(), wide ? 8 : 4, [&](int64_t place, char* bytes) {
      const int64_t id = ids.empty() ? groups_[place] + 1 : ids[groups_[place]];
      wide ? StoreNumber<int64_t>(id, bytes) : StoreNumber<uint32_t>(id, bytes);
    });
  }

  absl::Status WriteMasses() const {
    for (int type = 0; type < kGadgetTypes; ++type) {
      if (table_[type] != 0) continue;
      const auto fill = [&, first = groups_.first(type)](int64_t place, char* bytes) {
        StoreNumber<float>(static_cast<float>(bodies_.mass[groups_[first + place]]), bytes);
      };
      RETURN_IF_ERROR(WriteRecords(writing_.file, groups_.count(type), 4, fill));
    }
    return absl::OkStatus();
  }

  const Writing& writing_;
  const Snapshot& bodies_;
  const Grouping groups_;
  const bool labelled_;
  std::array<double, kGadgetTypes> table_ = {};
};

}  // namespace

absl::Status WriteGadget1(const Writing& writing) {
  return BlockWriter(writing, /*labelled=*/false).Write();
}

absl::Status WriteGadget2(const Writing& writing) {
  return BlockWriter(writing, /*labelled=*/true).Write();
}

}  // namespace orrery::formats
