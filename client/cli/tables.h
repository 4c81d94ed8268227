// The CSV tables beside the bodies: diagnostics, events and outcomes.
#ifndef ORRERY_CLIENT_CLI_TABLES_H_
#define ORRERY_CLIENT_CLI_TABLES_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/cpp/frames.h"
#include "client/formats/grid.h"
#include "client/formats/output_file.h"

namespace orrery::cli {

// With `heading`, the header comes first. The columns follow from the job, so all its rows agree.
std::string DiagnosticsRows(const v1::Job& job, const client::Frame& frame, bool heading);

// `ids` are those of the job's bodies; empty if they have none.
std::string EventRows(const v1::Job& job, const client::Frame& frame, std::span<const int64_t> ids,
                      bool heading);

// "merger at t = 1.5: body 2 (id 7) into body 0 (id 1), ...".
std::string DescribeEvent(const v1::Event& event, std::span<const int64_t> ids = {});

absl::Status WriteOutcomes(const v1::Job& job, const client::Outcomes& outcomes,
                           const std::vector<std::string>& system_names, const formats::Grid& grid,
                           formats::OutputFile& file);

}  // namespace orrery::cli

#endif  // ORRERY_CLIENT_CLI_TABLES_H_
