// Lines over the bodies: rings for scale, and the trails of a few.
import { freshContext } from "./dom.js";

const TRAIL_FRAMES = 400;
const TRAIL_COLOURS = [
  "#ffc861",
  "#5eb8ff",
  "#ff7a8a",
  "#68deb0",
  "#ba94ff",
  "#ff9c5c",
  "#70deec",
  "#f08cd6",
];

// About the target, in a plane of constant z, at round radii.
function drawRings(context, camera, project, units) {
  const decade = 10 ** Math.floor(Math.log10(camera.distance / 7));
  const step = decade * [5, 2, 1].find((factor) => factor * decade <= camera.distance / 6.99);
  const [x, y, z] = camera.target;
  for (let ring = 1; ring <= 3; ++ring) {
    const at = (angle) =>
      project([x + ring * step * Math.cos(angle), y + ring * step * Math.sin(angle), z]);
    context.beginPath();
    for (let k = 0; k <= 180; ++k) context.lineTo(...at((k * Math.PI) / 90));
    context.strokeStyle = `rgb(140 165 230 / ${0.15 - 0.03 * ring})`;
    context.stroke();
    const [left, top] = at(camera.turn - 0.7);
    context.fillStyle = "#8f9ab5b0";
    context.fillText(units.length(ring * step), left + 5, top + 10);
  }
}

// The Bézier points of Hermite's cubic between two frames; null if the body turned too far for it.
function curve(from, to, body) {
  const row = (values) => values.slice(3 * body, 3 * body + 3);
  const [p0, p1] = [row(from.positions), row(to.positions)];
  const [d0, d1] = [from, to].map((end) =>
    row(end.velocities).map((v) => v * (to.time - from.time)),
  );
  const miss = Math.hypot(...p0.map((_, k) => p1[k] - p0[k] - (d0[k] + d1[k]) / 2));
  if (miss > 0.12 * Math.max(Math.hypot(...d0), Math.hypot(...d1))) return null;
  return [p0, p0.map((p, k) => p + d0[k] / 3), p1.map((p, k) => p - d1[k] / 3), p1];
}

function drawTrails(context, project, past) {
  context.lineWidth = 1.3;
  for (let k = 1; k < past.length; ++k) {
    context.globalAlpha = 0.75 * (1 - (past.length - k) / TRAIL_FRAMES) ** 2;
    for (let body = 0; 3 * body < past[k].positions.length; ++body) {
      const points = curve(past[k - 1], past[k], body)?.map(project);
      if (!points?.every(Boolean)) continue;
      context.beginPath();
      context.moveTo(...points[0]);
      context.bezierCurveTo(...points.slice(1).flat());
      context.strokeStyle = TRAIL_COLOURS[body % TRAIL_COLOURS.length];
      context.stroke();
    }
  }
}

// The rows of history that lead up to a frame.
const pastOf = (frame, history) =>
  history.slice(Math.max(0, frame.index + 1 - TRAIL_FRAMES), frame.index + 1);

export const trailPlaces = (frame, history) =>
  pastOf(frame, history).flatMap(({ positions }) =>
    Array.from({ length: positions.length / 3 }, (_, k) => positions.slice(3 * k, 3 * k + 3)),
  );

export function drawGuides(canvas, frame, camera, history, units) {
  const { context } = freshContext(canvas);
  if (!frame) return;
  const project = camera.projector();
  drawRings(context, camera, project, units);
  drawTrails(context, project, pastOf(frame, history));
}
