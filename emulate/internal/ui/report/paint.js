// @ts-check
/* exported Frame, colourings, paintJobs, paintLinks, paintAxes, paintNodeEdges, paintSelected */
/* global KINDS, PALETTE, count, duration */

/**
 * What a Gantt chart shows: a span of time, some sites, and of their nodes the
 * shares from low to high.
 * @typedef {{from: number, to: number, sites: number[], low: number, high: number}} View
 * @typedef {{name: string, classes: {name: string, colour: string, border?: string}[], of: (job: number) => number}} Colouring
 * @typedef {{top: number, bottom: number, zero: number, perNode: number, perRow: number}} Lane where zero is the lower edge of node 0
 */

const INK = "#24292f", FAINT = "#59636e", FONT = "12px Helvetica, Arial, sans-serif";

/** A frame places a view on a canvas, in CSS pixels. */
class Frame {
  /**
   * @param {Schedule} schedule
   * @param {View} view
   * @param {number} width
   */
  constructor(schedule, view, width) {
    const sites = schedule.header.sites, gap = view.sites.length > 12 ? 3 : 8;
    this.schedule = schedule;
    this.view = view;
    this.width = width;
    this.left = view.sites.length > 1 ? 132 : 72;
    this.right = width - 8;
    this.top = 24;
    this.perSecond = (this.right - this.left) / (view.to - view.from);
    /** @type {(Lane | undefined)[]} by site */
    this.lanes = sites.map(() => undefined);

    const nodes = view.sites.reduce((sum, i) => sum + sites[i].nodes, 0);
    const tallest = view.sites.some((i) => sites[i].rows > 1) ? 120 : 36;
    const perNode = Math.min(tallest, (view.sites.length > 1 ? 620 : 480) / Math.max(nodes, 1));
    let top = this.top;
    for (const i of view.sites) {
      const height = Math.max(14, Math.round(sites[i].nodes * perNode)), whole = height / (view.high - view.low);
      const node = whole / Math.max(sites[i].nodes, 1);
      this.lanes[i] = { top, bottom: top + height, zero: top + height + view.low * whole, perNode: node, perRow: node / sites[i].rows };
      top += height + gap;
    }
    this.bottom = top - gap;
    this.height = this.bottom + 42;
  }

  /** @param {number} time */
  x(time) {
    return this.left + (time - this.view.from) * this.perSecond;
  }

  /** @param {number} x */
  time(x) {
    return this.view.from + (x - this.left) / this.perSecond;
  }

  /**
   * Visits what can be seen of each of a job's boxes.
   * @param {number} job
   * @param {(x0: number, y0: number, x1: number, y1: number, span: number) => void} visit
   */
  eachBox(job, visit) {
    const { jobs, spans, boxes } = this.schedule;
    for (let s = jobs.firstSpan[job]; s < jobs.firstSpan[job + 1]; s++) {
      const lane = this.lanes[spans.site[s]];
      if (!lane || spans.end[s] < this.view.from || spans.start[s] > this.view.to) continue;
      const x0 = Math.max(this.left, this.x(spans.start[s])), x1 = Math.min(this.right, this.x(spans.end[s]));
      for (let b = spans.firstBox[s]; b < spans.firstBox[s + 1]; b++) {
        const base = lane.zero - boxes.row[b] * lane.perRow;
        const y0 = Math.max(lane.top, base - boxes.height[b] * lane.perRow), y1 = Math.min(lane.bottom, base);
        if (y0 < y1) visit(x0, y0, x1, y1, s);
      }
    }
  }

  /**
   * Returns the job nearest to a point, or -1 if none is within a pixel or two.
   * @param {number} x
   * @param {number} y
   */
  jobAt(x, y) {
    let found = -1, nearest = 2, job = 0;
    /** @type {Parameters<Frame["eachBox"]>[1]} */
    const measure = (x0, y0, x1, y1) => {
      const distance = Math.max(x0 - x, x - x1, y0 - y, y - y1);
      if (distance < nearest) [found, nearest] = [job, distance];
    };
    for (; job < this.schedule.header.jobs && nearest >= 0; job++) this.eachBox(job, measure);
    return found;
  }
}

/**
 * Gives colours of their own to the users with most jobs.
 * @param {Schedule} schedule
 * @returns {Colouring}
 */
