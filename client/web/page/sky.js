// Draws a frame's bodies in WebGL 2.
import { TYPE_SLOTS } from "./frames.js";
import * as shaders from "./shaders.js";

// GADGET's gas, halo, disc, bulge and stars first. The last number dims the halo.
export const TYPE_COLOURS = [
  [0.45, 0.9, 0.8, 1],
  [0.3, 0.48, 1, 0.6],
  [1, 0.66, 0.3, 1],
  [1, 0.42, 0.42, 1],
  [0.85, 0.9, 1, 1],
  [0.75, 0.52, 1, 1],
  [0.7, 0.9, 0.4, 1],
  [1, 0.55, 0.85, 1],
];
export const SPEED_COLOURS = [
  [0.16, 0.55, 1],
  [0.4, 0.42, 1],
  [1, 0.5, 0.42],
  [1, 0.74, 0.26],
  [1, 0.96, 0.6],
];

export const slotOf = (type) => type & (TYPE_SLOTS - 1);

// The most weight on a square of the frame's radius, were it all as dense as its densest part.
function peakDensity(frame, weights) {
  const CELLS = 24;
  const stride = Math.ceil(frame.count / 20000);
  const cells = new Map();
  let peak = 0;
  for (let i = 0; i < frame.count; i += stride) {
    const key =
      Math.floor(frame.points[4 * i] * CELLS) * 1e6 + Math.floor(frame.points[4 * i + 1] * CELLS);
    const sum = (cells.get(key) ?? 0) + weights[slotOf(frame.types[i])];
    cells.set(key, sum);
    peak = Math.max(peak, sum);
  }
  return peak * stride * CELLS ** 2;
}

export class Sky {
  #gl;
  #format;
  #programs;
  #buffers;
  #bodies;
  #targets = [];
  #loaded = null; // The frame in the buffers.
  #peak = {};

