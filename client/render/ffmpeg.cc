#include "client/render/ffmpeg.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <span>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/process.h"
#include "base/status_macros.h"

namespace orrery::render {
namespace {

// Null if there are none. Players want 4:2:0, which wants even sides.
const char* CodecArguments(const std::string& extension) {
#define ORRERY_AS_VIDEO                                                              \
  "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709 -pix_fmt yuv420p " \
  "-colorspace bt709 -color_primaries bt709 -color_trc iec61966-2-1 "
  if (extension == ".mp4")
    return ORRERY_AS_VIDEO "-c:v libx264 -crf 18 -movflags +faststart -f mp4";
  if (extension == ".webm")
    return ORRERY_AS_VIDEO "-c:v libvpx-vp9 -crf 26 -b:v 0 -cpu-used 4 -f webm";
#undef ORRERY_AS_VIDEO
  if (extension == ".gif")
    return "-vf split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none -f gif";
  return nullptr;
}

}  // namespace

bool Ffmpeg::Makes(const std::string& extension) { return CodecArguments(extension) != nullptr; }

absl::StatusOr<std::unique_ptr<Ffmpeg>> Ffmpeg::Start(const std::string& extension, int width,
                                                      int height, int frames_a_second) {
  std::unique_ptr<Ffmpeg> ffmpeg(new Ffmpeg);
  // A socket, unlike a pipe, can be written with no SIGPIPE.
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return FileError("make", "a socket");
  }
  const Descriptor theirs(ends[0]);
  ffmpeg->input_ = Descriptor(ends[1]);
  ffmpeg->movie_ = Descriptor(memfd_create("movie", MFD_CLOEXEC));
  ffmpeg->log_ = Descriptor(memfd_create("ffmpeg-log", MFD_CLOEXEC));
  if (ffmpeg->movie_.get() < 0 || ffmpeg->log_.get() < 0) return FileError("make", "a movie");

  // By a path and not as a pipe, since it goes back to write the index.
  const std::vector<std::string> arguments = absl::StrSplit(
      absl::StrFormat("ffmpeg -nostdin -loglevel error -f rawvideo -pixel_format rgb24 -video_size "
                      "%dx%d -framerate %d -i pipe:0 %s -y /proc/self/fd/1",
                      width, height, frames_a_second, CodecArguments(extension)),
      ' ');
  const absl::StatusOr<pid_t> process =
      SpawnProgram(arguments, {{theirs.get(), STDIN_FILENO},
                               {ffmpeg->movie_.get(), STDOUT_FILENO},
                               {ffmpeg->log_.get(), STDERR_FILENO}});
  if (!process.ok()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "cannot start ffmpeg, which makes ", extension, ": ", process.status().message(),
        ". Install it, or save as .apng, which needs nothing"));
  }
  ffmpeg->process_ = *process;
  return ffmpeg;
}

Ffmpeg::~Ffmpeg() {
  if (process_ == 0) return;
  kill(process_, SIGKILL);
  Wait().IgnoreError();
}

absl::Status Ffmpeg::Wait() {
  input_ = Descriptor();
  int status = 0;
  while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
  }
  process_ = 0;
  if (status == 0) return absl::OkStatus();
  constexpr size_t kShownBytes = 1000;
  const std::string log = ReadFile(log_.alias()).value_or("").substr(0, kShownBytes);
  return absl::InternalError(absl::StrCat("ffmpeg failed (", DescribeExit(status),
                                          "); .apng needs no ffmpeg\n",
                                          absl::StripAsciiWhitespace(log)));
}

absl::Status Ffmpeg::Add(const Image& image) {
  for (std::span<const uint8_t> rest = image.bytes(); !rest.empty();) {
    const ssize_t sent = send(input_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0) {
      RETURN_IF_ERROR(Wait());
      return absl::InternalError("ffmpeg stopped before the last frame");
    }
    rest = rest.subspan(sent);
  }
  return absl::OkStatus();
}

absl::Status Ffmpeg::Finish(formats::OutputFile& file) {
  RETURN_IF_ERROR(Wait());
  ASSIGN_OR_RETURN(const std::string movie, ReadFile(movie_.alias()));
  return movie.empty() ? absl::InternalError("ffmpeg made no movie") : file.Write(movie);
}

}  // namespace orrery::render
