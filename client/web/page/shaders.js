// Points add their light in floating point. It is then stretched like a telescope's image, and
// given a glow.

const HEAD = "#version 300 es\nprecision highp float;\n";

export const POINTS = [
  `${HEAD}
  layout(location = 0) in vec4 point;  // Position and speed.
  layout(location = 1) in int type;
  uniform mat3 axes;
  uniform vec3 offset;  // Of the frame's centre from the target, in distances of the eye.
  uniform float scale, size, slow, bySpeed;
  uniform vec2 focal;
  uniform vec4 typeColours[8];  // The fourth is the weight.
  out vec4 light;
  void main() {
    vec3 seen = (point.xyz * scale + offset) * axes;
    light = typeColours[type & 7];
    // Speeds are averaged before they get their colour, or a crowd would come out grey.
    if (bySpeed > 0.0) light.r = clamp((point.w - slow) / max(1.0 - slow, 1e-6), 0.0, 1.0);
    gl_Position = light.a > 0.0 ? vec4(seen.xy * focal, 0, 1.0 - seen.z) : vec4(0, 0, 2, 1);
    gl_PointSize = size;
  }`,
  `${HEAD}
  in vec4 light;
  out vec4 sum;
  void main() {
    vec2 off = 2.0 * gl_PointCoord - 1.0;
    float bell = max(0.0, 1.0 - dot(off, off));
    sum = vec4(light.rgb, 1) * (light.a * bell * bell * bell);
  }`,
];

const WHOLE_VIEW = `${HEAD}
  out vec2 at;
  void main() {
    at = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0;
    gl_Position = vec4(at * 2.0 - 1.0, 0, 1);
  }`;

const pass = (source) => [
  WHOLE_VIEW,
  `${HEAD} in vec2 at; out vec4 colour; uniform highp sampler2D image; ${source}`,
];

export const STRETCH = pass(`
  uniform float white, contrast, bySpeed;
  uniform vec3 speedColours[5];
  void main() {
    vec4 sum = texelFetch(image, ivec2(gl_FragCoord.xy), 0);
    float level = log(1.0 + contrast * sum.a / white) / log(1.0 + contrast);
    vec3 hue = sum.rgb / max(sum.a, 1e-6);
    int below = min(int(4.0 * hue.r), 3);
    vec3 ofSpeed = mix(speedColours[below], speedColours[below + 1], 4.0 * hue.r - float(below));
    if (bySpeed > 0.0) hue = ofSpeed;
    hue = mix(hue, vec3(1, 0.98, 0.94), (0.85 - 0.25 * bySpeed) * smoothstep(0.6, 1.15, level));
    colour = vec4(hue * min(1.25 * level, 1.05), 1);
  }`);

export const BLUR = pass(`
  uniform vec2 pace;
  uniform float detail;
  void main() {
    vec4 sum = vec4(0);
    for (float k = -6.0; k <= 6.0; ++k) {
      sum += vec4(textureLod(image, at + k * pace, detail).rgb, 1) * exp(-k * k / 14.0);
    }
    colour = sum / sum.a;
  }`);

export const FINISH = pass(`
  uniform sampler2D glow;
  void main() {
    float edge = smoothstep(0.0, 0.75, length(at - 0.5));
    vec3 dark = 1.0 - mix(vec3(0.030, 0.040, 0.085), vec3(0.012, 0.015, 0.035), edge);
    dark *= (1.0 - textureLod(image, at, 0.0).rgb) * (1.0 - 0.6 * texture(glow, at).rgb);
    // Jimenez's interleaved gradient noise hides the sky's bands.
    float dither = fract(52.98 * fract(dot(gl_FragCoord.xy, vec2(0.0671, 0.00584)))) - 0.5;
    colour = vec4(1.0 - dark + dither / 255.0, 1);
  }`);