  // Throws if the browser cannot do it.
  constructor(canvas) {
    const gl = (this.#gl = canvas.getContext("webgl2", {
      alpha: false,
      antialias: false,
      depth: false,
    }));
    const floats = gl?.getExtension("EXT_color_buffer_float");
    if (!floats && !gl?.getExtension("EXT_color_buffer_half_float")) {
      throw new Error("The 3D view needs WebGL 2, which this browser has not turned on.");
    }
    this.#format = floats && gl.getExtension("EXT_float_blend") ? gl.RGBA32F : gl.RGBA16F;
    this.#programs = Object.fromEntries(
      Object.entries(shaders).map(([name, sources]) => [name, this.#link(sources)]),
    );
    this.#bodies = gl.createVertexArray();
    gl.bindVertexArray(this.#bodies);
    this.#buffers = [0, 1].map((location) => {
      const buffer = gl.createBuffer();
      gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
      gl.enableVertexAttribArray(location);
      if (location === 0) gl.vertexAttribPointer(0, 4, gl.FLOAT, false, 0, 0);
      else gl.vertexAttribIPointer(1, 1, gl.INT, 0, 0);
      return buffer;
    });
    gl.blendFunc(gl.ONE, gl.ONE);
  }

  // `frame` may be null. `look` has `bySpeed`, `brightness` in decades, and the `hidden` slots.
  draw(frame, camera, look) {
    const gl = this.#gl;
    const ratio = Math.min(devicePixelRatio, 2);
    const [width, height] = [gl.canvas.clientWidth, gl.canvas.clientHeight].map((side) =>
      Math.max(4, Math.round(side * ratio)),
    );
    this.#resize(width, height);
    const [sums, stretched, across, glow] = this.#targets;
    this.#aim(sums);
    gl.clearColor(0, 0, 0, 0);
    gl.clear(gl.COLOR_BUFFER_BIT);
    const white = frame?.count ? this.#drawPoints(frame, camera, look, ratio) : 1;

    gl.bindVertexArray(null);
    // One body alone still shows, and more faintly the more there are.
    const alone = 3 * Math.min(1, (5e4 / (frame?.count || 1)) ** 0.8);
    const contrast = Math.min(600, Math.max(3, white * alone));
    this.#pass("STRETCH", sums, stretched, {
      white: white / 10 ** look.brightness,
      contrast,
      bySpeed: Number(look.bySpeed),
      "speedColours[0]": SPEED_COLOURS.flat(),
    });
    gl.bindTexture(gl.TEXTURE_2D, stretched.texture);
    gl.generateMipmap(gl.TEXTURE_2D);
    this.#pass("BLUR", stretched, across, { pace: [ratio / across.width, 0], detail: 2 });
    this.#pass("BLUR", across, glow, { pace: [0, ratio / glow.height], detail: 0 });
    gl.activeTexture(gl.TEXTURE1);
    gl.bindTexture(gl.TEXTURE_2D, glow.texture);
    gl.activeTexture(gl.TEXTURE0);
    this.#pass("FINISH", stretched, { width, height, framebuffer: null }, { glow: 1 });
  }

  // Returns the sum of light that should come out as white.
  #drawPoints(frame, camera, look, ratio) {
    const gl = this.#gl;
    if (this.#loaded !== frame) {
      [frame.points, frame.types].forEach((values, k) => {
        gl.bindBuffer(gl.ARRAY_BUFFER, this.#buffers[k]);
        gl.bufferData(gl.ARRAY_BUFFER, values, gl.DYNAMIC_DRAW);
      });
      this.#loaded = frame;
    }
    const dims = !look.bySpeed && frame.present.size > 1;
    const weights = TYPE_COLOURS.map((colour, slot) =>
      look.hidden.has(slot) ? 0 : dims ? colour[3] : 1,
    );
    if (this.#peak.frame !== frame || this.#peak.weights !== String(weights)) {
      this.#peak = { frame, weights: String(weights), density: peakDensity(frame, weights) };
    }

    const focalLength = camera.focalLength * ratio;
    const radius = (frame.radius / camera.distance) * focalLength; // In pixels.
    const spacing = radius / Math.sqrt(frame.count) / ratio;
    const size = ratio * (frame.few ? 16 : Math.min(7, 2.2 + 1.3 * Math.sqrt(spacing)));
    this.#use("POINTS", {
      axes: camera.axes.flat(),
      offset: frame.centre.map((value, k) => (value - camera.target[k]) / camera.distance),
      scale: frame.radius / camera.distance,
      focal: [(2 * focalLength) / gl.canvas.width, (2 * focalLength) / gl.canvas.height],
      size,
      slow: frame.slow / frame.fast,
      bySpeed: Number(look.bySpeed),
      "typeColours[0]": TYPE_COLOURS.flatMap((colour, slot) => [
        ...colour.slice(0, 3),
        weights[slot],
      ]),
    });
    gl.bindVertexArray(this.#bodies);
    gl.enable(gl.BLEND);
    gl.drawArrays(gl.POINTS, 0, frame.count);
    gl.disable(gl.BLEND);
    const lightOfOne = (Math.PI / 16) * size ** 2;
    return frame.few ? 0.8 : 1.2 + (this.#peak.density / radius ** 2) * lightOfOne;
  }

  #link(sources) {
    const gl = this.#gl;
    const program = gl.createProgram();
    const logs = [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].map((kind, k) => {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, sources[k]);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
      return gl.getShaderInfoLog(shader);
    });
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
      throw new Error(`WebGL refused a shader: ${logs.join("")}${gl.getProgramInfoLog(program)}`);
    }
    const uniforms = Array.from(
      { length: gl.getProgramParameter(program, gl.ACTIVE_UNIFORMS) },
      (_, k) => {
        const { name, type } = gl.getActiveUniform(program, k);
        return { name, type, location: gl.getUniformLocation(program, name) };
      },
    );
    return { program, uniforms };
  }

  #use(name, values) {
    const gl = this.#gl;
    const { program, uniforms } = this.#programs[name];
    gl.useProgram(program);
    for (const { name, type, location } of uniforms) {
      const value = values[name] ?? 0;
      if (type === gl.FLOAT) gl.uniform1f(location, value);
      if (type === gl.FLOAT_VEC2) gl.uniform2fv(location, value);
      if (type === gl.FLOAT_VEC3) gl.uniform3fv(location, value);
      if (type === gl.FLOAT_VEC4) gl.uniform4fv(location, value);
      if (type === gl.FLOAT_MAT3) gl.uniformMatrix3fv(location, false, value);
      if (type === gl.SAMPLER_2D) gl.uniform1i(location, value);
    }
  }

  #aim({ framebuffer, width, height }) {
    this.#gl.bindFramebuffer(this.#gl.FRAMEBUFFER, framebuffer);
    this.#gl.viewport(0, 0, width, height);
  }

  #pass(name, from, to, values) {
    const gl = this.#gl;
    this.#aim(to);
    gl.bindTexture(gl.TEXTURE_2D, from.texture);
    this.#use(name, values);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }

  #resize(width, height) {
    const gl = this.#gl;
    if (this.#targets[0]?.width === width && this.#targets[0].height === height) return;
    Object.assign(gl.canvas, { width, height });
    for (const { texture, framebuffer } of this.#targets) {
      gl.deleteTexture(texture);
      gl.deleteFramebuffer(framebuffer);
    }
    const target = (format, shrink, levels, filter) => {
      const made = {
        texture: gl.createTexture(),
        framebuffer: gl.createFramebuffer(),
        width: width >> shrink,
        height: height >> shrink,
      };
      gl.bindTexture(gl.TEXTURE_2D, made.texture);
      gl.texStorage2D(gl.TEXTURE_2D, levels, format, made.width, made.height);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, filter);
      gl.texParameteri(
        gl.TEXTURE_2D,
        gl.TEXTURE_MAG_FILTER,
        filter === gl.NEAREST ? filter : gl.LINEAR,
      );
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_S, gl.CLAMP_TO_EDGE);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_WRAP_T, gl.CLAMP_TO_EDGE);
      gl.bindFramebuffer(gl.FRAMEBUFFER, made.framebuffer);
      gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, made.texture, 0);
      return made;
    };
    this.#targets = [
      target(this.#format, 0, 1, gl.NEAREST),
      target(gl.RGBA8, 0, 3, gl.LINEAR_MIPMAP_NEAREST),
      target(gl.RGBA8, 2, 1, gl.LINEAR),
      target(gl.RGBA8, 2, 1, gl.LINEAR),
    ];
  }
}
