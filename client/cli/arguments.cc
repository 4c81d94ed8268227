#include "client/cli/arguments.h"

#include <CLI/CLI.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/process.h"
#include "client/cli/commands.h"
#include "client/cli/parameters.h"
#include "client/cli/picture_options.h"
#include "client/cli/values.h"

namespace orrery::cli {
namespace {

// Declares the commands and their options, bound to one Arguments.
class Grammar {
 public:
  Grammar(CLI::App& app, Arguments& arguments) : app_(app), a_(arguments) {
    AddOutputFlags(app_);
    AddNewJobCommands();
    AddJobCommands();
    AddFrameCommands();
    AddPictureCommands();
    AddOtherCommands();
    // Last, as the help lists options in this order.
    for (CLI::App* command : connecting_) AddConnection(*command);
  }

 private:
  CLI::App& Add(CLI::App& parent, const char* name, const char* help, Command command,
                bool connects = true) {
    CLI::App& app = *parent.add_subcommand(name, help);
    app.preparse_callback([this, command](size_t) { a_.command = command; });
    AddOutputFlags(app);
    if (connects) connecting_.push_back(&app);
    return app;
  }

  // Whole numbers are ours to parse: CLI11 would take 010 for eight.
  template <typename Target>
  CLI::Option* AddWhole(CLI::App& app, const std::string& flag, Target& target, int64_t least,
                        const char* help) {
    const auto set = [&target, flag, least](const std::string& text) {
      const absl::StatusOr<int64_t> value = ParseWhole(text, least, INT64_MAX);
      if (!value.ok()) throw CLI::ValidationError(flag, std::string(value.status().message()));
      target = *value;
    };
    return app.add_option_function<std::string>(flag, set, help)->type_name("K");
  }

  template <typename Value, typename Target>
  CLI::Option* AddChoice(CLI::App& app, const std::string& flag, Target& target,
                         const std::vector<std::pair<std::string, Value>>& choices,
                         const char* help) {
    std::vector<std::string> names;
    names.reserve(choices.size());
    for (const auto& choice : choices) names.push_back(choice.first);
    const auto set = [&target, flag, choices, names](const std::string& text) {
      const auto found = std::ranges::find(names, absl::AsciiStrToLower(text));
      if (found == names.end()) {
        throw CLI::ValidationError(flag, "choose from " + absl::StrJoin(names, ", "));
      }
      target = choices[found - names.begin()].second;
    };
    return app.add_option_function<std::string>(flag, set, help)
        ->type_name(absl::StrJoin(names, "|"));
  }

  // These and the connection's may stand before or after the command's name.
  void AddOutputFlags(CLI::App& app) {
    app.add_flag("--json", a_.json, "Print one JSON object on stdout");
    app.add_flag("-q,--quiet", a_.quiet, "Print no progress; warnings and errors stay");
  }

  void AddConnection(CLI::App& app) {
    client::ConnectOptions& connect = a_.connect;
    const auto add = [&](const char* flag, const char* type, std::string& value, const char* help) {
      app.add_option(flag, value, help)->type_name(type)->group("Connection");
    };
    add("--server", "ADDR", connect.address,
        "HOST:PORT or unix:PATH; several with commas [ORRERY_SERVER]");
    add("--token", "TOKEN", connect.token,
        "Bearer token; other users can see it here [ORRERY_TOKEN]");
    add("--token-file", "FILE", a_.token_file, "File that holds the token [ORRERY_TOKEN_FILE]");
    app.add_flag("--tls", connect.tls, "Use TLS, trusting the system's authorities")
        ->group("Connection");
    add("--tls-ca", "FILE", connect.ca_file, "Use TLS, trusting this authority [ORRERY_TLS_CA]");
    add("--tls-cert", "FILE", connect.certificate_file,
        "Certificate for mutual TLS [ORRERY_TLS_CERT]");
    add("--tls-key", "FILE", connect.key_file, "Its key [ORRERY_TLS_KEY]");
    add("--tls-server-name", "NAME", connect.server_name, "Name in the server's certificate");
    app.add_flag("--allow-plaintext-token", connect.allow_plaintext_token,
                 "Send the token to another machine without TLS")
        ->group("Connection");
    const auto set_timeout = [&connect](const std::string& text) {
      const absl::StatusOr<double> seconds = ParseSeconds(text);
      if (!seconds.ok()) {
        throw CLI::ValidationError("--reconnect", std::string(seconds.status().message()));
      }
      connect.reconnect_timeout = absl::Seconds(*seconds);
    };
    app.add_option_function<std::string>(
           "--reconnect", set_timeout, "How long to wait for a server that went away (default 10m)")
        ->type_name("TIME")
        ->group("Connection");
  }

