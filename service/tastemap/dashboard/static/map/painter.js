// Draws the map on a plain canvas, which needs neither WebGL nor a library to load first.
import { drawLabels } from "./labels.js";

const LIVE_DOTS = 2_500; // with more in view, a moving map shows a stretched picture of them
const SETTLE_MS = 120;
const GROWTH_ENDS = 16; // the scale past which dots only move apart
const SHORE = 1.15;

const dark = matchMedia("(prefers-color-scheme: dark)");
const TONES = {
  dot: ["0.64 0.16", "0.75 0.14"],
  land: ["0.945 0.028", "0.26 0.035"],
  name: ["0.4 0.11", "0.88 0.07"],
};
const tone = (part, island) => `oklch(${TONES[part][Number(dark.matches)]} ${island.hue})`;

export class Painter {
  lit = []; // the chosen point, then its neighbours
  hovered = null;

  constructor(atlas, camera, signal) {
    Object.assign(this, { atlas, camera, pen: camera.canvas.getContext("2d") });
    this.picture = document.createElement("canvas");
    const observer = new ResizeObserver(() => this.resize());
    observer.observe(camera.canvas);
    signal.addEventListener("abort", () => observer.disconnect());
    dark.addEventListener("change", () => this.repaint(), { signal });
    this.resize();
  }

  resize() {
    const { camera, picture } = this;
    camera.measure();
    const [width, height] = [camera.width, camera.height].map((length) =>
      Math.ceil(length * devicePixelRatio),
    );
    if (this.pictured && picture.width === width && picture.height === height) return;
    for (const canvas of [camera.canvas, picture]) {
      Object.assign(canvas, { width, height })
        .getContext("2d")
        .scale(devicePixelRatio, devicePixelRatio);
    }
    this.repaint();
  }

  /** At the next frame, however often it is asked. */
  request() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      const { camera, pictured } = this;
      clearTimeout(this.settling);
      if (["x", "y", "scale"].some((name) => camera[name] !== pictured[name])) {
        const dots = this.inView().reduce((sum, island) => sum + island.points.length, 0);
        if (dots <= LIVE_DOTS) return this.repaint();
        this.settling = setTimeout(() => this.repaint(), SETTLE_MS);
      }
      this.compose();
    });
  }

  inView() {
    const { x, y, scale, width, height } = this.camera;
    return this.atlas.islands.filter(
      (island) =>
        Math.abs(island.x - x) < (island.width + width / scale) / 2 + SHORE &&
        Math.abs(island.y - y) < (island.height + height / scale) / 2 + SHORE,
    );
  }

  repaint() {
    const { x, y, scale, width, height } = this.camera,
      pen = this.picture.getContext("2d");
    pen.clearRect(0, 0, width, height);
    for (const island of this.inView()) this.land(pen, island);
    for (const island of this.inView()) {
      pen.fillStyle = tone("dot", island);
      for (const point of island.points) this.dot(pen, point);
    }
    this.pictured = { x, y, scale, corner: this.camera.under(0, 0) };
    this.compose();
  }

  compose() {
    const { pen, camera, pictured, lit, hovered } = this,
      stretch = camera.scale / pictured.scale;
    const style = getComputedStyle(camera.canvas);
    pen.clearRect(0, 0, camera.width, camera.height);
    pen.globalAlpha = lit.length ? 0.3 : 1;
    pen.drawImage(
      this.picture,
      camera.screenX(pictured.corner.x),
      camera.screenY(pictured.corner.y),
      camera.width * stretch,
      camera.height * stretch,
    );
    pen.globalAlpha = 1;
    pen.lineWidth = 1.25;
    for (const point of lit.slice(1)) {
      pen.strokeStyle = tone("dot", point.island);
      this.trace(pen, [lit[0], point]);
      pen.stroke();
    }
    pen.lineWidth = 2;
    for (const point of [...lit.toReversed(), hovered].filter(Boolean)) {
      pen.fillStyle = tone("dot", point.island);
      pen.strokeStyle = point === lit[0] || point === hovered ? style.color : style.backgroundColor;
      this.dot(pen, point, 5);
      pen.stroke();
    }
    // On the element, as that is the only way for a browser test to see what a canvas holds.
    camera.canvas.labels = drawLabels(this, style, (island) => tone("name", island));
  }

  /** The island whose name is written at this place. */
  islandNamedAt([x, y]) {
    const isThere = (box) => box.left <= x && x <= box.right && box.top <= y && y <= box.bottom;
    return this.camera.canvas.labels.find(isThere)?.island;
  }

  radius(point, least = 0.55) {
    return Math.max(
      point.radius * Math.min(this.camera.scale, GROWTH_ENDS / this.atlas.spacing),
      least,
    );
  }

  dot(pen, point, least) {
    const x = this.camera.screenX(point.x),
      y = this.camera.screenY(point.y),
      radius = this.radius(point, least);
    if (radius < 1.3) return pen.fillRect(x - radius, y - radius, 2 * radius, 2 * radius); // looks the same, and is quicker
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
  }

  land(pen, island) {
    pen.fillStyle = pen.strokeStyle = tone("land", island);
    pen.lineWidth = 2 * SHORE * this.camera.scale;
    pen.lineJoin = pen.lineCap = "round";
    this.trace(pen, [...island.coast, island.coast[0]]);
    pen.fill();
    pen.stroke();
  }

  trace(pen, points) {
    pen.beginPath();
    for (const { x, y } of points) pen.lineTo(this.camera.screenX(x), this.camera.screenY(y));
  }
}