function byUser({ header, jobs }) {
  const colours = Object.values(PALETTE), others = colours.length - 1, counts = header.users.map(() => 0);
  for (const user of jobs.user) counts[user]++;
  const busiest = [...counts.keys()].sort((a, b) => counts[b] - counts[a]).slice(0, others);
  const classOf = counts.map((_, user) => (busiest.includes(user) ? busiest.indexOf(user) : others));
  const classes = colours.map((colour, i) => ({ colour, name: i < busiest.length ? header.users[busiest[i]] || "(none)" : "others" }));
  return { name: "user", classes, of: (j) => classOf[jobs.user[j]] };
}

/**
 * Returns the ways to colour the jobs of a schedule.
 * @param {Schedule} schedule
 * @returns {Colouring[]}
 */
function colourings(schedule) {
  const { header, jobs } = schedule;
  const colours = Object.values(PALETTE), last = colours.length - 1;
  const workloads = header.workloads.slice(0, colours.length).map((name, i) => ({ name, colour: colours[i] }));
  if (header.workloads.length > colours.length) workloads[last].name = "others";
  const limits = [1, 60, 3600, 6 * 3600, 86400];
  const viridis = ["#fde725", "#7ad151", "#22a884", "#2a788e", "#414487", "#440154"];
  return [
    { name: "kind of job", classes: KINDS, of: (j) => jobs.kind[j] },
    { name: "workload", classes: workloads, of: (j) => Math.min(jobs.workload[j], last) },
    {
      name: "wait",
      classes: viridis.map((colour, i) => ({ colour, name: i < limits.length ? `under ${duration(limits[i])}` : "a day or more" })),
      of: (j) => limits.filter((limit) => jobs.start[j] - jobs.submit[j] >= limit).length,
    },
    ...(header.users.length > 1 ? [byUser(schedule)] : []),
  ];
}

/**
 * Returns a colour in a few shades, which tell neighbouring jobs apart.
 * @param {string} colour such as #0072b2
 * @returns {{rgb: number[], css: string}[]}
 */
function shades(colour) {
  const base = [1, 3, 5].map((i) => parseInt(colour.slice(i, i + 2), 16));
  return [0, 0.22, -0.13, 0.36, 0.1].map((light) => {
    const rgb = base.map((c) => Math.round(c + light * (light > 0 ? 255 - c : c)));
    return { rgb, css: `rgb(${rgb.join()})` };
  });
}

/**
 * Coverage sums up boxes that are about a pixel or less in size. A canvas is slow
 * to draw that many, and would show the ground between boxes that touch.
 */
class Coverage {
  /** @param {Frame} frame */
  constructor(frame) {
    this.image = new ImageData(Math.ceil(frame.width), Math.ceil(frame.height));
    this.width = this.image.width;
    this.sums = new Float32Array(this.image.data.length);
  }

  /** @type {(x0: number, y0: number, x1: number, y1: number, rgb: number[]) => void} */
  add(x0, y0, x1, y1, rgb) {
    const sums = this.sums;
    for (let y = Math.floor(y0); y < y1; y++) {
      const height = Math.min(y + 1, y1) - Math.max(y, y0);
      for (let x = Math.floor(x0), at = 4 * (y * this.width + x); x < x1; x++, at += 4) {
        const area = height * (Math.min(x + 1, x1) - Math.max(x, x0));
        sums[at] += area * rgb[0];
        sums[at + 1] += area * rgb[1];
        sums[at + 2] += area * rgb[2];
        sums[at + 3] += area;
      }
    }
  }

  /** @param {CanvasRenderingContext2D} c */
  draw(c) {
    const { sums, image } = this, pixels = image.data;
    for (let at = 0; at < sums.length; at += 4) {
      const area = sums[at + 3];
      if (area === 0) continue;
      for (let i = at; i < at + 3; i++) pixels[i] = sums[i] / area;
      pixels[at + 3] = 255 * Math.max(area, 0.3); // or a lone short job would not show
    }
    const layer = Object.assign(document.createElement("canvas"), { width: image.width, height: image.height });
    /** @type {CanvasRenderingContext2D} */ (layer.getContext("2d")).putImageData(image, 0, 0);
    c.drawImage(layer, 0, 0);
  }
}

/**
 * Paints the jobs, and returns how many of each class are in view.
 * @param {CanvasRenderingContext2D} c
 * @param {Frame} frame
 * @param {Colouring} colouring
 * @returns {number[]}
 */