  void AddReading(CLI::App& app) {
    app.add_flag("--skip-bad-rows", a_.read.skip_bad_rows, "Leave out rows that are no bodies")
        ->group("Reading");
    app.add_option("--columns", a_.read.columns, "Name the file's columns, as x,y,z,vx,vy,vz,mass")
        ->type_name("NAMES")
        ->group("Reading");
    AddChoice<formats::DecimalMark>(
        app, "--decimal", a_.read.decimal_mark,
        {{"point", formats::DecimalMark::kPoint}, {"comma", formats::DecimalMark::kComma}},
        "The decimal mark, where it is ambiguous")
        ->group("Reading");
    AddChoice<formats::AngleUnit>(
        app, "--angles", a_.read.angles,
        {{"degrees", formats::AngleUnit::kDegrees}, {"radians", formats::AngleUnit::kRadians}},
        "The unit of the file's angles, where it gives none (default degrees)")
        ->group("Reading");
  }

  void AddElements(CLI::App& app, bool saves) {
    using formats::Coordinates;
    std::vector<std::pair<std::string, Coordinates>> kinds = {
        {"jacobi", Coordinates::kJacobi}, {"heliocentric", Coordinates::kHeliocentric}};
    AddChoice(app, "--elements", a_.read.elements, kinds,
              "The kind of orbital elements to read, and to save bodies as")
        ->group("Orbital elements");
    if (!saves) return;
    kinds.emplace_back("cartesian", Coordinates::kCartesian);
    AddChoice(app, "--save-as", a_.save_as, kinds, "Save bodies otherwise than --elements says")
        ->group("Orbital elements");
  }

  void AddParameter(CLI::App& app, const Parameter& parameter) {
    const std::string name = parameter.name;
    if (*parameter.value_name == '\0') {
      app.add_flag_callback(
             "--" + name, [this, name] { a_.settings[name] = "on"; }, parameter.help)
          ->group(parameter.section);
      return;
    }
    if (parameter.kind == Parameter::kRepeated) {
      const auto join = [this, name](const std::vector<std::string>& texts) {
        a_.settings[name] = absl::StrJoin(texts, ";");
      };
      app.add_option_function<std::vector<std::string>>("--" + name, join, parameter.help)
          ->type_name(parameter.value_name)
          ->allow_extra_args(false)
          ->group(parameter.section);
      return;
    }
    const auto set = [this, name](const std::string& text) { a_.settings[name] = text; };
    const std::string flags = name.size() == 1 ? absl::StrCat("-", name, ",--", name) : "--" + name;
    app.add_option_function<std::string>(flags, set, parameter.help)
        ->type_name(parameter.value_name)
        ->group(parameter.section);
  }

  void AddParameters(CLI::App& app, std::initializer_list<const char*> names) {
    for (const char* name : names) AddParameter(app, FindParameter(name));
  }

