// @ts-check
/* exported showCharts */
/* global PALETTE, count, duration, element, fill, legendEntry */

/**
 * These mirror history.go and flows.go.
 * @typedef {{time: number, nodes: number, busy: number, down: number, running: number, queued: number}} Sample
 * @typedef {{from: string, to: string, kind: string, count: number}} Flow
 * @typedef {{key: keyof Sample, name: string, colour: string}} Series
 * @typedef {{x: number, y: number}} Spot
 */

const CHART_WIDTH = 540;

/**
 * Makes an element of a drawing. Strings become text, as in element.
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * @param {{history: Sample[], flows: Flow[]}} charts
 * @param {number} now
 */
function showCharts({ history, flows }, now) {
  const last = history[history.length - 1], samples = [...history, { ...last, time: Math.max(now, last.time) }];
  fill("load", timeChart(samples, Math.max(...samples.map((s) => s.nodes)), [
    { key: "busy", name: "busy nodes", colour: PALETTE.blue }, { key: "down", name: "down", colour: PALETTE.vermilion },
  ]));
  fill("queues", timeChart(samples, Math.max(...samples.map((s) => Math.max(s.running, s.queued))), [
    { key: "running", name: "running jobs", colour: PALETTE.green }, { key: "queued", name: "queued", colour: PALETTE.orange },
  ]));
  fill("flows", [flowChart(flows)]);
}

/**
 * Returns a legend, and a chart in which each value holds until the next sample.
 * @param {Sample[]} samples
 * @param {number} highest
 * @param {Series[]} series
 */
function timeChart(samples, highest, series) {
  const left = 44, right = CHART_WIDTH - 4, top = 6, bottom = 96, end = samples[samples.length - 1].time || 1;
  /** @type {(time: number) => string} */
  const x = (time) => (left + ((right - left) * time) / end).toFixed(1);
  /** @type {(value: number) => string} */
  const y = (value) => (bottom - ((bottom - top) * value) / Math.max(highest, 1)).toFixed(1);
  const rules = [...new Set([0, Math.round(highest / 2), highest])].flatMap((value) => [
    shape("path", { class: "rule", d: `M${left} ${y(value)}H${right}` }),
    shape("text", { x: left - 6, y: y(value), dy: 4, "text-anchor": "end" }, count(value)),
  ]);
  const times = ["start", "middle", "end"].map((anchor, i) =>
    shape("text", { x: x((end * i) / 2), y: bottom + 15, "text-anchor": anchor }, duration((end * i) / 2)));
  const lines = series.flatMap(({ key, colour }) => {
    const d = `M${left} ${y(samples[0][key])}${samples.map((s) => `H${x(s.time)}V${y(s[key])}`).join("")}`;
    return [
      shape("path", { d: `${d}V${bottom}H${left}`, fill: colour, "fill-opacity": 0.14 }),
      shape("path", { d, fill: "none", stroke: colour, "stroke-width": 1.5 }),
    ];
  });
  return [
    element("div", "legend", ...series.map((s) => legendEntry(s.colour, s.name))),
    shape("svg", { viewBox: `0 0 ${CHART_WIDTH} ${bottom + 20}`, role: "img", "aria-label": `${series[0].name} over time` }, ...rules, ...lines, ...times),
  ];
}

/**
 * The places of the roles that most grids have, in the direction in which jobs go.
 * Any others share a row below.
 * @type {Map<string, Spot>}
 */
const ROLE_SPOTS = new Map([
  ["source", { x: 36, y: 124 }], ["users", { x: 36, y: 16 }], ["meta", { x: 196, y: 40 }], ["koala", { x: 150, y: 236 }],
  ["batch", { x: 320, y: 124 }], ["runner", { x: 356, y: 236 }], ["site", { x: 504, y: 124 }], ["network", { x: 504, y: 236 }],
  ["workers", { x: 504, y: 16 }], ["operator", { x: 372, y: 16 }],
]);
const ROLE_SIZE = { x: 66, y: 24 };

/**
 * How many messages each arrow had at the last drawing.
 * @type {Map<string, number>}
 */
const drawnCounts = new Map();

/** @param {Flow[]} flows */
function flowChart(flows) {
  const roles = [...new Set(flows.flatMap((f) => [f.from, f.to]))].sort(), others = roles.filter((role) => !ROLE_SPOTS.has(role));
  /** @type {(role: string) => Spot} */
  const spot = (role) => ROLE_SPOTS.get(role) || { x: (CHART_WIDTH * (others.indexOf(role) + 0.5)) / others.length, y: 300 };
  /** @type {Map<string, Flow[]>} */
  const arrows = new Map();
  for (const flow of flows.filter((f) => f.from !== f.to)) {
    const name = `${flow.from} → ${flow.to}`;
    arrows.set(name, [...(arrows.get(name) || []), flow]);
  }
  const boxes = roles.map((role) => shape("g", { class: "role", transform: `translate(${spot(role).x} ${spot(role).y})` },
    shape("rect", { x: -ROLE_SIZE.x / 2, y: -ROLE_SIZE.y / 2, width: ROLE_SIZE.x, height: ROLE_SIZE.y, rx: 6 }),
    shape("text", { dy: 4, "text-anchor": "middle" }, role)));
  return shape("svg", { viewBox: `0 0 ${CHART_WIDTH} ${others.length > 0 ? 316 : 260}`, role: "img", "aria-label": "messages between actors" },
    ...[...arrows].map(([name, kinds]) => arrow(name, kinds, spot(kinds[0].from), spot(kinds[0].to))), ...boxes);
}

/**
 * Draws the messages from one role to another, bent so that the way back has room.
 * @param {string} name
 * @param {Flow[]} kinds
 * @param {Spot} from
 * @param {Spot} to
 */
function arrow(name, kinds, from, to) {
  const amount = kinds.reduce((sum, k) => sum + k.count, 0), colour = amount === drawnCounts.get(name) ? "#aeb6bf" : PALETTE.blue;
  drawnCounts.set(name, amount);
  const length = Math.hypot(to.x - from.x, to.y - from.y), bend = 22 / length;
  const via = { x: (from.x + to.x) / 2 + (to.y - from.y) * bend, y: (from.y + to.y) / 2 - (to.x - from.x) * bend };
  /** @type {(box: Spot, gap: number) => Spot} */
  const edge = (box, gap) => {
    const dx = via.x - box.x, dy = via.y - box.y;
    const part = Math.min((ROLE_SIZE.x / 2 + gap) / Math.abs(dx), (ROLE_SIZE.y / 2 + gap) / Math.abs(dy));
    return { x: box.x + dx * part, y: box.y + dy * part };
  };
  const start = edge(from, 1), tip = edge(to, 6), degrees = (Math.atan2(tip.y - via.y, tip.x - via.x) * 180) / Math.PI;
  return shape("g", {},
    shape("title", {}, `${name}: ${kinds.map((k) => `${count(k.count)} ${k.kind}`).join(", ")}`),
    shape("path", { d: `M${start.x} ${start.y}Q${via.x} ${via.y} ${tip.x} ${tip.y}`, fill: "none", stroke: colour, "stroke-width": 0.6 + Math.log10(amount) * 0.6 }),
    shape("path", { d: "M5 0L-4 4.5V-4.5Z", fill: colour, transform: `translate(${tip.x} ${tip.y}) rotate(${degrees})` }),
    shape("text", { class: "amount", x: (start.x + 2 * via.x + tip.x) / 4, y: (start.y + 2 * via.y + tip.y) / 4, dy: 3, "text-anchor": "middle" }, count(amount)));
}
