// Any bytes of a frame or a checkpoint, even under a right checksum, are DATA_LOSS or whole arrays,
// both to a stream and to a worker. No change to a record goes unseen.
#include <string>

#include "proto/arrays.h"
#include "server/api/body_selection.h"
#include "server/api/chunk_cache.h"
#include "server/worker/stored_bodies.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/require.h"

namespace orrery {
namespace {

bool Streams(const framelog::Extent& extent) {
  const auto chunk = api::ChunkCache().Read("", extent, 0);
  Require(chunk.ok() || absl::IsDataLoss(chunk.status()));
  if (!chunk.ok()) return false;
  v1::StreamFramesRequest request;
  request.set_float32(extent.length() % 2 == 0);
  request.set_body_stride(extent.length() % 3);
  const api::BodySelection selection(request);
  const int64_t count = selection.Count((*chunk)->count);
  v1::Bodies sent;
  if (count > 0) selection.Copy((*chunk)->bodies, 0, count, sent);
  for (const BodyField& field : kBodyFields) {
    if (!(sent.*field.has)()) continue;
    const bool real = field.stored_as == v1::DTYPE_FLOAT64;
    Require(CheckArray((sent.*field.get)(), field.columns, real, "").value_or(-1) == count);
  }
  return true;
}

bool Resumes(const framelog::Extent& extent, int64_t count) {
  worker::Identities identities;
  physics::Motion motion;
  const absl::Status read =
      worker::ReadBodies({"", extent}, count, absl::OkStatus, identities, motion);
  Require(read.ok() || absl::IsDataLoss(read));
  if (!read.ok()) return false;
  framelog::Writer writer;
  const auto written = worker::WriteBodies(identities, motion, {}, absl::OkStatus, writer);
  Require(written.ok() && Streams(*written));
  return true;
}

void TryRecords(std::string_view bytes) {
  framelog::Extent extent;
  extent.set_records(bytes.data(), bytes.size());
  extent.set_length(std::ssize(bytes));
  Streams(extent);
  const absl::Status state = worker::ReadBytes({"", extent}, absl::OkStatus).status();
  Require(state.ok() || absl::IsDataLoss(state));

  v1::Bodies bodies;
  if (!bodies.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return;
  framelog::Writer writer;
  Require(writer.Append(bodies).ok());
  extent = writer.EndSet();
  const int64_t count = std::max<int64_t>(1, std::ssize(bodies.mass().data()) / 8);
  Streams(extent);
  Resumes(extent, count);

  const size_t bit = std::hash<std::string_view>()(bytes) % (8 * extent.records().size());
  char& byte = (*extent.mutable_records())[bit / 8];
  byte = static_cast<char>(byte ^ (1 << bit % 8));
  Require(!Streams(extent) && !Resumes(extent, count));
}

}  // namespace
}  // namespace orrery

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  orrery::TryRecords({data, size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size, unsigned seed) {
  orrery::v1::Bodies bodies;
  return orrery::MutateMessage(bodies, data, size, max_size, seed);
}