  CLI::App& AddNewJob(const char* name, const char* help, Command command) {
    CLI::App& app = Add(app_, name, help, command);
    app.add_option("FILE", a_.files, "The bodies; or use --model")->type_name("");
    for (const Parameter& parameter : Parameters()) AddParameter(app, parameter);
    app.add_option(
           "--grid", a_.grid,
           "Copy the file's system over a range of an element, as 2.a=1.3:1.8:100; may be repeated")
        ->type_name("BODY.ELEMENT=FIRST:LAST:COUNT")
        ->allow_extra_args(false)
        ->group("Ensemble");
    app.add_option_function<std::string>(
           "--system", [this](const std::string& label) { a_.system = label; },
           "Only this system of the file or the grid")
        ->type_name("LABEL")
        ->group("Ensemble");
    app.add_option("--name", a_.name, "A name for people")->group("Job");
    app.add_option("--label", a_.labels, "A note to keep with the job; may be repeated")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false)
        ->group("Job");
    app.add_option("--group", a_.group, "Jobs of a group are listed, awaited and cancelled as one")
        ->group("Job");
    if (command != Sweep) {
      app.add_option("--request-id", a_.request_id,
                     "A second submit with this id returns the first's job")
          ->group("Job");
    }
    AddReading(app);
    AddElements(app, /*saves=*/command == Run || command == Sweep);
    if (command == Forces) {
      app.callback([this] { a_.save_as = formats::Coordinates::kCartesian; });
    }
    return app;
  }

  void AddFormat(CLI::App& app) {
    app.add_option(
           "--format", a_.format,
           "csv, tsv, txt, hdf5, gadget1, gadget2, tipsy, npy or npz, whatever the extension")
        ->type_name("NAME")
        ->group("Saving");
  }

  CLI::Option* AddSaving(CLI::App& app) {
    AddFormat(app);
    app.add_option("--diagnostics", a_.diagnostics, "Save each frame's energies and momenta as CSV")
        ->type_name("FILE")
        ->group("Saving");
    app.add_option("--events", a_.events, "Save collisions, encounters and escapes as CSV")
        ->type_name("FILE")
        ->group("Saving");
    app.add_option("--outcomes", a_.outcomes, "Save how each system of an ensemble ended, as CSV")
        ->type_name("FILE")
        ->group("Saving");
    app.add_option("--fields", a_.fields,
                   "Only these of mass, position, velocity, id, type, softening, radius, system, "
                   "absorbed, acceleration, potential")
        ->type_name("NAMES")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->group("Saving");
    AddWhole(app, "--stride", a_.stride, 1, "Only every K-th body")->group("Saving");
    app.add_flag("--float32", a_.float32, "Transfer the bodies as float32")->group("Saving");
    return app
        .add_option("-o,--output", a_.output,
                    "Save the last frame; with {frame} in the name, every frame")
        ->type_name("FILE")
        ->group("Saving");
  }

  void AddNewJobCommands() {
    AddSaving(AddNewJob("run", "Run a simulation, show its progress and save the result", Run));
    AddNewJob("submit", "Queue a simulation and print its id", Submit);
    AddSaving(AddNewJob("forces", "Evaluate accelerations and potentials once", Forces))
        ->description("Save ax,ay,az,potential")
        ->required();
    CLI::App& sweep =
        AddNewJob("sweep", "Run every combination of some parameters, into one table", Sweep);
    sweep
        .add_option("-o,--output", a_.output,
                    "The table, as CSV; runs that it holds are not repeated")
        ->type_name("FILE");
    sweep.add_option("--save-dir", a_.save_dir, "Save each run's last frame in this folder")
        ->type_name("DIR");
    sweep.add_flag("--no-wait", a_.no_wait, "Submit the runs, print the group's name and return");
    sweep.footer(
        "Parameters take lists and ranges: --seed 1..8 --dt 0.01,0.005 --softening 0:0.1:0.02 --n "
        "256:4096:x2");
  }

  CLI::App& AddForJob(const char* name, const char* help, Command command, bool or_group = false) {
    CLI::App& app = Add(app_, name, help, command);
    CLI::Option* id = app.add_option("ID", a_.id, "The job")->type_name("")->required(!or_group);
    if (or_group) {
      CLI::Option* group =
          app.add_option("--group", a_.group, "A whole group, in place of ID")->excludes(id);
      app.add_option("--user", a_.user, "Whose group it is (default: yours)")->needs(group);
    }
    return app;
  }

