// All that the program prints: results on stdout; notes, warnings and progress on stderr.
#ifndef ORRERY_CLIENT_CLI_CONSOLE_H_
#define ORRERY_CLIENT_CLI_CONSOLE_H_

#include <set>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace orrery::cli {

// Keeps the progress bar below everything else. Text for stderr is made printable here; results
// are printed as they are. For one thread.
class Console {
 public:
  explicit Console(bool quiet);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { EndProgress(); }

  void Result(const std::string& text);
  // Sends results to stderr, because a file is being written to stdout.
  void YieldStdout() { stdout_taken_ = true; }

  // Dropped if quiet.
  void Note(const std::string& text);
  void Warn(const std::string& text);
  // For what each of many files would repeat.
  void WarnOnce(const std::string& text);
  void Error(const std::string& text);

  // A bar on a terminal; elsewhere a plain line now and then. `fraction` is from 0 to 1.
  void Progress(double fraction, const std::string& text);
  void EndProgress();

  // Whether whoever reads the results has seen the notes too.
  bool notes_beside_results() const { return !quiet_ && (one_file_ || stdout_taken_); }
  bool stdout_taken() const { return stdout_taken_; }
  bool printed_result() const { return printed_result_; }
  // An error if a result could not be written.
  const absl::Status& status() const { return status_; }

 private:
  void Say(const char* label, const char* colour, const std::string& text);
  void EraseBar();
  void DrawBar();

  bool quiet_;
  bool terminal_;
  bool colour_;
  bool unicode_;
  bool one_file_;  // Behind stdout and stderr.
  bool stdout_taken_ = false;
  bool printed_result_ = false;
  absl::Status status_;
  std::set<std::string> warned_;

  bool bar_shown_ = false;
  double fraction_ = 0;
  std::string progress_text_;
  absl::Time started_;
  absl::Time last_line_;
};

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_CONSOLE_H_
