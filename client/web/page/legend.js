// What the colours mean. A type's entry hides and shows it.
import { $, element, setText, syncList } from "./dom.js";
import { SPEED_COLOURS, TYPE_COLOURS, slotOf } from "./sky.js";

const css = (colour) => `rgb(${colour.slice(0, 3).map((value) => Math.round(255 * value))})`;

function typeEntries(frame, look, changed) {
  const slots = Map.groupBy(
    [...frame.present].sort((a, b) => a - b),
    slotOf,
  );
  return [...slots].map(([slot, types]) => ({
    key: slot,
    make() {
      const button = element("button", { className: "state", title: "Hide or show" });
      button.style.color = css(TYPE_COLOURS[slot]);
      button.onclick = () => {
        if (!look.hidden.delete(slot)) look.hidden.add(slot);
        changed();
      };
      return button;
    },
    text: `type ${types.slice(0, 3).join(", ")}${types.length > 3 ? "…" : ""}`,
    pressed: !look.hidden.has(slot),
  }));
}

function speedEntries(frame, units) {
  const end = (key, speed) => ({ key, make: () => element("span"), text: units.speed(speed) });
  const ramp = () => {
    const bar = element("span", { className: "ramp" });
    bar.style.background = `linear-gradient(90deg, ${SPEED_COLOURS.map(css)})`;
    return bar;
  };
  return [end("slow", frame.slow), { key: "ramp", make: ramp, text: "" }, end("fast", frame.fast)];
}

export function showLegend(frame, look, units, changed) {
  // A hidden type stays hidden in either colouring, so its entry stays too.
  const types = typeEntries(frame, look, changed).filter(
    (entry) => !look.bySpeed || !entry.pressed,
  );
  syncList(
    $("legend"),
    [...(look.bySpeed ? speedEntries(frame, units) : []), ...types],
    (entry) => entry.key,
    (entry) => entry.make(),
    (node, entry) => {
      setText(node, entry.text);
      node.ariaPressed = entry.pressed ?? null;
    },
  );
}
