// A loaded job's side of the protocol: obeys Hold, Resume and Drop, and reports.
#ifndef ORRERY_SERVER_WORKER_CONTROL_H_
#define ORRERY_SERVER_WORKER_CONTROL_H_

#include <chrono>
#include <functional>

#include "server/worker/link.h"
#include "server/worker/mailbox.h"
#include "server/worker/recorder.h"

namespace orrery::worker {

// For the job's thread. A held job is simply one whose thread is blocked in here, so the code that
// computes needs no knowledge of time slices. Every call that can block returns CANCELLED once the
// job is dropped.
class Control {
 public:
  // How the computation shows itself. It is empty while there is nothing to show.
  struct Subject {
    std::function<absl::Status()> checkpoint;  // Adds one to the recorder, if it has moved.
    std::function<void()> note_progress;
  };

  Control(const protocol::Start& start, Mailbox& mailbox, Link& link, opencl::Device& device);

  void set_subject(Subject subject) { subject_ = std::move(subject); }
  Recorder& recorder() { return recorder_; }

  // Call often. Returns when the job may go on.
  absl::Status Obey();

  // Returns when the job may make this frame, and the recorder has room for it.
  absl::Status AwaitFrame(int64_t index);

  // Returns once all output is stored. Flush also reports it.
  absl::Status Drain() { return AwaitRecorder(Recorder::Goal::kAllStored); }
  absl::Status Flush();

  // Seconds since the start, without those spent held.
  double running_seconds() const;

 private:
  using Clock = std::chrono::steady_clock;
  using Cause = protocol::JobUpdate::Held::Cause;

  void Report(protocol::JobUpdate update);
  absl::Status AwaitRecorder(Recorder::Goal goal);
  absl::Status Hold(Cause cause, bool checkpoint);
  absl::Status ReportHeld(Cause cause, bool checkpoint);

  const protocol::Start& start_;
  Mailbox& mailbox_;
  Link& link_;
  opencl::Device& device_;
  Subject subject_;
  int64_t frame_limit_;
  Clock::time_point started_ = Clock::now();  // Moved on by the length of each hold.
  Recorder recorder_;
};

}  // namespace orrery::worker

#endif  // ORRERY_SERVER_WORKER_CONTROL_H_
