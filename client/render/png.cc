#include "client/render/png.h"

#include <png.h>
#include <zlib.h>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace orrery::render {
namespace {

constexpr size_t kSignatureBytes = 8;

std::string BigEndian(uint32_t value) {
  std::string bytes(4, '\0');
  png_save_uint_32(reinterpret_cast<png_bytep>(bytes.data()), value);
  return bytes;
}

std::string PngChunk(const std::string& type, const std::string& data) {
  const std::string body = type + data;
  return absl::StrCat(
      BigEndian(data.size()), body,
      BigEndian(crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size())));
}

}  // namespace

absl::StatusOr<std::string> EncodePng(const Image& image) {
  png_image header = {};
  header.version = PNG_IMAGE_VERSION;
  header.width = image.width();
  header.height = image.height();
  header.format = PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(header);
  std::string bytes(size, '\0');
  if (!png_image_write_to_memory(&header, bytes.data(), &size, /*convert_to_8_bit=*/0,
                                 image.bytes().data(), /*row_stride=*/0, /*colormap=*/nullptr)) {
    return absl::InternalError(absl::StrCat("libpng: ", header.message));
  }
  bytes.resize(size);
  return bytes;
}

// Debian's libpng writes no animation, so its chunks are wrapped anew here.
absl::StatusOr<std::string> ApngEncoder::Add(const Image& image) {
  ASSIGN_OR_RETURN(const std::string still, EncodePng(image));
  std::string preamble = still.substr(0, kSignatureBytes);
  std::string pixels;
  for (size_t at = kSignatureBytes; at < still.size();) {
    const size_t length = png_get_uint_32(reinterpret_cast<png_const_bytep>(&still[at]));
    if (still.compare(at + 4, 4, "IDAT") == 0) {
      pixels.append(still, at + 8, length);
    } else if (pixels.empty()) {
      preamble.append(still, at, length + 12);
    }
    at += length + 12;
  }

  const bool first = added_++ == 0;
  std::string bytes = first ? preamble + PngChunk("acTL", BigEndian(frames_) + BigEndian(0)) : "";
  // Size, offset, a delay of 1 / fps, and two zeros: the frame replaces the one before.
  bytes += PngChunk("fcTL", absl::StrCat(BigEndian(sequence_++), BigEndian(image.width()),
                                         BigEndian(image.height()), BigEndian(0), BigEndian(0),
                                         BigEndian(1 << 16 | frames_a_second_), std::string(2, 0)));
  bytes += first ? PngChunk("IDAT", pixels) : PngChunk("fdAT", BigEndian(sequence_++) + pixels);
  if (added_ == frames_) bytes += PngChunk("IEND", "");
  return bytes;
}

}  // namespace orrery::render
