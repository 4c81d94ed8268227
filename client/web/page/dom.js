// Elements and canvases. Text is only ever set as text.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Leaves an unchanged text alone, so that it can be selected and copied.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Makes the children of `list` follow `items`. They are kept by key, so that a click or the focus
// survives an update.
export function syncList(list, items, key, make, update = () => {}) {
  const old = new Map([...list.children].map((node) => [node.dataset.key, node]));
  items.forEach((item, place) => {
    const name = String(key(item));
    const node = old.get(name) ?? make(item);
    old.delete(name);
    node.dataset.key = name;
    update(node, item);
    if (list.children[place] !== node) list.insertBefore(node, list.children[place] ?? null);
  });
  while (list.children.length > items.length) list.lastChild.remove();
}

// A cleared context that takes CSS pixels.
export function freshContext(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const context = canvas.getContext("2d");
  // Setting the size each time would clear it too, but Chromium then keeps showing the old picture
  // if nothing is drawn.
  for (const [side, length] of Object.entries({ width, height })) {
    const pixels = Math.round(length * devicePixelRatio);
    if (canvas[side] !== pixels) canvas[side] = pixels;
  }
  context.restore();
  context.save();
  context.clearRect(0, 0, canvas.width, canvas.height);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `10px ${getComputedStyle(canvas).fontFamily}`;
  return { context, width, height };
}

// Returns a function that asks for one call of `draw` before the next paint.
export function onNextPaint(draw) {
  let asked = false;
  return () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      draw();
    });
  };
}

export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
