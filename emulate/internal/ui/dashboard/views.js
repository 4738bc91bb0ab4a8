// @ts-check
/* exported showState, showStory, messageRow, fill */
/* global PALETTE, byId, count, duration, element, legendEntry */

/**
 * These mirror state.go and stream.go.
 * @typedef {{time: number, speed: number, paused: boolean, lag: number, max_lag: number}} ClockView
 * @typedef {{name: string, domain: string, policy: string, real: boolean, nodes: number, busy: number, down: number, running: number, queued: number}} SiteView
 * @typedef {{id: string, state: string, at: string, nodes: number, submit: number, why: string}} JobView
 * @typedef {{name: string, site: string, unavailable: string, slots: number, busy: number, heartbeat: string}} WorkerView
 * @typedef {{time: number, from: string, to: string, kind: string, body: string}} MessageView
 * @typedef {{summary: string, events: {time: number, date?: string, text: string}[]}} Story whose times are microseconds
 * @typedef {object} State
 * @property {string} name
 * @property {ClockView} clock
 * @property {boolean} over
 * @property {boolean} takes_events
 * @property {number} messages
 * @property {number} running
 * @property {number} queued
 * @property {Record<string, number>} ended
 * @property {Record<string, number>} queues
 * @property {SiteView[]} sites
 * @property {JobView[]} jobs
 * @property {string} batch
 * @property {{sites: string[], used: boolean}[]} classes
 * @property {WorkerView[]} workers
 */

/** @type {Record<string, string>} */
const STATES = {
  QUEUED: "queued", RUNNING: "running", COMPLETED_SUCCESSFULLY: "succeeded", COMPLETED_FAILED: "failed",
  COMPLETED_WALLTIME_REACHED: "walltime reached", COMPLETED_KILLED: "killed", REJECTED: "rejected",
};

/**
 * Gives an element new children, but keeps those that are the same, so that a
 * reader's focus and selection outlive the refresh.
 * @param {string} id
 * @param {Element[]} children
 */
function fill(id, children) {
  const parent = byId(id, HTMLElement), old = [...parent.children];
  children.forEach((child, i) => {
    if (i >= old.length) parent.append(child);
    else if (!child.isEqualNode(old[i])) old[i].replaceWith(child);
  });
  for (const extra of old.slice(children.length)) extra.remove();
}

/** @type {(...cells: (Node | string)[]) => HTMLElement} */
const row = (...cells) => element("tr", "", ...cells.map((cell) => element("td", "", cell)));

/** @type {(values: number[]) => number} */
const total = (values) => values.reduce((a, b) => a + b, 0);

/** @param {State} state */
function showState(state) {
  document.title = `${state.name} · Gridstage`;
  byId("name", HTMLElement).textContent = state.name;
  byId("pause", HTMLElement).textContent = state.clock.paused ? "Resume" : "Pause";
  byId("speed", HTMLInputElement).placeholder = String(state.clock.speed || "max");
  byId("over", HTMLElement).hidden = !state.over;
  for (const id of ["pause", "step", "set-speed"]) byId(id, HTMLButtonElement).disabled = state.over;
  byId("events", HTMLElement).hidden = !state.takes_events;
  const emulated = state.sites.filter((s) => !s.real).map((s) => s.name);
  fill("failing", emulated.map((name) => element("option", "", name)));
  fill("to", ["meta", "koala", ...emulated].map((name) => element("option", "", name)));
  showTiles(state);
  showSites(state.sites);
  fill("jobs", state.jobs.map(jobRow));

  byId("classes-section", HTMLElement).hidden = state.classes.length === 0;
  byId("batch", HTMLElement).textContent =
    `For iteration or batch ${state.batch}. The sites of a class are taken to compute the same results. A dashed class is not used.`;
  fill("classes", state.classes.map((c) => element("span", c.used ? "" : "unused", c.sites.join(", "))));

  byId("workers-section", HTMLElement).hidden = state.workers.length === 0;
  fill("workers", state.workers.map((w) => row(w.name, w.site, w.unavailable || "ready", `${w.busy} of ${w.slots}`, new Date(w.heartbeat).toLocaleTimeString())));
}

