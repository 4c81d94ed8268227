// One job's frames: their history, and the bodies of those seen lately.
import { get, getBytes, jobPath } from "./api.js";

export const TYPE_SLOTS = 8; // Types that differ by this share a colour.
const KEPT_POINTS = 16e6; // At 20 bytes each.
const KEPT_FRAMES = 4096;

// The bytes are laid out in client/web/points.h.
function unpack(buffer, index) {
  const [count, x, y, z, radius, slow, fast, time] = new Float64Array(buffer, 0, 8);
  const points = new Float32Array(buffer, 64, 4 * count);
  const types = new Int32Array(buffer, 64 + 16 * count, count);
  const present = new Set();
  for (let i = 0; i < count && present.size < 256; ++i) {
    if (i === 0 || types[i] !== types[i - 1]) present.add(types[i]);
  }
  const few = count <= 64;
  return { index, count, few, centre: [x, y, z], radius, slow, fast, time, points, types, present };
}

export class Frames {
  #path;
  #kept = new Map(); // Promises by index, the least recently used first.
  #most;
  history = []; // Of { time, error, positions, velocities }.

  constructor(job, mostPoints) {
    this.#path = jobPath(job.id);
    this.stride = Math.ceil(job.n / mostPoints);
    this.#most = Math.min(KEPT_FRAMES, (KEPT_POINTS * this.stride) / job.n);
  }

  bodies(index) {
    const frame =
      this.#kept.get(index) ??
      getBytes(`${this.#path}/points?frame=${index}`).then((buffer) => unpack(buffer, index));
    frame.catch(() => this.#kept.delete(index));
    this.#kept.delete(index);
    this.#kept.set(index, frame);
    if (this.#kept.size > this.#most) this.#kept.delete(this.#kept.keys().next().value);
    return frame;
  }

  // Adds the next page. One call at a time.
  async extendHistory() {
    const rows = await get(`${this.#path}/history?first=${this.history.length}`);
    for (const [time, error, positions, velocities] of rows) {
      this.history.push({ time, error, positions, velocities });
    }
  }
}