function paintJobs(c, frame, colouring) {
  const palette = colouring.classes.map((k) => shades(k.colour)), counts = palette.map(() => 0);
  const coverage = new Coverage(frame);
  /** @type {{job: number, css: string, border: string, boxes: number[][]}[]} */
  const large = [];
  let job = 0, counted = -1, shade = palette[0][0], border = "";
  /** @type {Parameters<Frame["eachBox"]>[1]} */
  const add = (x0, y0, x1, y1) => {
    if (counted !== job) {
      const k = colouring.of((counted = job));
      counts[k]++;
      shade = palette[k][job % palette[k].length];
      border = colouring.classes[k].border || "";
    }
    coverage.add(x0, y0, x1, y1, shade.rgb);
    if (x1 - x0 < 3 || y1 - y0 < (border ? 1 : 3)) return;
    if (large.length === 0 || large[large.length - 1].job !== job) large.push({ job, css: shade.css, border, boxes: [] });
    large[large.length - 1].boxes.push([x0, y0, x1 - x0, y1 - y0]);
  };
  for (; job < frame.schedule.header.jobs; job++) frame.eachBox(job, add);
  coverage.draw(c);

  c.font = FONT;
  c.textAlign = "center";
  c.textBaseline = "middle";
  // A border of a class's own lies on top, so that the whole shape shows.
  for (const { job, css, border, boxes } of large.sort((a, b) => a.border.length - b.border.length)) {
    outline(c, boxes, css, border || "#ffffffb0", 0.7);
    const [x, y, width, height] = boxes.reduce((a, b) => (b[2] * b[3] > a[2] * a[3] ? b : a));
    const name = frame.schedule.name(job);
    if (height >= 22 && width >= 20 && c.measureText(name).width + 8 < width) {
      const [red, green] = palette[colouring.of(job)][0].rgb;
      c.fillStyle = red + 2 * green > 370 ? INK : "#fff";
      c.fillText(name, x + width / 2, y + height / 2 + 1);
    }
  }
  return counts;
}

/**
 * Fills boxes with one border around them all, so that a job that grows and
 * shrinks is one shape.
 * @param {CanvasRenderingContext2D} c
 * @param {number[][]} boxes each as x, y, width and height
 * @param {string} fill
 * @param {string} border
 * @param {number} margin
 */
function outline(c, boxes, fill, border, margin) {
  for (const { style, m } of [{ style: border, m: margin }, { style: fill, m: 0 }]) {
    c.beginPath();
    for (const [x, y, width, height] of boxes) c.rect(x - m, y - m, width + 2 * m, height + 2 * m);
    c.fillStyle = style;
    c.fill();
  }
}

/**
 * Joins the parts that a job has on several sites at once, where they begin.
 * @param {CanvasRenderingContext2D} c
 * @param {Frame} frame
 * @param {number} job
 * @returns {boolean} whether it has such parts in view
 */
function paintLink(c, frame, job) {
  const { jobs, spans } = frame.schedule;
  /** @type {Map<number, {x: number, y: number, height: number}>} */
  const parts = new Map();
  frame.eachBox(job, (x0, y0, x1, y1, s) => {
    const from = Math.max(x0, frame.x(jobs.start[job])), other = parts.get(spans.site[s]);
    const part = { x: from + Math.min(5, (x1 - from) / 2), y: (y0 + y1) / 2, height: y1 - y0 };
    if (from < x1 && (!other || (other.x === part.x && other.height < part.height))) parts.set(spans.site[s], part);
  });
  if (parts.size < 2) return false;
  const points = [...parts.values()].sort((a, b) => a.y - b.y);
  c.beginPath();
  for (const { x, y } of points) c.lineTo(x, y);
  c.stroke();
  for (const { x, y } of points) {
    c.beginPath();
    c.arc(x, y, 2.2, 0, 2 * Math.PI);
    c.fill();
    c.stroke();
  }
  return true;
}

/**
 * Links the longest jobs in view that span sites. More would hide the chart.
 * @param {CanvasRenderingContext2D} c
 * @param {Frame} frame
 * @returns {{drawn: number, more: boolean}}
 */
function paintLinks(c, frame) {
  const { header, jobs, spans } = frame.schedule, most = 40;
  /** @type {(j: number) => number} */
  const seen = (j) => Math.min(jobs.finish[j], frame.view.to) - Math.max(jobs.start[j], frame.view.from);
  const candidates = [];
  for (let j = 0; j < header.jobs && frame.view.sites.length > 1; j++) {
    const first = jobs.firstSpan[j], end = jobs.firstSpan[j + 1];
    if (end - first > 1 && seen(j) > 0 && spans.site.subarray(first, end).some((site) => site !== spans.site[first])) candidates.push(j);
  }
  candidates.sort((a, b) => seen(b) - seen(a));
  Object.assign(c, { strokeStyle: "#24292fb0", fillStyle: "#fff", lineWidth: 1 });
  let drawn = 0, next = 0;
  for (; next < candidates.length && drawn < most; next++) drawn += Number(paintLink(c, frame, candidates[next]));
  return { drawn, more: next < candidates.length };
}