/** @param {State} state */
function showTiles({ clock, over, sites, ended, queues, queued, running }) {
  const busy = total(sites.map((s) => s.busy)), nodes = total(sites.map((s) => s.nodes));
  const all = total(Object.values(ended)), above = Object.entries(queues).map(([role, n]) => `${count(n)} at ${role}`);
  const pace = clock.speed ? `at ${clock.speed.toLocaleString("en-US", { maximumSignificantDigits: 6 })}× the wall clock` : "at full speed";
  fill("tiles", [
    ["Virtual time", duration(Math.floor(clock.time), 3), over ? "ended" : clock.paused ? "paused" : pace],
    ["Lag", `${clock.lag.toFixed(2)}s`, `at worst ${clock.max_lag.toFixed(2)}s behind`],
    ["Load", `${((100 * busy) / Math.max(nodes, 1)).toFixed(0)}%`, `${count(busy)} of ${count(nodes, "node")}`],
    ["Running jobs", count(running), `on ${count(sites.filter((s) => s.running > 0).length, "site")}`],
    ["Queued jobs", count(queued), above.join(", ") || "at the sites"],
    ["Ended jobs", count(all), `${count(ended.COMPLETED_SUCCESSFULLY || 0)} succeeded`],
  ].map(([name, value, detail]) => element("div", "", element("dt", "", name), element("dd", "", value, element("small", "", detail)))));
}

/** @param {SiteView[]} sites */
function showSites(sites) {
  // Sites that are each a domain of their own need no heading each. Real ones come first.
  /** @type {Map<string, SiteView[]>} */
  const domains = new Map();
  const shared = new Set(sites.filter((s) => s.domain !== s.name).map((s) => s.domain));
  for (const site of [...sites].sort((a, b) => Number(b.real) - Number(a.real))) {
    const name = shared.has(site.domain) ? site.domain : site.real ? "real sites" : "sites";
    domains.set(name, [...(domains.get(name) || []), site]);
  }
  fill("legend", [legendEntry(PALETTE.blue, "busy nodes"), legendEntry("#dde1e5", "idle"), legendEntry(PALETTE.vermilion, "down")]);
  fill("domains", [...domains].map(([name, members]) => element("div", "domain",
    element("div", "site head", element("b", "", name), element("span", "number", "busy"), element("span", "number", "queued")),
    ...members.map(siteRow))));
}

/** @param {SiteView} site */
function siteRow(site) {
  /** @type {(nodes: number, colour: string) => HTMLElement} */
  const part = (nodes, colour) => {
    const span = element("span", "");
    Object.assign(span.style, { width: `${(100 * nodes) / Math.max(site.nodes, 1)}%`, background: colour });
    return span;
  };
  const line = element("div", "site",
    element("span", "", site.name),
    element("span", "bar", part(site.busy, PALETTE.blue), part(site.down, PALETTE.vermilion)),
    element("span", "number", `${site.busy}/${site.nodes}`),
    element("span", "number", site.queued ? count(site.queued) : "–"));
  line.title = `${site.name}: ${site.real ? "real" : "emulated"}, ${site.policy}, ${count(site.running, "job")} running, ${count(site.down, "node")} down`;
  return line;
}

/** @param {JobView} job */
function jobRow(job) {
  const choose = Object.assign(element("button", "link", job.id), { value: job.id });
  const line = row(choose, STATES[job.state] || job.state, job.at, count(job.nodes), duration(job.submit));
  if (job.why) line.title = `because ${job.why}`;
  return line;
}

/**
 * Gives a time as the tiles do, and below it as stories, messages and the command line do.
 * @param {number} seconds
 */
function instant(seconds) {
  const exact = `${Number(seconds.toFixed(6))}s`;
  return seconds < 60 ? exact : element("span", "instant", duration(seconds, 4), element("small", "", exact));
}

/** @param {MessageView} m */
function messageRow(m) {
  return row(instant(m.time), m.from, m.to, m.kind, m.body);
}

/** @param {Story} story */
function showStory(story) {
  const events = (story.events || []).map((e, i, all) => row(i > 0 && all[i - 1].time === e.time ? "" : e.date || instant(e.time / 1e6), e.text));
  fill("story", [element("p", "", story.summary), element("table", "", ...events)]);
}
