// The map's points and islands, in the layout's own units.
import { distinctlyShortened, withoutYear } from "../format.js";

const COAST_DIRECTIONS = 20;
const LABEL_CHARACTERS = 34;

export class Atlas {
  /** `upright` turns the map on its side, for a screen that is taller than wide. */
  constructor({ points, clusters, total, model_id }, upright) {
    this.modelId = model_id;
    this.upright = upright;
    this.points = []; // the most popular first
    this.byId = new Map();
    const labels = distinctlyShortened(
      clusters.map(({ name }) => name),
      LABEL_CHARACTERS,
    );
    this.islands = clusters.map((cluster, n) => ({
      ...cluster,
      label: labels[n],
      people: 0,
      points: [],
    }));
    this.mostPeople = points.people.reduce((a, b) => Math.max(a, b), 1);
    this.spacing = Math.sqrt(total / points.x.length); // where items are left out, the rest grow
    this.add(points);
    this.islands = this.islands
      .filter((island) => island.points.length)
      .sort((a, b) => b.people - a.people);
    for (const island of this.islands)
      Object.assign(island, bounds(island.points), { coast: coast(island.points) });
    this.bounds = bounds(this.islands.flatMap((island) => island.coast));
    this.colourIslands();
  }

  add(columns) {
    const islands = new Map(this.islands.map((island) => [island.cluster_id, island]));
    const [xs, ys] = this.upright ? [columns.y, columns.x] : [columns.x, columns.y];
    columns.item_id.forEach((item_id, n) => {
      const island = islands.get(columns.cluster_id[n]),
        people = columns.people[n];
      if (!island) return;
      const fame = Math.log1p(people) / Math.log1p(this.mostPeople);
      const radius = (0.3 + 0.48 * fame ** 4) * this.spacing;
      const point = {
        item_id,
        title: columns.title[n],
        x: xs[n],
        y: ys[n],
        people,
        popularity: columns.popularity[n],
        radius,
        island,
      };
      this.points.push(point);
      this.byId.set(item_id, point);
      island.points.push(point);
      island.people += people;
    });
  }

  /** Hues go once round the map, and every other island is set off from the one before it. */
  colourIslands() {
    const bearing = (island) => Math.atan2(island.y - this.bounds.y, island.x - this.bounds.x);
    this.islands
      .toSorted((a, b) => bearing(a) - bearing(b))
      .forEach((island, n, all) => {
        island.hue = Math.round(
          (360 * n) / all.length + (all.length > 24 ? ((n % 3) - 1) * 24 : 0),
        );
      });
  }

  nearest({ x, y }, within) {
    let found = null,
      least = within ** 2;
    for (const point of this.points) {
      const distance = (point.x - x) ** 2 + (point.y - y) ** 2;
      if (distance < least) [found, least] = [point, distance];
    }
    return found;
  }
}

export const bestKnown = (island) => island.items.map(withoutYear).join(", ");

/** The centre and size of the box around some points. */
export function bounds(points) {
  let left = Infinity,
    right = -Infinity,
    top = Infinity,
    bottom = -Infinity;
  for (const { x, y } of points) {
    left = Math.min(left, x);
    right = Math.max(right, x);
    top = Math.min(top, y);
    bottom = Math.max(bottom, y);
  }
  return {
    x: (left + right) / 2,
    y: (top + bottom) / 2,
    width: right - left,
    height: bottom - top,
  };
}

/** Nearly the convex hull: the farthest point in each direction. */
function coast(points) {
  return Array.from({ length: COAST_DIRECTIONS }, (_, n) => {
    const angle = (2 * Math.PI * n) / COAST_DIRECTIONS,
      cos = Math.cos(angle),
      sin = Math.sin(angle);
    return points.reduce((far, point) =>
      (point.x - far.x) * cos + (point.y - far.y) * sin > 0 ? point : far,
    );
  });
}
