// The client's logic, and the library calls that the command line does not make. tests/e2e has
// the rest.
#include "client/cpp/client.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "client/cli/display.h"
#include "client/cli/names.h"
#include "client/cli/sweep_plan.h"
#include "client/cli/values.h"
#include "client/cpp/frames.h"
#include "client/cpp/options.h"
#include "client/cpp/private_server.h"
#include "client/formats/unit_names.h"
#include "proto/arrays.h"
#include "proto/units.h"

namespace orrery {
namespace {

using ::testing::ElementsAre;

absl::StatusOr<client::Target> FirstTarget(const client::ConnectOptions& options) {
  const auto targets = client::FindTargets(options);
  if (!targets.ok()) return targets.status();
  return targets->front();
}

TEST(Target, EachOfAListIsChecked) {
  const auto names = [](const char* list) {
    std::vector<std::string> found;
    const auto targets = client::FindTargets({.address = list});
    for (const client::Target& target : targets.value()) found.push_back(target.name);
    return found;
  };
  EXPECT_THAT(names("a:1, [::1]:2,b"),
              ElementsAre("dns:///a:1", "dns:///[::1]:2", "dns:///b:50051"));
  EXPECT_THAT(names("unix:/a,b,unix:/c"), ElementsAre("unix:/a,b", "unix:/c"));
  EXPECT_FALSE(FirstTarget({.address = "a:1,"}).ok());
  EXPECT_FALSE(FirstTarget({.address = "localhost,gpu.invalid", .token = "t"}).ok());
}

TEST(Target, KnowsLocalAddresses) {
  for (const char* address : {"localhost", "127.0.0.1:1", "127.8.9.10:1", "[::1]:5", "unix:/a/b"}) {
    EXPECT_TRUE(FirstTarget({.address = address})->local) << address;
  }
  for (const char* address : {"gpu.invalid:1", "127.0.0.1.invalid", "localhost.invalid:1"}) {
    EXPECT_FALSE(FirstTarget({.address = address})->local) << address;
  }
  EXPECT_EQ(FirstTarget({.address = "gpu.invalid"})->name, "dns:///gpu.invalid:50051");
  for (const char* address : {"", ":1", "a:b", "a:70000", "a b:1", "::1"}) {
    EXPECT_FALSE(FirstTarget({.address = address}).ok()) << address;
  }
}

TEST(Target, ATokenLeavesTheMachineOnlyUnderTls) {
  EXPECT_FALSE(FirstTarget({.address = "gpu.invalid", .token = "t"}).ok());
  EXPECT_TRUE(FirstTarget({.address = "grpcs://gpu.invalid", .token = "t"})->tls);
  EXPECT_TRUE(
      FirstTarget({.address = "gpu.invalid", .token = "t", .allow_plaintext_token = true}).ok());
  EXPECT_TRUE(FirstTarget({.token = "t"}).ok());
  EXPECT_FALSE(FirstTarget({.token = "t\nx: y"}).ok());
}

// Frame k has k + 1 bodies of mass k, a chunk each.
v1::FrameChunk Chunk(int64_t frame, int64_t body) {
  v1::FrameChunk chunk;
  chunk.mutable_frame()->set_index(frame);
  chunk.mutable_frame()->set_body_count(frame + 1);
  chunk.set_offset(body);
  chunk.set_last(body == frame);
  *chunk.mutable_bodies() = client::MakeChunk({.mass = {static_cast<double>(frame)}}, 0);
  return chunk;
}

TEST(FrameAssembler, GivesEachFrameOnceWhereverTheStreamBreaks) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    v1::StreamFramesRequest request;
    request.set_first_frame(2);
    request.set_max_frames(4);
    client::FrameAssembler assembler(request);
    std::vector<int64_t> seen;
    while (!assembler.done()) {
      const v1::StreamFramesRequest rest = assembler.Restart();
      int budget = static_cast<int>(random() % 9);
      for (int64_t k = rest.first_frame(); k < rest.first_frame() + rest.max_frames(); ++k) {
        for (int64_t body = 0; body <= k && budget > 0; ++body, --budget) {
          const auto frame = assembler.Add(Chunk(k, body));
          ASSERT_TRUE(frame.ok()) << frame.status();
          if (!*frame) continue;
          seen.push_back((*frame)->index);
          EXPECT_EQ((*frame)->bodies.mass, std::vector<double>(k + 1, k));
        }
      }
    }
    EXPECT_THAT(seen, ElementsAre(2, 3, 4, 5));
  }
}

