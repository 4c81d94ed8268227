// Which of a job's frames is shown: the newest, the slider's, or each in turn.
import { $, setText, sleep } from "./dom.js";
import { count, isFinished } from "./format.js";

const FRAMES_A_SECOND = 30;

export class Player {
  frame = null; // The one shown.
  #job = null;
  #frames = null;
  #wanted = 0;
  #mode = "live"; // Or "playing" or "still".
  #loading = null; // The Frames that #load() works on.
  #failure = ""; // Of the last try.
  #shown;
  #failed;

  constructor(shown, failed) {
    this.#shown = shown;
    this.#failed = failed;
    $("frame").oninput = () => this.seek($("frame").valueAsNumber);
    $("play").onclick = () => this.toggle();
    $("live").onclick = () => this.#enter(this.#mode === "live" ? "still" : "live");
  }

  // Why the frame that is wanted is not the one shown, if that is known.
  get trouble() {
    return this.frame?.index === this.#wanted ? "" : this.#failure;
  }

  // `frames` is the same object for as long as the job is the same. Both may be null.
  follow(job, frames) {
    if (frames !== this.#frames) {
      [this.frame, this.#frames, this.#mode, this.#failure] = [null, frames, "live", ""];
    }
    this.#job = job;
    this.#enter(this.#mode);
  }

  seek(index) {
    this.#wanted = index;
    this.#enter("still");
  }

  toggle() {
    if (this.#mode !== "playing" && this.#wanted >= this.#last) this.#wanted = 0;
    this.#enter(this.#mode === "playing" ? "still" : "playing");
  }

  get #last() {
    return (this.#job?.frame_count ?? 0) - 1;
  }

  #enter(mode) {
    this.#mode = mode;
    if (mode === "live") this.#wanted = this.#last;
    this.#showControls();
    if (this.#last >= 0 && this.#loading !== this.#frames) this.#load(this.#frames);
  }

  #showControls() {
    $("timeline").hidden = this.#last < 0;
    if (this.#last < 0) return;
    Object.assign($("frame"), { max: this.#last, value: this.#wanted });
    $("frame").style.setProperty("--filled", `${(100 * this.#wanted) / (this.#last || 1)}%`);
    setText($("frames"), `${count(this.#wanted)} / ${count(this.#last)}`);
    $("play").ariaPressed = this.#mode === "playing";
    $("play").disabled = this.#last === 0;
    $("live").ariaPressed = this.#mode === "live";
    $("live").hidden = isFinished(this.#job);
  }

  // One frame at a time, so that a fast slider skips frames and queues none.
  async #load(frames) {
    const mine = () => frames === this.#frames;
    this.#loading = frames;
    try {
      while (mine() && (this.frame?.index !== this.#wanted || this.#mode === "playing")) {
        const index = this.#wanted;
        const pause = sleep(1000 / FRAMES_A_SECOND);
        const frame = await frames.bodies(index);
        if (!mine()) break;
        [this.frame, this.#failure] = [frame, ""];
        this.#shown();
        if (this.#mode === "playing" && index < this.#last) frames.bodies(index + 1);
        await Promise.all([pause, new Promise(requestAnimationFrame)]);
        if (!mine() || this.#mode !== "playing" || this.#wanted !== index) continue;
        if (index < this.#last) this.#wanted = index + 1;
        this.#enter(index < this.#last ? "playing" : "live");
      }
    } catch (error) {
      if (mine()) this.#failure = error.message;
      this.#failed();
    }
    if (this.#loading === frames) this.#loading = null;
  }
}
