// The chosen job in time: its bodies, and the energy error beside them.
import { Camera } from "./camera.js";
import { drawChart, frameAt } from "./chart.js";
import { $, onNextPaint, setText } from "./dom.js";
import { count, counted, isFinished, scientific, title, unitsOf } from "./format.js";
import { drawGuides, trailPlaces } from "./guides.js";
import { showLegend } from "./legend.js";
import { Player } from "./player.js";
import { Sky } from "./sky.js";

export class Stage {
  #job = null;
  #frames = null;
  #sky = null;
  #problem = ""; // With WebGL.
  #absence = ""; // Why there is no job, or no frame.
  #awaitsTrails = null; // The frame that was fitted before its trails had come.
  #look = null; // Set from a job's first frame.
  #skyStale = true;
  #paint = onNextPaint(() => this.#draw());
  #redraw = () => {
    this.#skyStale = true;
    this.#paint();
  };
  #camera = new Camera($("guides"), this.#redraw);
  #player = new Player(this.#redraw, this.#paint);

  constructor() {
    this.#openSky();
    $("sky").addEventListener("webglcontextlost", (event) => event.preventDefault());
    $("sky").addEventListener("webglcontextrestored", () => this.#openSky());
    new ResizeObserver(this.#redraw).observe($("sky"));
    const restyle = (change) => {
      Object.assign(this.#look, change);
      this.#redraw();
    };
    $("by-type").onclick = () => restyle({ bySpeed: false });
    $("by-speed").onclick = () => restyle({ bySpeed: true });
    $("brightness").oninput = () => restyle({ brightness: $("brightness").valueAsNumber });
    $("fit").onclick = $("guides").ondblclick = () => this.#fit();
    $("guides").addEventListener("keydown", (event) => {
      if (event.key !== " " || !this.#player.frame) return;
      event.preventDefault();
      this.#player.toggle();
    });
    $("chart").onpointerdown = $("chart").onpointermove = (event) => {
      const history = this.#frames?.history;
      if (!event.buttons || !history?.length) return;
      this.#player.seek(
        Math.min(frameAt($("chart"), history, this.#job, event.offsetX), this.#job.frame_count - 1),
      );
    };
  }

  show(job, frames) {
    if (frames !== this.#frames) [this.#look, this.#skyStale] = [null, true];
    [this.#job, this.#frames] = [job, frames];
    if (job) {
      const waiting = isFinished(job) ? "This job has no frames." : "Waiting for the first frame…";
      this.#absence = job.frame_count > 0 ? "Loading…" : waiting;
    }
    this.#player.follow(job, frames);
    this.#paint();
  }

  showNothing(reason) {
    this.#absence = reason;
    this.show(null, null);
  }

  #fit() {
    const { frame } = this.#player;
    if (!frame) return;
    const { history } = this.#frames;
    this.#awaitsTrails = frame.few && history.length <= frame.index ? frame : null;
    this.#camera.fit(frame, trailPlaces(frame, history));
  }

  #openSky() {
    try {
      this.#sky = new Sky($("sky"));
    } catch (error) {
      this.#problem = error.message;
    }
    this.#redraw();
  }

  #draw() {
    const [job, frame] = [this.#job, this.#player.frame];
    const history = this.#frames?.history ?? [];
    const units = unitsOf(job ?? {});
    if (frame && !this.#look) {
      this.#look = { bySpeed: frame.present.size < 2, brightness: 0, hidden: new Set() };
      $("brightness").value = 0;
      this.#fit();
    }
    if (frame && history[this.#awaitsTrails?.index]) {
      this.#fit();
      this.#awaitsTrails = null;
    }
    // A million points are not drawn again for a new line of progress.
    if (this.#skyStale) {
      if (frame) this.#camera.follow(frame);
      this.#sky?.draw(frame, this.#camera, this.#look ?? { brightness: 0, bySpeed: false });
    }
    this.#skyStale = false;
    drawGuides($("guides"), this.#sky && frame, this.#camera, history, units);
    setText($("message"), this.#player.trouble || (frame ? this.#problem : this.#absence));
    $("title").hidden = !job;
    $("tools").hidden = $("key").hidden = !frame;
    if (!job) return;

    const current = history[frame?.index];
    drawChart($("chart"), history, job, current, units);
    setText($("error"), current?.error == null ? "–" : scientific(current.error));
    setText($("name"), title(job));
    setText($("shown"), this.#describeBodies(job, frame));
    setText($("time"), frame ? `t = ${units.time(frame.time)}` : "");
    if (!frame) return;
    $("by-type").ariaPressed = !this.#look.bySpeed;
    $("by-speed").ariaPressed = this.#look.bySpeed;
    showLegend(frame, this.#look, units, this.#redraw);
  }

  #describeBodies(job, frame) {
    const all = counted(job.n, "body", "bodies");
    if (!frame || frame.count === job.n) return all;
    const { stride } = this.#frames;
    return `${count(frame.count)} of ${all}${stride > 1 ? `, thinned to one in ${stride}` : " are left"}`;
  }
}
