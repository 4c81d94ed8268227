// An eye that orbits a target, with z upwards. Lengths are the job's, in float64.

const FOCAL = 3.2; // In halves of the view's shorter side.

const dot = (u, v) => u[0] * v[0] + u[1] * v[1] + u[2] * v[2];

const gapBetween = (u, v) => Math.hypot(...u.map((value, k) => value - v[k]));

// A ball that holds `places`, or else the frame. It keeps the frame's centre, which may be a star,
// unless that wastes much of the view.
function ballAround(frame, places) {
  if (places.length === 0) return frame;
  const ball = (centre) => ({
    centre,
    radius: places.reduce((most, place) => Math.max(most, gapBetween(place, centre)), 0),
  });
  const middle = [0, 1, 2].map((k) => {
    const along = places.map((place) => place[k]);
    return Math.min(...along) / 2 + Math.max(...along) / 2;
  });
  const [plain, tight] = [ball(frame.centre), ball(middle)];
  if (!(tight.radius > 0)) return frame;
  return tight.radius < 0.7 * plain.radius ? tight : plain;
}

export class Camera {
  target = [0, 0, 0];
  distance = 1;
  turn = -0.5;
  tilt = 0.7; // From +z.
  #fitted = 1;
  #panned = false;
  #canvas;
  #changed;

  constructor(canvas, changed) {
    this.#canvas = canvas;
    this.#changed = changed;
    this.#listen(canvas);
  }

  // `places` are those of any trails.
  fit(frame, places) {
    const { centre, radius } = ballAround(frame, places);
    this.target = [...centre];
    this.distance = this.#fitted = 1.55 * FOCAL * radius;
    this.#panned = false;
    this.#changed();
  }

  // Keeps bodies that drift in view, until the user pans. The slack keeps a still system still,
  // and is longer for a few bodies, whose paths are what there is to see.
  follow(frame) {
    const slack = (frame.few ? 0.8 : 0.25) * Math.max(frame.radius, this.distance / FOCAL);
    const share = 1 - slack / gapBetween(frame.centre, this.target);
    if (this.#panned || !(share > 0)) return;
    this.target = this.target.map((value, k) => value + share * (frame.centre[k] - value));
  }

  // Right, up, and towards the eye.
  get axes() {
    const [sinTurn, cosTurn] = [Math.sin(this.turn), Math.cos(this.turn)];
    const [sinTilt, cosTilt] = [Math.sin(this.tilt), Math.cos(this.tilt)];
    return [
      [cosTurn, sinTurn, 0],
      [-sinTurn * cosTilt, cosTurn * cosTilt, sinTilt],
      [sinTurn * sinTilt, -cosTurn * sinTilt, cosTilt],
    ];
  }

  // In CSS pixels.
  get focalLength() {
    return (FOCAL * Math.min(this.#canvas.clientWidth, this.#canvas.clientHeight)) / 2;
  }

  // A function from a place to CSS pixels, or to null behind the eye.
  projector() {
    const { axes, focalLength, target, distance } = this;
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    return (place) => {
      const offset = place.map((value, k) => value - target[k]);
      const [x, y, z] = axes.map((axis) => dot(axis, offset));
      const scale = focalLength / (distance - z);
      return z < 0.95 * distance ? [width / 2 + x * scale, height / 2 - y * scale] : null;
    };
  }

  #orbit(dx, dy) {
    this.turn -= dx * 0.006;
    this.tilt = Math.min(Math.PI, Math.max(0, this.tilt - dy * 0.006));
    this.#changed();
  }

  #pan(dx, dy) {
    this.#panned = true;
    const [right, up] = this.axes;
    const scale = this.distance / this.focalLength;
    this.target = this.target.map((value, k) => value + (dy * up[k] - dx * right[k]) * scale);
    this.#changed();
  }

  #zoom(factor) {
    this.distance = Math.min(
      1e4 * this.#fitted,
      Math.max(1e-5 * this.#fitted, this.distance * factor),
    );
    this.#changed();
  }

  #listen(canvas) {
    const pointers = new Map();
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, event);
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
    canvas.onpointermove = (event) => {
      const before = pointers.get(event.pointerId);
      if (!before) return;
      pointers.set(event.pointerId, event);
      const [dx, dy] = [event.x - before.x, event.y - before.y];
      const other = [...pointers.values()].find((pointer) => pointer !== event);
      if (other) {
        const gap = (finger) => Math.hypot(finger.x - other.x, finger.y - other.y) + 1;
        this.#zoom(gap(before) / gap(event));
        this.#pan(dx / 2, dy / 2);
      } else if (event.shiftKey || event.buttons > 1) {
        this.#pan(dx, dy);
      } else {
        this.#orbit(dx, dy);
      }
    };
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.#zoom(Math.exp(event.deltaY * (event.deltaMode === 0 ? 0.0015 : 0.05)));
    };
    canvas.addEventListener("keydown", (event) => {
      const step = {
        ArrowLeft: [-15, 0],
        ArrowRight: [15, 0],
        ArrowUp: [0, -15],
        ArrowDown: [0, 15],
      }[event.key];
      const factor = { "+": 0.8, "=": 0.8, "-": 1.25 }[event.key];
      if (!(step || factor) || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      if (factor) this.#zoom(factor);
      else if (event.shiftKey) this.#pan(...step);
      else this.#orbit(...step);
    });
  }
}
