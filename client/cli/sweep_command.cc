// orrery sweep.
#include <algorithm>
#include <filesystem>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "client/cli/commands.h"
#include "client/cli/input.h"
#include "client/cli/interrupt.h"
#include "client/cli/job_text.h"
#include "client/cli/json.h"
#include "client/cli/sweep_runner.h"
#include "client/formats/output_file.h"

namespace orrery::cli {
namespace {

namespace fs = std::filesystem;

absl::Status CheckOutputs(const Arguments& arguments) {
  const std::string& table = arguments.output;
  if (arguments.no_wait && arguments.connect.address.empty()) {
    return absl::InvalidArgumentError(
        "--no-wait needs a server that stays: name one with --server");
  }
  if (!table.empty()) {
    if (absl::AsciiStrToLower(fs::path(table).extension().string()) != ".csv" &&
        !formats::OutputFile::IsStream(table)) {
      return absl::InvalidArgumentError("-o: a sweep's table is CSV, so its name must end in .csv");
    }
    RETURN_IF_ERROR(formats::CheckWritable(table));
  }
  if (arguments.save_dir.empty()) return absl::OkStatus();
  if (const absl::Status made = CreateDirectories(arguments.save_dir); !made.ok()) {
    return absl::InvalidArgumentError(made.message());
  }
  return formats::CheckWritable(fs::path(arguments.save_dir) / "run.csv");
}

// The new table has this sweep's runs alone, so one with other results is copied aside first.
absl::Status KeepOtherResults(const SweepTable& earlier, const SweepPlan& plan,
                              const std::string& path, Console& console) {
  std::set<std::string> keys;
  for (const SweepRun& run : plan.runs) keys.insert(run.key);
  const int64_t others = std::ranges::count_if(earlier.rows, [&](const SweepRow& row) {
    return Cell(row, "state") == StateName(v1::JOB_STATE_SUCCEEDED) &&
           !keys.contains(Cell(row, "run"));
  });
  if (others == 0) return absl::OkStatus();
  std::string copy;
  std::error_code ignored;
  for (int number = 1; copy.empty() || fs::exists(copy, ignored); ++number) {
    copy = fs::path(path).replace_extension(absl::StrCat(".old", number, ".csv"));
  }
  RETURN_IF_ERROR(formats::OutputFile::Replace(copy, earlier.ToCsv()));
  console.Warn(absl::StrCat(path, " has ", Counted(others, "run", "runs"),
                            " with other parameters; that table is kept as ", copy));
  return absl::OkStatus();
}

// The main columns, rounded.
std::string FormatRuns(const SweepPlan& plan, const SweepTable& table) {
  Row columns = plan.axes;
  columns.insert(columns.end(), {"state", "steps", "energy_error", "wall_seconds"});
  std::vector<Row> rows = {columns};
  for (const SweepRow& run : table.rows) {
    Row& row = rows.emplace_back();
    for (const std::string& column : columns) {
      row.push_back(Cell(run, column));
      double value = 0;
      if (!absl::SimpleAtod(row.back(), &value)) continue;
      if (column == "energy_error") row.back() = absl::StrFormat("%.2e", value);
      if (column == "wall_seconds") row.back() = absl::StrFormat("%.3f", value);
    }
    row.push_back(Shorten(Cell(run, "message"), 60));
  }
  return FormatTable(rows);
}

absl::Status RunMissing(const Arguments& arguments, const SweepPlan& plan,
                        const std::vector<formats::Snapshot>& inputs, SweepRunner& runner,
                        Console& console) {
  Fallback fallback = Fallback::kPrivate;
  for (const SweepRun& run : plan.runs) fallback = std::max(fallback, FallbackFor(run.spec));
  ASSIGN_OR_RETURN(const Session session, Session::Open(arguments, console, fallback));
  const absl::Status status = runner.Run(session, inputs);
  console.EndProgress();
  if (!UserInterrupted()) return session.Explain(status);

  if (!runner.Cancel(session.client).ok()) {
    console.Warn(absl::StrCat("the server did not confirm every cancel; see `orrery list --group ",
                              ShellWord(plan.group), "`"));
  }
  return absl::CancelledError("interrupted; the same command does the runs that are missing");
}

void PrintResult(const Arguments& arguments, const SweepPlan& plan, const SweepRunner& runner,
                 bool saved, Console& console) {
  constexpr size_t kMostRowsShown = 50;
  const SweepTable& table = runner.table();
  if (arguments.json) return console.Result(SweepJson(plan.group, runner.reused(), table));
  if (arguments.no_wait) return console.Result(Printable(plan.group) + "\n");
  if (!saved) return console.Result(table.ToCsv());  // Whole, since this is now the only copy.
  if (console.stdout_taken()) return;
  if (arguments.output.empty() || table.rows.size() <= kMostRowsShown)
    console.Result(FormatRuns(plan, table));
  if (!arguments.output.empty()) console.Note(Fact("Saved", arguments.output));
}

}  // namespace

absl::Status Sweep(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(SweepSources sources, ReadSweepSources(arguments, console));
  ASSIGN_OR_RETURN(const SweepPlan plan, PlanSweep(arguments, sources));
  for (formats::Snapshot& bodies : sources.bodies) {
    if (CommonSoftening(bodies)) bodies.softening = {};  // The plan has it.
  }
  RETURN_IF_ERROR(CheckOutputs(arguments));
  ASSIGN_OR_RETURN(const SweepTable earlier, SweepTable::Read(arguments.output));
  RETURN_IF_ERROR(KeepOtherResults(earlier, plan, arguments.output, console));

  SweepRunner runner(arguments, plan, earlier, console);
  const int64_t total = std::ssize(plan.runs);
  console.Note(Fact(
      "Sweep", absl::StrCat(Counted(total, "run", "runs"), " in group ", plan.group,
                            runner.reused() > 0
                                ? absl::StrCat("; ", FormatCount(runner.reused()), " already done")
                                : "")));
  absl::Status status;
  if (runner.reused() < total)
    status = RunMissing(arguments, plan, sources.bodies, runner, console);
  const auto started = [](const SweepRow& row) { return row.contains("state"); };
  if (std::ranges::none_of(runner.table().rows, started)) return status;

  const absl::Status saved = runner.SaveTable();
  PrintResult(arguments, plan, runner, saved.ok(), console);
  RETURN_IF_ERROR(status);
  if (!saved.ok()) return absl::AbortedError(saved.message());
  const int64_t unsuccessful = arguments.no_wait
                                   ? runner.CountRows(v1::JOB_STATE_FAILED)
                                   : total - runner.CountRows(v1::JOB_STATE_SUCCEEDED);
  if (unsuccessful == 0) return absl::OkStatus();
  const auto first = std::ranges::find_if(runner.table().rows, [](const SweepRow& row) {
    return Cell(row, "state") == StateName(v1::JOB_STATE_FAILED) ||
           Cell(row, "state") == StateName(v1::JOB_STATE_PAUSED);
  });
  return absl::AbortedError(absl::StrCat(
      FormatCount(unsuccessful), " of ", Counted(total, "run", "runs"),
      " did not succeed; the same command tries them again",
      first == runner.table().rows.end() ? "" : "\nThe first: " + Cell(*first, "message")));
}

}  // namespace orrery::cli
