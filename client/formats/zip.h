// As much of ZIP as .npz needs: stored or deflated members of any size, from PKWARE's APPNOTE.
#ifndef ORRERY_CLIENT_FORMATS_ZIP_H_
#define ORRERY_CLIENT_FORMATS_ZIP_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/binary_numbers.h"
#include "client/formats/input_file.h"
#include "client/formats/output_file.h"

namespace orrery::formats {

struct ZipMember {
  std::string name;
  int64_t offset = 0;  // Of its bytes, which lie within the file.
  int64_t packed_bytes = 0;
  int64_t bytes = 0;
  uint32_t crc = 0;
  bool deflated = false;
};

// `file` is seekable.
absl::StatusOr<std::vector<ZipMember>> ListZip(const InputFile& file);

// The member's bytes; taking the last checks them all. `file` must outlive the source.
ByteSource OpenZipMember(const InputFile& file, const ZipMember& member);

// Unpacks a member and keeps nothing, to show that it is as long as it claims.
absl::Status VerifyZipMember(const InputFile& file, const ZipMember& member);

// Stores members without compression, and never seeks. For one thread.
class ZipWriter {
 public:
  explicit ZipWriter(OutputFile& file) : file_(file) {}

  // Calls its argument with each piece of a member in turn.
  using Pieces = std::function<absl::Status(const std::function<absl::Status(std::string_view)>&)>;

  // Goes through `pieces` twice, since the checksum comes first.
  absl::Status Add(const std::string& name, const Pieces& pieces);
  absl::Status Finish();

 private:
  OutputFile& file_;
  uint64_t written_ = 0;
  uint64_t members_ = 0;
  std::string directory_;
};

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_ZIP_H_