  void AddJobCommands() {
    CLI::App& list = Add(app_, "list", "List jobs, newest first", List);
    list.add_option("--state", a_.states,
                    "Only queued, running, paused, succeeded, failed or cancelled ones")
        ->type_name("STATES")
        ->delimiter(',');
    list.add_option("--group", a_.group, "Only this group's");
    list.add_option("--user", a_.user, "Only this user's");
    AddWhole(list, "--limit", a_.limit, 0,
             "At most this many; 0 for all (default 50, and all of a group)");
    list.callback([this, &list] {
      if (!a_.group.empty() && list.count("--limit") == 0) a_.limit = 0;
    });
    AddForJob("get", "Show a job or a group", Get, /*or_group=*/true);
    AddForJob("wait", "Wait for a job or a group to finish", Wait, /*or_group=*/true)
        .add_option("--timeout", a_.timeout, "Give up after this long, as 90 or 10m")
        ->type_name("TIME");
    AddForJob("cancel", "Stop a job or a group, and keep the frames so far", Cancel,
              /*or_group=*/true);
    AddForJob("pause", "Hold a job", Pause);
    AddParameters(AddForJob("resume", "Let a paused job go on", Resume),
                  {"wall-limit", "output-limit"});
    AddParameters(AddForJob("continue", "Run a finished job on to a later time", Continue),
                  {"t-end", "frames"});
    AddForJob("delete", "Remove a job or a group, with its frames", Delete, /*or_group=*/true)
        .add_flag("-f,--force", a_.force, "Cancel first what is unfinished");
  }

  void AddFrameRange(CLI::App& app) {
    AddSaving(app);
    AddElements(app, /*saves=*/false);
    AddWhole(app, "--first-frame", a_.first_frame, INT32_MIN,
             "Start at this frame; -1 is the latest (default 0)");
    AddWhole(app, "--max-frames", a_.max_frames, 1, "Stop after this many frames");
  }

  void AddFrameCommands() {
    CLI::App& watch = AddForJob("watch", "Follow a job, with a line for each frame", Watch);
    AddFrameRange(watch);
    watch.add_flag("--no-follow", a_.no_follow, "Stop after the frames that are stored now");
    CLI::App& fetch = AddForJob("fetch", "Save frames that are stored", Fetch);
    AddFrameRange(fetch);
    AddWhole(fetch, "--frame", a_.frame, INT32_MIN, "This frame alone; -1 is the latest")
        ->excludes("--first-frame", "--max-frames");
  }

  void AddPictureCommands() {
    CLI::App& ui = Add(app_, "ui", "Open a page with the jobs, the devices and a 3D view", Ui);
    ui.add_option("--port", a_.port, "On 127.0.0.1 (default: a free one)")->type_name("PORT");
    ui.add_flag("--no-browser", a_.no_browser, "Only print the link");

    CLI::App& render = Add(app_, "render", "Draw a density, orbits or a movie", Render);
    render.add_option("SOURCE", a_.files, "A job's id, or files of bodies, each a frame")
        ->type_name("")
        ->required();
    render
        .add_option("-o,--output", a_.output,
                    "A .png, with {frame} in its name for every frame; or .apng, .mp4, .webm, .gif")
        ->type_name("FILE")
        ->required();
    AddWhole(render, "--frame", a_.frame, INT32_MIN,
             "The frame, or the last of a movie or of orbits (default -1, the latest)");
    AddWhole(render, "--first-frame", a_.first_frame, INT32_MIN, "The first of those (default 0)");
    AddWhole(render, "--stride", a_.stride, 1, "Only every K-th body");
    for (const PictureOption& option : PictureOptions()) {
      const std::string name = option.name;
      const auto set = [this, name](const std::string& text) { a_.picture[name] = text; };
      render.add_option_function<std::string>("--" + name, set, option.help)
          ->type_name(option.value_name)
          ->group("Picture");
    }
    AddParameters(render, {"units", "G"});
    AddReading(render);
    AddElements(render, /*saves=*/false);
  }

