// The lists of jobs and devices, and the facts of the chosen job.
import { $, element, setText, syncList } from "./dom.js";
import {
  bytes,
  count,
  counted,
  duration,
  isFinished,
  real,
  scientific,
  sentence,
  title,
  unitsOf,
} from "./format.js";

const entry = (tag, properties) =>
  element(
    "li",
    {},
    element(
      tag,
      { className: "entry", ...properties },
      element("span", { className: "label" }),
      element("span", { className: "about" }),
      element("span", { className: "state" }),
      element("progress", { max: 1 }),
    ),
  );

// With no `share`, it has no bar.
function fill(item, { label, about, state, share, hint }) {
  const node = item.firstChild;
  [label, about, sentence(state)].forEach((text, k) => setText(node.children[k], text));
  node.dataset.state = state;
  node.title = hint;
  Object.assign(node.lastChild, { hidden: share == null, value: share ?? 0 });
}

export function showJobs(jobs, chosen) {
  const make = (job) => entry("a", { href: `#${new URLSearchParams({ job: job.id })}` });
  syncList(
    $("jobs"),
    jobs,
    (job) => job.id,
    make,
    (item, job) => {
      fill(item, {
        label: title(job),
        about: counted(job.n, "body", "bodies"),
        state: job.state,
        share: isFinished(job) ? null : job.progress,
        hint: `${job.id}, by ${job.user}`,
      });
      item.firstChild.ariaCurrent = job.id === chosen;
    },
  );
}

export function showDevices(devices) {
  syncList(
    $("devices"),
    devices,
    (device) => device.id,
    () => entry("div"),
    (item, device) =>
      fill(item, {
        label: device.name,
        about: `${device.kind.toUpperCase()}, ${bytes(device.memory_used_bytes)} of ${bytes(device.memory_bytes)}`,
        state: device.state,
        share: device.memory_used_bytes / (device.memory_bytes || 1),
        hint: [device.name, device.state_reason].filter(Boolean).join(": "),
      }),
  );
}

function factsOf(job) {
  const units = unitsOf(job);
  const [least, most] = [job.least_softening, job.most_softening];
  const facts = [
    ["Id", job.id],
    ["User", job.user],
    ["Group", job.group],
    ["Model", job.model && sentence(job.model)],
    ["Seed", Number.isSafeInteger(job.seed) && String(job.seed)],
    ["Method", job.task === "forces" ? `forces, ${job.force}` : `${job.integrator}, ${job.force}`],
    ["Precision", job.precision],
    ["Force error", job.force_error != null && scientific(job.force_error)],
    ["Softening", most > 0 && (least < most ? `${real(least, 3)} to ` : "") + units.length(most)],
    ["Step", job.dt > 0 && units.time(job.dt)],
    ["Steps", count(job.steps) + (job.total_steps > 0 ? ` of ${count(job.total_steps)}` : "")],
    ["Running time", duration(job.wall_seconds)],
    ["Output", bytes(job.output_bytes)],
    ["Devices", job.devices.map((device) => device.name).join(", ")],
  ];
  return facts.filter(([, text]) => text);
}

export function showDetails(job) {
  $("details").hidden = !job;
  if (!job) return;
  $("details").dataset.state = job.state;
  setText($("state"), sentence(job.state));
  setText($("percent"), `${Math.floor(100 * job.progress)}%`);
  $("progress").value = job.progress;
  const left = job.state === "RUNNING" && job.remaining_seconds != null;
  setText(
    $("reason"),
    job.failure ?? (left ? `About ${duration(job.remaining_seconds)} left` : job.state_reason),
  );
  $("controls").hidden = isFinished(job);
  $("pause").hidden = job.state === "PAUSED";
  $("resume").hidden = job.state !== "PAUSED";
  syncList($("warnings"), job.warnings, String, (text) => element("li", {}, text));
  const cells = factsOf(job).flatMap(([name, text]) => [
    ["dt", name, name],
    ["dd", name, text],
  ]);
  syncList(
    $("facts"),
    cells,
    ([tag, name]) => tag + name,
    ([tag]) => element(tag),
    (node, cell) => setText(node, cell[2]),
  );
}
