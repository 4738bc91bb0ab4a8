// @ts-check
/* exported Gantt */
/* global Frame, byId, colourings, count, describeJob, duration, element, legendEntry, paintAxes, paintJobs, paintLinks, paintNodeEdges, paintSelected */

/**
 * Returns the sets of sites that a reader can choose to see.
 * @param {Site[]} sites
 * @returns {{name: string, sites: number[]}[]}
 */
function siteChoices(sites) {
  const most = 60, all = sites.map((_, i) => i), choices = [];
  for (let i = 0; i < all.length && all.length > 1; i += most) {
    const part = all.slice(i, i + most);
    choices.push({ name: all.length > most ? `sites ${i + 1} to ${i + part.length}` : "all sites", sites: part });
  }
  /** @type {Map<string, number[]>} */
  const domains = new Map(sites.map((site) => [site.domain, []]));
  sites.forEach((site, i) => (domains.get(site.domain) || []).push(i));
  for (const [domain, members] of domains) {
    if (domain && members.length > 1 && members.length <= most) choices.push({ name: `domain ${domain}`, sites: members });
  }
  return choices.concat(all.map((i) => ({ name: sites[i].name, sites: [i] })));
}

/**
 * Empties a canvas, gives it a frame's size, and returns it ready to paint on.
 * @param {HTMLCanvasElement} canvas
 * @param {Frame} frame
 */
function blank(canvas, frame) {
  canvas.width = Math.round(frame.width * devicePixelRatio);
  canvas.height = Math.round(frame.height * devicePixelRatio);
  const c = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  c.scale(devicePixelRatio, devicePixelRatio);
  return c;
}

/** The Gantt chart and its controls. */
class Gantt {
  /** @param {Schedule} schedule */
  constructor(schedule) {
    this.schedule = schedule;
    this.root = byId("gantt", HTMLElement);
    this.overlay = byId("overlay", HTMLCanvasElement);
    this.show = byId("show", HTMLSelectElement);
    this.colour = byId("colour", HTMLSelectElement);
    this.choices = siteChoices(schedule.header.sites);
    this.colourings = colourings(schedule);
    for (const { name } of this.choices) this.show.add(new Option(name));
    for (const { name } of this.colourings) this.colour.add(new Option(name));
    byId("sites", HTMLElement).hidden = this.choices.length === 1;
    /** @type {View} */
    this.view = { from: schedule.header.from, to: schedule.header.to, sites: this.choices[0].sites, low: 0, high: 1 };
    this.frame = this.draw();
    this.listenToControls();
    this.listenToPointer();
  }

  listenToControls() {
    /** @type {(id: string, action: () => void) => void} */
    const click = (id, action) => byId(id, HTMLButtonElement).addEventListener("click", action);
    click("zoom-in", () => this.zoom(1 / 3));
    click("zoom-out", () => this.zoom(3));
    click("earlier", () => this.pan(-0.5));
    click("later", () => this.pan(0.5));
    click("reset", () => this.reset());
    this.show.addEventListener("change", () => this.change({ sites: this.choices[this.show.selectedIndex].sites, low: 0, high: 1 }));
    this.colour.addEventListener("change", () => this.change({}));
    byId("find", HTMLFormElement).addEventListener("submit", (event) => {
      event.preventDefault();
      this.find(byId("name", HTMLInputElement).value);
    });
    addEventListener("resize", () => this.root.clientWidth !== this.frame.width && this.change({}));
  }