// What comes before frame k: k events, then two rows of outcomes, a message each.
std::vector<v1::StreamFramesResponse> Preamble(int64_t frame) {
  std::vector<v1::StreamFramesResponse> items;
  for (int64_t body = 0; body < frame; ++body) {
    v1::Events& events = *items.emplace_back().mutable_events();
    events.set_frame(frame);
    events.add_events()->set_body(body);
  }
  for (const int64_t row : {0, 1}) {
    v1::Outcomes& rows = *items.emplace_back().mutable_outcomes();
    rows.set_offset(row);
    for (v1::Array* array :
         {rows.mutable_system(), rows.mutable_outcome(), rows.mutable_time(), rows.mutable_steps(),
          rows.mutable_body(), rows.mutable_other(), rows.mutable_energy_error()}) {
      SetArray<int64_t>(std::array{frame + row}, 1, *array);
    }
  }
  return items;
}

TEST(FrameAssembler, GivesEventsAndOutcomesOnceWhereverTheStreamBreaks) {
  std::mt19937 random(4);
  client::FrameAssembler assembler({});
  for (int64_t seen = 0; seen < 40;) {
    int budget = static_cast<int>(random() % (4 * seen + 8));
    for (int64_t k = assembler.Restart().first_frame(); budget > 0; ++k) {
      for (const v1::StreamFramesResponse& item : Preamble(k)) {
        if (budget-- <= 0) break;
        ASSERT_TRUE(
            (item.has_events() ? assembler.Add(item.events()) : assembler.Add(item.outcomes()))
                .ok());
      }
      for (int64_t body = 0; body <= k && budget-- > 0; ++body) {
        const std::optional<client::Frame> frame = assembler.Add(Chunk(k, body)).value();
        if (!frame) continue;
        ASSERT_EQ(frame->index, seen++);
        ASSERT_EQ(frame->events.size(), k);
        for (int64_t i = 0; i < k; ++i) EXPECT_EQ(frame->events[i].body(), i);
        EXPECT_THAT(frame->outcomes.steps, ElementsAre(k, k + 1));
      }
    }
  }
  assembler.Restart();
  EXPECT_TRUE(absl::IsDataLoss(assembler.Add(Preamble(1)[0].events())));
  EXPECT_TRUE(absl::IsDataLoss(assembler.Add(Preamble(0)[1].outcomes())));
}

TEST(Units, FilesAndTheApiAgreeOnNamesAndOnG) {
  for (int value = 1; value <= v1::Units_MAX; ++value) {
    const auto units = static_cast<v1::Units>(value);
    EXPECT_EQ(cli::ParseUnits(v1::Units_Name(units)).value(), units);
    EXPECT_EQ(formats::FindUnits(cli::UnitsName(units)).value()->gravitational_constant,
              GravitationalConstantIn(units));
  }
}

TEST(FrameAssembler, PinsTheLatestFrameAndRefusesGaps) {
  v1::StreamFramesRequest request;
  request.set_first_frame(-1);
  client::FrameAssembler assembler(request);
  ASSERT_TRUE(assembler.Add(Chunk(7, 0)).ok());
  EXPECT_EQ(assembler.Restart().first_frame(), 7);
  EXPECT_TRUE(absl::IsDataLoss(assembler.Add(Chunk(7, 1)).status()));
  EXPECT_TRUE(absl::IsDataLoss(assembler.Add(Chunk(8, 0)).status()));
}

TEST(Client, FollowsAJobOnAPrivateServer) {
  const auto server = client::PrivateServer::Start({.program = ORRERY_SERVER_PROGRAM});
  ASSERT_TRUE(server.ok()) << server.status();
  const auto client = client::Client::Connect((*server)->connect_options());
  v1::JobSpec spec;
  spec.mutable_physics()->set_end_time(1);
  spec.mutable_physics()->set_time_step(0.25);
  spec.mutable_output()->set_frames(4);
  const formats::Snapshot drifter = {.mass = {1}, .position = {0, 0, 0}, .velocity = {4, 0, 0}};
  const auto job = client->Submit(spec, drifter, "once");
  ASSERT_TRUE(job.ok()) << job.status();
  EXPECT_EQ(client->Submit(spec, drifter, "once")->id(), job->id());

  v1::StreamFramesRequest request;
  request.set_id(job->id());
  std::vector<double> x;
  const auto record = [&](const client::Frame& frame) {
    x.push_back(frame.bodies.position[0]);
    return absl::OkStatus();
  };
  ASSERT_EQ(client->StreamFrames(request, record), absl::OkStatus());
  EXPECT_THAT(x, ElementsAre(0, 1, 2, 3, 4));

  const auto refuse = [](const client::Frame&) { return absl::AbortedError("enough"); };
  EXPECT_EQ(client->StreamFrames(request, refuse), absl::AbortedError("enough"));
  std::stop_source stop;
  stop.request_stop();
  EXPECT_TRUE(absl::IsCancelled(client->StoppedBy(stop.get_token()).Wait(job->id()).status()));
}

