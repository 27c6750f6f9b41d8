// Which part of the map is in view, and the gestures and keys that change it.
const CLOSEST = 90; // pixels to a unit of the layout
const FLIGHT_MS = 350;
const DRAG_PIXELS = 5; // less than this is a click
const KEY_PIXELS = 60;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class Camera {
  x = 0;
  y = 0;
  scale = 1;

  constructor(canvas, whole, onMove) {
    Object.assign(this, { canvas, whole, onMove });
    this.measure();
    Object.assign(this, this.framing(whole));
  }

  measure() {
    this.width = Math.max(this.canvas.clientWidth, 1);
    this.height = Math.max(this.canvas.clientHeight, 1);
  }

  screenX = (x) => (x - this.x) * this.scale + this.width / 2;
  screenY = (y) => (y - this.y) * this.scale + this.height / 2;
  under = (left, top) => ({
    x: this.x + (left - this.width / 2) / this.scale,
    y: this.y + (top - this.height / 2) / this.scale,
  });

  framing({ x, y, width, height }, room = 0.9) {
    const scale = room * Math.min(this.width / (width + 3), this.height / (height + 5));
    return { x, y, scale: Math.min(scale, CLOSEST / 2) };
  }

  moveTo(view) {
    Object.assign(this, view);
    this.onMove();
  }

  pan(right, down) {
    cancelAnimationFrame(this.flight);
    this.moveTo({ x: this.x - right / this.scale, y: this.y - down / this.scale });
  }

  /** The spot at `left`, `top` stays where it is. */
  zoom(factor, left = this.width / 2, top = this.height / 2) {
    const spot = this.under(left, top);
    this.scale = Math.min(
      Math.max(this.scale * factor, this.framing(this.whole).scale * 0.7),
      CLOSEST,
    );
    this.pan(left - this.screenX(spot.x), top - this.screenY(spot.y));
  }

  flyTo(box, room) {
    const from = { x: this.x, y: this.y, scale: this.scale },
      to = this.framing(box, room);
    const start = matchMedia("(prefers-reduced-motion)").matches ? -Infinity : performance.now();
    const step = () => {
      const done = 1 - (1 - Math.min((performance.now() - start) / FLIGHT_MS, 1)) ** 3;
      const between = (a, b) => a + (b - a) * done;
      this.moveTo({
        x: between(from.x, to.x),
        y: between(from.y, to.y),
        scale: 1 / between(1 / from.scale, 1 / to.scale),
      });
      if (done < 1) this.flight = requestAnimationFrame(step);
    };
    cancelAnimationFrame(this.flight);
    step();
  }
}

/** `onHover` and `onClick` are given a place on the canvas; `onHover` gets none when it ends. */
export function steer(camera, { onHover, onClick }) {
  const { canvas } = camera,
    fingers = new Map();
  let travelled = 0;
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    travelled = fingers.size ? Infinity : 0;
    fingers.set(event.pointerId, [event.offsetX, event.offsetY]);
  };
  canvas.onpointermove = ({ pointerId, offsetX: left, offsetY: top }) => {
    if (!fingers.has(pointerId)) return onHover([left, top]);
    const [lastLeft, lastTop] = fingers.get(pointerId);
    const other = [...fingers].find(([id]) => id !== pointerId)?.[1];
    const span = (x, y) => Math.hypot(x - other[0], y - other[1]) + 1;
    if (other) camera.zoom(span(left, top) / span(lastLeft, lastTop), ...other);
    else camera.pan(left - lastLeft, top - lastTop);
    travelled += Math.hypot(left - lastLeft, top - lastTop);
    fingers.set(pointerId, [left, top]);
  };
  canvas.onpointerup = (event) => {
    if (fingers.delete(event.pointerId) && travelled < DRAG_PIXELS)
      onClick([event.offsetX, event.offsetY]);
  };
  canvas.onpointercancel = (event) => fingers.delete(event.pointerId);
  canvas.onpointerleave = () => onHover();
  canvas.onwheel = (event) => {
    event.preventDefault();
    const isPinch = event.ctrlKey; // how a trackpad reports one
    camera.zoom(Math.exp(-event.deltaY / (isPinch ? 100 : 400)), event.offsetX, event.offsetY);
  };
  canvas.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) camera.pan(...ARROWS[event.key].map((step) => step * KEY_PIXELS));
    else if ("+=-".includes(event.key)) camera.zoom(event.key === "-" ? 1 / 1.5 : 1.5);
    else if (event.key === "0") camera.flyTo(camera.whole);
    else return;
    event.preventDefault();
  };
}
