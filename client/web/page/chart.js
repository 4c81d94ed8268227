// The energy error over time, on a logarithmic scale.
import { freshContext } from "./dom.js";
import { powerOfTen } from "./format.js";

const LEFT = 36;
const RIGHT = 5;

// From the first frame to the job's end.
const spanOf = (history, job) => job.t_end - history[0].time || 1;

// The frame nearest to `x` pixels from the canvas's left.
export function frameAt(canvas, history, job, x) {
  const time =
    history[0].time + ((x - LEFT) / (canvas.clientWidth - LEFT - RIGHT)) * spanOf(history, job);
  const gap = (index) => Math.abs(history[index].time - time);
  return history.reduce((best, _, index) => (gap(index) < gap(best) ? index : best), 0);
}

export function drawChart(canvas, history, job, current, units) {
  const { context, width, height } = freshContext(canvas);
  if (history.length === 0) return;
  const rows = history.filter((row) => row.error > 0);
  const largest = rows.reduce((most, row) => Math.max(most, row.error), 0) || 1e-15;
  const least = rows.reduce((most, row) => Math.min(most, row.error), largest);
  const high = Math.floor(Math.log10(largest)) + 1;
  const low = Math.max(high - 5, Math.min(high - 2, Math.floor(Math.log10(least))));
  const [top, bottom] = [8, height - 20];
  const x = (row) =>
    LEFT + ((row.time - history[0].time) / spanOf(history, job)) * (width - LEFT - RIGHT);
  const y = (exponent) => bottom - (Math.max(0, exponent - low) / (high - low)) * (bottom - top);

  context.textBaseline = "middle";
  for (let exponent = low; exponent <= high; ++exponent) {
    context.fillStyle = "#1f2639";
    context.fillRect(LEFT, Math.round(y(exponent)), width - LEFT - RIGHT, 1);
    context.fillStyle = "#8f9ab5";
    context.fillText(powerOfTen(exponent), 0, y(exponent));
  }
  context.fillText(units.time(history[0].time), LEFT, height - 6);
  context.textAlign = "right";
  context.fillText(units.time(job.t_end), width - RIGHT, height - 6);

  if (rows.length > 0) {
    context.beginPath();
    for (const row of rows) context.lineTo(x(row), y(Math.log10(row.error)));
    Object.assign(context, { strokeStyle: "#7cc4ff", lineWidth: 1.4, lineJoin: "round" });
    context.stroke();
    context.lineTo(x(rows.at(-1)), bottom);
    context.lineTo(x(rows[0]), bottom);
    context.fillStyle = context.createLinearGradient(0, top, 0, bottom);
    context.fillStyle.addColorStop(0, "#7cc4ff40");
    context.fillStyle.addColorStop(1, "#7cc4ff00");
    context.fill();
  }
  if (!current) return;
  context.fillStyle = "#ffc46b50";
  context.fillRect(x(current) - 0.5, top, 1, bottom - top);
  context.beginPath();
  context.arc(x(current), y(Math.log10(current.error)), 3.2, 0, 2 * Math.PI);
  context.fillStyle = "#ffc46b";
  context.fill();
}