TEST(Values, ListsAndRanges) {
  const auto expand = [](const char* text) { return cli::ExpandValues(text, 100).value(); };
  EXPECT_THAT(expand("1..3, 7"), ElementsAre("1", "2", "3", "7"));
  EXPECT_THAT(expand("0:0.3:0.1"), ElementsAre("0", "0.1", "0.2", "0.3"));
  EXPECT_THAT(expand("0.3:0:-0.1"), ElementsAre("0.3", "0.2", "0.1", "0"));
  EXPECT_THAT(expand("256:1500:x2"), ElementsAre("256", "512", "1024"));
  EXPECT_THAT(expand("1e-1:1e-3:x0.1"), ElementsAre("0.1", "0.01", "0.001"));
  EXPECT_THAT(expand("18446744073709551614..18446744073709551615"),
              ElementsAre("18446744073709551614", "18446744073709551615"));
  for (const char* text :
       {"3..1", "1:5:0", "1:1:0", "0:1:x2", "1:2:3:4", "a..b", "1..1e18", "0.1..0.5", "1...5"}) {
    EXPECT_FALSE(cli::ExpandValues(text, 100).ok()) << text;
  }
}

TEST(Values, TimesSizesAndCounts) {
  EXPECT_EQ(*cli::ParseSeconds("1h30m"), 5400);
  EXPECT_EQ(*cli::ParseSeconds("0.5"), 0.5);
  EXPECT_EQ(*cli::ParseBytes("2GiB"), 2LL << 30);
  EXPECT_EQ(*cli::ParseBytes("1.5 MB"), 1500000);
  EXPECT_EQ(*cli::ParseWhole("1e6", 1, INT64_MAX), 1000000);
  EXPECT_EQ(*cli::ParseWhole("010", 1, 100), 10);
  EXPECT_FALSE(cli::ParseWhole("1.5", 1, 100).ok());
  EXPECT_FALSE(cli::ParseSeconds("-1").ok());
  EXPECT_FALSE(cli::ParseBytes("lots").ok());
}

TEST(Display, TextStaysText) {
  EXPECT_EQ(cli::Printable("a\x1b[2J\n\xc2\x9b\xff é"), "a\\x1b[2J\\x0a\\xc2\\x9b\\xff é");
  EXPECT_EQ(cli::FormatCsvRow({"=1+1", "-1.5", "a,\"b\"", "-x"}),
            "\"'=1+1\",-1.5,\"a,\"\"b\"\"\",\"'-x\"\n");
  std::mt19937 random(2);
  for (int round = 0; round < 2000; ++round) {
    std::string text(random() % 8, ' ');
    for (char& byte : text) byte = static_cast<char>(random());
    const std::string shown = cli::Printable(text);
    ASSERT_TRUE(cli::CheckUtf8(shown).ok());
    ASSERT_TRUE(std::ranges::none_of(shown, [](uint8_t c) { return c < ' ' || c == 0x7f; }));
    ASSERT_TRUE(cli::CheckUtf8(cli::Shorten(shown, 5)).ok());
  }
}

cli::SweepPlan Plan(cli::Settings settings) {
  settings.insert({{"model", "plummer"}, {"n", "8"}, {"t-end", "1"}});
  return cli::PlanSweep({.settings = settings}, {}).value();
}

TEST(SweepPlan, MakesEveryCombination) {
  const cli::SweepPlan plan = Plan({{"seed", "1..3"}, {"integrator", "leapfrog,yoshida4"}});
  EXPECT_THAT(plan.axes, ElementsAre("seed", "integrator"));
  ASSERT_EQ(plan.runs.size(), 6);
  EXPECT_EQ(plan.runs[3].spec.model().seed(), 2);
  EXPECT_EQ(plan.runs[3].spec.physics().integrator(), v1::INTEGRATOR_YOSHIDA4);
  EXPECT_EQ(plan.runs[3].spec.name(), "seed=2 integrator=yoshida4");
  EXPECT_EQ(plan.runs[3].spec.group(), plan.group);
}

TEST(SweepPlan, KeysFollowWhatShapesTheResult) {
  const std::string key = Plan({{"seed", "1,2"}, {"dt", "0.01"}}).runs[1].key;
  EXPECT_EQ(Plan({{"seed", "2..9"}, {"dt", "1e-2"}, {"priority", "5"}}).runs[0].key, key);
  EXPECT_NE(Plan({{"seed", "2"}, {"dt", "0.02"}}).runs[0].key, key);
  EXPECT_EQ(Plan({{"seed", "1,1,2"}}).runs.size(), 2);
  EXPECT_EQ(Plan({{"priority", "0,1"}}).runs.size(), 2);

  const cli::Arguments from_file = {.files = {"a"}, .settings = {{"t-end", "1"}}};
  EXPECT_NE(cli::PlanSweep(from_file, {.bodies = {{.mass = {1}}}})->runs[0].key,
            cli::PlanSweep(from_file, {.bodies = {{.mass = {2}}}})->runs[0].key);
}

}  // namespace
}  // namespace orrery