  void AddOtherCommands() {
    CLI::App& devices = Add(app_, "devices", "List the devices, or drain one", Devices);
    devices.require_subcommand(0, 1);
    Add(devices, "drain", "Move the jobs off a device and close it", Drain)
        .add_option("DEVICE", a_.id, "Its index or id, SERVER/INDEX, or a whole SERVER")
        ->type_name("")
        ->required();
    Add(devices, "undrain", "Hand a drained device back to the pool", Undrain)
        .add_option("DEVICE", a_.id, "Its index or id, SERVER/INDEX, or a whole SERVER")
        ->type_name("")
        ->required();

    const auto add_input = [this](CLI::App& app, const char* name) {
      const auto set = [this](const std::string& path) { a_.files = {path}; };
      app.add_option_function<std::string>(name, set, "A file of bodies; - for stdin")
          ->type_name("")
          ->required();
      AddParameters(app, {"units", "G"});
      AddReading(app);
      AddElements(app, /*saves=*/app.get_name() == "convert");
    };
    add_input(Add(app_, "info", "Describe a file of bodies", Info, /*connects=*/false), "FILE");
    CLI::App& convert = Add(app_, "convert", "Write a file's bodies in another format", Convert,
                            /*connects=*/false);
    add_input(convert, "IN");
    AddFormat(convert);
    convert.add_flag("--float32", a_.float32, "Write HDF5 or NumPy with float32")->group("Saving");
    convert.add_option("OUT", a_.output, "Its extension names the format")
        ->type_name("")
        ->required();
  }

  CLI::App& app_;
  Arguments& a_;
  std::vector<CLI::App*> connecting_ = {&app_};
};

void ReadEnvironment(Arguments& arguments) {
  const auto fill = [](const char* variable, std::string& value) {
    if (value.empty()) value = Environment(variable);
  };
  client::ConnectOptions& connect = arguments.connect;
  fill("ORRERY_SERVER", connect.address);
  if (arguments.token_file.empty()) fill("ORRERY_TOKEN", connect.token);
  if (connect.token.empty()) fill("ORRERY_TOKEN_FILE", arguments.token_file);
  fill("ORRERY_TLS_CA", connect.ca_file);
  fill("ORRERY_TLS_CERT", connect.certificate_file);
  fill("ORRERY_TLS_KEY", connect.key_file);
}

absl::Status UsageError(const CLI::App& app, const std::string& problem) {
  const std::vector<CLI::App*> given = app.get_subcommands();
  if (!given.empty()) {
    // An unknown option leaves its value over, which then upsets something else.
    const std::vector<std::string> left = app.remaining(/*recurse=*/true);
    const bool unknown = !left.empty() && left[0].starts_with('-');
    return absl::InvalidArgumentError(absl::StrCat(unknown ? "unknown option " + left[0] : problem,
                                                   "; see `orrery ", given[0]->get_name(),
                                                   " --help`"));
  }
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  const std::vector<std::string> left = app.remaining();
  return absl::InvalidArgumentError(
      absl::StrCat(left.empty() ? problem : "unknown command or option " + left[0],
                   "; the commands are ", absl::StrJoin(names, ", ")));
}

}  // namespace

absl::StatusOr<Arguments> ParseArguments(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Runs n-body jobs on OpenCL devices.", "orrery");
  app.set_version_flag("--version", "orrery " ORRERY_VERSION);
  app.get_formatter()->column_width(34);
  app.get_formatter()->label("REQUIRED", "(required)");
  const Grammar grammar(app, arguments);
  app.require_subcommand(1);
  app.footer(
      "With no server named, run, forces, sweep, devices and ui start a private one. Try:\n"
      "  orrery run --model plummer --n 4096 --t-end 1 --softening 0.02 -o final.csv");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    app.exit(help);
    return Arguments{};
  } catch (const CLI::ParseError& error) {
    return UsageError(app, error.what());
  }
  ReadEnvironment(arguments);
  return arguments;
}

}  // namespace orrery::cli
