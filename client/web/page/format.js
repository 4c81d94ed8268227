// Numbers and jobs in words.

const RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹";

// Length, speed, time, and how many of the last are in the system's own unit.
// As in client/render/labels.cc.
const UNITS = {
  si: ["m", "m/s", "s", 1],
  "au/yr/Msun": ["au", "au/yr", "yr", 1],
  "au/day/Msun": ["au", "au/day", "days", 1],
  "pc/Myr/Msun": ["pc", "pc/Myr", "Myr", 1],
  "pc/km/s/Msun": ["pc", "km/s", "Myr", 0.977792],
  gadget: ["kpc", "km/s", "Gyr", 0.977792],
};

export const count = (value) => value.toLocaleString("en");

export const counted = (value, one, many) => `${count(value)} ${value === 1 ? one : many}`;

export const powerOfTen = (exponent) =>
  "10" + [...String(exponent)].map((digit) => RAISED[digit] ?? "⁻").join("");

export function scientific(value, digits = 2) {
  if (value === 0) return "0";
  const [mantissa, exponent] = value.toExponential(digits - 1).split("e");
  return `${mantissa} × ${powerOfTen(Number(exponent))}`;
}

export function real(value, digits = 4) {
  const size = Math.abs(value);
  return size >= 1e-3 && size < 1e6
    ? String(Number(value.toPrecision(digits)))
    : scientific(value, 3);
}

export function unitsOf(job) {
  const [length, speed, time, times] = UNITS[job.units] ?? ["", "", "", 1];
  return {
    length: (value) => `${real(value, 3)} ${length}`.trim(),
    speed: (value) => `${real(value, 2)} ${speed}`.trim(),
    time: (value) => `${real(value * times)} ${time}`.trim(),
  };
}

export function bytes(value) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(value, 1)) / 10));
  return `${real(value / 1024 ** power, 3)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function duration(seconds) {
  if (seconds < 59.5) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  const [whole, minutes] = [Math.round(seconds), Math.round(seconds / 60)];
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const sentence = (word) =>
  word[0].toUpperCase() + word.slice(1).toLowerCase().replaceAll("_", " ");

export const title = (job) => job.name || (job.model ? sentence(job.model) : job.id);

export const isFinished = (job) => ["SUCCEEDED", "FAILED", "CANCELLED"].includes(job.state);
