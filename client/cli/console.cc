#include "client/cli/console.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "client/cli/display.h"

namespace orrery::cli {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";
constexpr absl::string_view kIndent = "  ";
constexpr const char* kPlain = "\x1b[0m";

bool LocaleIsUtf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string locale = absl::AsciiStrToLower(Environment(name));
    if (!locale.empty()) return absl::StrContains(locale, "utf");
  }
  return false;
}

bool StdoutIsStderr() {
  struct stat out = {};
  struct stat err = {};
  return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
         out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

int TerminalWidth() {
  winsize size = {};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

// Breaks at spaces, since a terminal would break inside words. `used` columns are taken already.
std::string Wrap(const std::string& line, size_t used, size_t width) {
  std::string wrapped;
  for (const absl::string_view word : absl::StrSplit(line, ' ', absl::SkipEmpty())) {
    if (!wrapped.empty()) {
      const bool fits = used + 1 + word.size() < width;
      absl::StrAppend(&wrapped, fits ? " " : absl::StrCat("\n", kIndent));
      used = fits ? used + 1 : kIndent.size();
    }
    absl::StrAppend(&wrapped, word);
    used += word.size();
  }
  return wrapped;
}

void WriteToStderr(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace

Console::Console(bool quiet)
    : quiet_(quiet),
      terminal_(isatty(STDERR_FILENO) == 1 && Environment("TERM") != "dumb"),
      colour_(terminal_ && Environment("NO_COLOR").empty()),
      unicode_(LocaleIsUtf8()),
      one_file_(StdoutIsStderr()),
      started_(absl::Now()),
      last_line_(started_) {}

void Console::Result(const std::string& text) {
  printed_result_ = true;
  EraseBar();
  if (stdout_taken_) {
    if (!quiet_) WriteToStderr(text);
  } else if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() ||
             std::fflush(stdout) != 0) {
    status_.Update(FileError("write", "standard output"));
  }
  DrawBar();
}

void Console::Note(const std::string& text) {
  if (!quiet_) Say("", "", text);
}

void Console::Warn(const std::string& text) { Say("warning: ", "\x1b[1;33m", text); }

void Console::WarnOnce(const std::string& text) {
  if (warned_.insert(text).second) Warn(text);
}

void Console::Error(const std::string& text) {
  EndProgress();
  Say("error: ", "\x1b[1;31m", text);
}

void Console::Say(const char* label, const char* colour, const std::string& text) {
  std::string lines = colour_ && *label != '\0' ? absl::StrCat(colour, label, kPlain) : label;
  // Later lines are indented, so that quoted text cannot pass for a message of ours.
  absl::string_view indent;
  for (const absl::string_view line :
       absl::StrSplit(absl::StripTrailingAsciiWhitespace(text), '\n')) {
    std::string shown = Printable(std::string(line));
    if (terminal_ && *label != '\0') {
      shown = Wrap(shown, indent.empty() ? std::strlen(label) : indent.size(), TerminalWidth());
    }
    absl::StrAppend(&lines, indent, shown, "\n");
    indent = kIndent;
  }
  EraseBar();
  WriteToStderr(lines);
  DrawBar();
}

void Console::Progress(double fraction, const std::string& text) {
  if (quiet_) return;
  fraction_ = fraction > 0 ? std::min(fraction, 1.0) : 0;
  progress_text_ = absl::StrFormat("%3d%%  %s", static_cast<int>(100 * fraction_), Printable(text));
  bar_shown_ = terminal_;
  DrawBar();
  // Ever more rarely, so that a run of days does not fill a log.
  const absl::Time now = absl::Now();
  if (!terminal_ &&
      now - last_line_ >= std::clamp((now - started_) / 5, absl::Seconds(2), absl::Minutes(10))) {
    last_line_ = now;
    WriteToStderr(progress_text_ + "\n");
  }
}

void Console::EndProgress() {
  EraseBar();
  bar_shown_ = false;
}

void Console::EraseBar() {
  if (bar_shown_) WriteToStderr(kEraseLine);
}

void Console::DrawBar() {
  if (!bar_shown_) return;
  const int width = TerminalWidth();
  const int cells = std::min(width / 4, 40);
  const int full = static_cast<int>(fraction_ * cells);
  std::string line = colour_ ? "\r\x1b[36m" : "\r";
  for (int cell = 0; cell < full; ++cell) line += unicode_ ? "━" : "#";
  if (colour_) absl::StrAppend(&line, kPlain, "\x1b[2m");
  for (int cell = full; cell < cells; ++cell) line += unicode_ ? "─" : "-";
  // The last column stays free: a line that wrapped could not be erased.
  absl::StrAppend(&line, colour_ ? kPlain : "", " ",
                  Shorten(progress_text_, std::max(width - cells - 2, 0)), "\x1b[K");
  WriteToStderr(line);
}

}  // namespace orrery::cli