  listenToPointer() {
    /** @type {PointerEvent | undefined} */
    let pressed;
    this.overlay.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      pressed = event;
      this.overlay.setPointerCapture(event.pointerId);
    });
    this.overlay.addEventListener("pointermove", (event) => {
      if (!pressed) return this.select(this.frame.jobAt(event.offsetX, event.offsetY), event.offsetX, event.offsetY);
      const { x0, y0, x1, y1 } = this.dragged(pressed, event), c = this.select(-1);
      c.fillStyle = "#0072b240";
      return c.fillRect(x0, y0, x1 - x0, y1 - y0);
    });
    this.overlay.addEventListener("pointerup", (event) => {
      if (pressed && Math.abs(event.offsetX - pressed.offsetX) > 4) this.zoomTo(this.dragged(pressed, event));
      pressed = undefined;
    });
    this.overlay.addEventListener("pointercancel", () => (pressed = undefined));
    this.overlay.addEventListener("pointerleave", () => this.select(-1));
    this.overlay.addEventListener("dblclick", () => this.reset());
    this.overlay.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // the page scrolls
      event.preventDefault();
      this.zoom(Math.exp(Math.max(-50, Math.min(50, event.deltaY)) / 100), this.frame.time(event.offsetX));
    }, { passive: false });
  }

  /**
   * Returns the rectangle that a drag selects. It narrows the nodes only where
   * one site is shown, and the drag is not just sideways.
   * @param {PointerEvent} a
   * @param {PointerEvent} b
   */
  dragged(a, b) {
    const { left, right, top, bottom } = this.frame;
    const nodes = this.view.sites.length === 1 && Math.abs(a.offsetY - b.offsetY) > 24;
    const [x0, x1] = [a, b].map((e) => Math.max(left, Math.min(right, e.offsetX))).sort((p, q) => p - q);
    const [y0, y1] = nodes ? [a, b].map((e) => Math.max(top, Math.min(bottom, e.offsetY))).sort((p, q) => p - q) : [top, bottom];
    return { x0, y0, x1, y1 };
  }

  /** @param {ReturnType<Gantt["dragged"]>} box */
  zoomTo({ x0, y0, x1, y1 }) {
    const { frame, view } = this;
    /** @type {(y: number) => number} */
    const share = (y) => view.low + ((view.high - view.low) * (frame.bottom - y)) / (frame.bottom - frame.top);
    if (x0 < x1 && y0 < y1) this.change({ from: frame.time(x0), to: frame.time(x1), low: share(y1), high: share(y0) });
  }

  /**
   * @param {number} factor by which the span of time grows
   * @param {number} [fixed] the time that stays in its place
   */
  zoom(factor, fixed = (this.view.from + this.view.to) / 2) {
    const { from, to } = this.view;
    this.change({ from: fixed + (from - fixed) * factor, to: fixed + (to - fixed) * factor });
  }

  /** @param {number} share of the span of time */
  pan(share) {
    const { from, to } = this.view, shift = (to - from) * share;
    this.change({ from: from + shift, to: to + shift });
  }

  reset() {
    this.change({ from: this.schedule.header.from, to: this.schedule.header.to, low: 0, high: 1 });
  }

  /**
   * Goes to a job, by its id or by workload!id.
   * @param {string} wanted
   */
  find(wanted) {
    const { header, jobs, spans, name } = this.schedule;
    /** @type {(j: number) => string} */
    const fullName = (j) => `${header.workloads[jobs.workload[j]]}!${name(j)}`;
    const found = [...jobs.workload.keys()].filter((j) => name(j) === wanted || fullName(j) === wanted), job = found[0];
    if (found.length !== 1) {
      byId("status", HTMLElement).textContent =
        found.length > 0 ? `Type one of ${found.map(fullName).join(", ")}` : `No job ${wanted} is drawn here`;
      return;
    }
    const site = spans.site[jobs.firstSpan[job + 1] - 1], margin = jobs.finish[job] - jobs.start[job];
    if (!this.view.sites.includes(site)) this.show.selectedIndex = this.choices.findIndex((choice) => choice.sites.includes(site));
    this.change({ from: jobs.start[job] - margin, to: jobs.finish[job] + margin, sites: this.choices[this.show.selectedIndex].sites, low: 0, high: 1 });
    let at = [this.frame.left, this.frame.top];
    this.frame.eachBox(job, (_x0, y0, x1) => (at = [x1, y0]));
    this.select(job, at[0], at[1]);
  }

  /**
   * Changes the view, within the run, and draws it.
   * @param {Partial<View>} changes
   */
  change(changes) {
    const { from, to, tick } = this.schedule.header, view = { ...this.view, ...changes };
    const length = Math.min(to - from, Math.max(view.to - view.from, 10 * tick));
    view.from = Math.max(from, Math.min(view.from, to - length));
    view.to = view.from + length;
    this.view = view;
    this.frame = this.draw();
    this.select(-1);
  }

  /** @returns {Frame} */
  draw() {
    const frame = new Frame(this.schedule, this.view, Math.max(this.root.clientWidth, 300));
    const c = blank(byId("chart", HTMLCanvasElement), frame), colouring = this.colourings[this.colour.selectedIndex];
    blank(this.overlay, frame);
    paintAxes(c, frame);
    const counts = paintJobs(c, frame, colouring);
    paintNodeEdges(c, frame);
    const links = paintLinks(c, frame);

    const legend = colouring.classes.flatMap((k, i) => (counts[i] ? [legendEntry(k.colour, `${k.name} (${count(counts[i])})`)] : []));
    if (links.drawn) {
      const which = links.more ? `: the ${links.drawn} longest in view, and the one you point at` : "";
      legend.push(element("span", "", `○─○ joins a job's parts on several sites${which}`));
    }
    byId("legend", HTMLElement).replaceChildren(...legend);
    const jobs = count(counts.reduce((a, b) => a + b), "job");
    byId("status", HTMLElement).textContent = `${jobs} in ${duration(this.view.to - this.view.from)}`;
    return frame;
  }

  /**
   * Highlights a job, or none for -1, and puts its details beside a point.
   * @param {number} job
   * @returns {CanvasRenderingContext2D} the overlay
   */
  select(job, x = 0, y = 0) {
    const c = blank(this.overlay, this.frame), details = byId("details", HTMLElement);
    details.hidden = job < 0;
    if (job < 0) return c;
    const colouring = this.colourings[this.colour.selectedIndex];
    paintSelected(c, this.frame, job, colouring.classes[colouring.of(job)].colour);
    const facts = Object.entries(describeJob(this.schedule, job)).flatMap(([name, fact]) => [element("dt", "", name), element("dd", "", fact)]);
    details.replaceChildren(element("b", "", `Job ${this.schedule.name(job)}`), element("dl", "", ...facts));
    const { offsetWidth: width, offsetHeight: height } = details, gap = 14;
    details.style.left = `${x + gap + width > this.frame.width ? Math.max(0, x - gap - width) : x + gap}px`;
    details.style.top = `${Math.max(0, Math.min(y + gap, this.frame.height - height))}px`;
    return c;
  }
}