/**
 * Veils all but one job.
 * @param {CanvasRenderingContext2D} c
 * @param {Frame} frame
 * @param {number} job
 * @param {string} colour
 */
function paintSelected(c, frame, job, colour) {
  c.fillStyle = "#ffffff70";
  c.fillRect(frame.left, frame.top, frame.right - frame.left, frame.bottom - frame.top);
  /** @type {number[][]} */
  const boxes = [];
  frame.eachBox(job, (x0, y0, x1, y1) => boxes.push([x0, y0, x1 - x0, y1 - y0]));
  outline(c, boxes, colour, INK, 1.5);
  Object.assign(c, { strokeStyle: INK, fillStyle: "#fff", lineWidth: 1.5 });
  paintLink(c, frame, job);
}

/**
 * Draws a line between shared nodes, where there is room to tell them apart.
 * @param {CanvasRenderingContext2D} c
 * @param {Frame} frame
 */
function paintNodeEdges(c, frame) {
  c.fillStyle = "#24292f90";
  for (const i of frame.view.sites) {
    const site = frame.schedule.header.sites[i], lane = /** @type {Lane} */ (frame.lanes[i]);
    if (site.rows === 1 || lane.perNode < 12) continue;
    for (let node = Math.floor(frame.view.low * site.nodes) + 1; node < frame.view.high * site.nodes; node++) {
      c.fillRect(frame.left, Math.round(lane.zero - node * lane.perNode), frame.right - frame.left, 1);
    }
  }
}

/**
 * Returns the least of 1, 2 or 5 times a power of ten that is at least v.
 * @param {number} v
 */
function roundUp(v) {
  const power = 10 ** Math.floor(Math.log10(v));
  return power * ([1, 2, 5].find((factor) => factor * power >= v) || 10);
}

/**
 * Paints the ground of each site, its name, and the two axes.
 * @param {CanvasRenderingContext2D} c
 * @param {Frame} frame
 */
function paintAxes(c, frame) {
  const { view, left, right } = frame;
  c.font = FONT;
  c.textBaseline = "middle";
  for (const i of view.sites) {
    const site = frame.schedule.header.sites[i], lane = /** @type {Lane} */ (frame.lanes[i]);
    const middle = (lane.top + lane.bottom) / 2 + 1;
    c.fillStyle = "#f3f4f6";
    c.fillRect(left, lane.top, right - left, lane.bottom - lane.top);
    c.fillStyle = FAINT;
    c.textAlign = "right";
    if (view.sites.length > 1) {
      c.fillText(count(site.nodes), left - 6, middle, 34);
      c.fillStyle = INK;
      c.textAlign = "left";
      c.fillText(site.name.length > 18 ? site.name.slice(0, 17) + "…" : site.name, 0, middle, left - 42);
      continue;
    }
    const step = Math.max(1, roundUp(36 / lane.perNode));
    for (let node = Math.ceil((view.low * site.nodes) / step) * step; node < view.high * site.nodes; node += step) {
      c.fillText(count(node), left - 6, lane.zero - (node + 0.5) * lane.perNode);
    }
  }
  c.fillStyle = FAINT;
  c.textAlign = "right";
  c.fillText(view.sites.length > 1 ? "nodes" : "node", left - 6, 10);

  const least = 110 / frame.perSecond;
  const steps = [2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 10800, 21600, 43200];
  const step = least <= 1 ? roundUp(least) : steps.find((s) => s >= least) || 86400 * Math.max(1, roundUp(least / 86400));
  c.textAlign = "center";
  for (let i = Math.ceil(view.from / step); i * step <= view.to; i++) {
    const x = Math.round(frame.x(i * step)), label = duration(i * step, 5), half = c.measureText(label).width / 2;
    const centre = Math.min(x, frame.width - half);
    c.fillRect(x, frame.top - 5, 1, 4);
    c.fillRect(x, frame.bottom + 1, 1, 4);
    if (x - half > left - 4) c.fillText(label, centre, 10);
    c.fillText(label, centre, frame.bottom + 15);
  }
  c.fillStyle = INK;
  c.fillText("virtual time (d: days, h: hours, m: minutes, s: seconds)", (left + right) / 2, frame.bottom + 34);
}
