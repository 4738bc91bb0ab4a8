// @ts-check
/* global byId, count, messageRow, showCharts, showState, showStory */

const TOKEN = new URLSearchParams(location.search).get("token");
const POLL_MS = 500, SHOWN_MESSAGES = 200;

/**
 * Asks the grid. Paths are relative, so that a proxy may put the page anywhere.
 * @param {"GET" | "POST"} method
 * @param {string} path
 * @param {Record<string, string>} [query]
 * @returns {Promise<any>}
 */
async function ask(method, path, query = {}) {
  const reply = await fetch(`api/${path}?${new URLSearchParams(query)}`, { method, headers: { Authorization: `Bearer ${TOKEN}` } });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

/**
 * Shows a note, or hides it if there is no text.
 * @param {string} id
 * @param {string} text
 */
function note(id, text) {
  Object.assign(byId(id, HTMLElement), { textContent: text, hidden: !text });
}

/** The messages that have passed one filter, newest first. */
class Stream {
  constructor() {
    this.filter = Object.fromEntries(["actor", "kind", "job"].map((id) => [id, byId(id, HTMLInputElement).value.trim()]));
    this.last = 0;
    this.missed = 0;
    /** @type {HTMLElement[]} */
    this.rows = [];
  }

  async advance() {
    /** @type {{last: number, missed: number, messages: MessageView[]}} */
    const page = await ask("GET", "messages", { ...this.filter, after: String(this.last) });
    if (page.last < this.last) this.rows = []; // another run has the address now
    this.last = page.last;
    this.missed += page.missed;
    this.rows = page.messages.map(messageRow).reverse().concat(this.rows).slice(0, SHOWN_MESSAGES);
  }

  show() {
    const body = byId("messages", HTMLElement);
    if (body.firstChild !== this.rows[0]) body.replaceChildren(...this.rows);
    byId("missed", HTMLElement).textContent =
      count(this.last, "message") + (this.missed ? `; ${count(this.missed)} passed unseen, and are in the trace if there is one` : "");
  }
}

let stream = new Stream(), paused = false, asked = 0;

/** Asks for the next refresh only after the last, so that a slow page falls behind alone. */
async function poll() {
  try {
    if (!document.hidden) {
      /** @type {State} */
      const state = await ask("GET", "state"), current = stream;
      paused = state.clock.paused;
      showState(state);
      showCharts(await ask("GET", "charts"), state.clock.time);
      await current.advance();
      current.show();
      note("offline", "");
      document.body.classList.add("ready");
    }
    setTimeout(poll, POLL_MS);
  } catch (error) {
    note("offline", error instanceof TypeError ? "The grid has ended, or cannot be reached. This is its last state seen." : String(error));
    setTimeout(poll, 6 * POLL_MS);
  }
}

/**
 * @param {string} action
 * @param {Record<string, string>} [query]
 */
function drive(action, query) {
  ask("POST", `clock/${action}`, query).then((/** @type {ClockView} */ clock) => {
    paused = clock.paused;
    note("refused", "");
  }, (error) => note("refused", error.message));
}

/**
 * Lets the event of a form into the grid, and shows what the grid says to it.
 * @param {string} action
 * @param {string} form
 */
async function inject(action, form) {
  const fields = [...new FormData(byId(form, HTMLFormElement))].map(([name, value]) => [name, String(value).trim()]);
  const { said } = await ask("POST", `grid/${action}`, Object.fromEntries(fields)).catch((error) => ({ said: error.message }));
  byId("said", HTMLElement).textContent = said;
}

/** @param {string} job */
async function explain(job) {
  const mine = ++asked;
  byId("asked", HTMLInputElement).value = job;
  showStory({ summary: "Reading the trace…", events: [] });
  const story = await ask("GET", "explain", { job }).catch((error) => ({ summary: error.message, events: [] }));
  if (mine === asked) showStory(story);
}

/**
 * @param {string} id
 * @param {() => void} action
 */
function onSubmit(id, action) {
  byId(id, HTMLFormElement).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

byId("pause", HTMLElement).addEventListener("click", () => drive(paused ? "resume" : "pause"));
byId("step", HTMLElement).addEventListener("click", () => drive("step"));
onSubmit("pace", () => {
  const input = byId("speed", HTMLInputElement);
  drive("speed", { to: input.value });
  input.value = "";
});
onSubmit("failure", () => inject("fail", "failure"));
byId("repair", HTMLElement).addEventListener("click", () => inject("repair", "failure"));
onSubmit("submission", () => inject("submit", "submission"));
onSubmit("ask", () => explain(byId("asked", HTMLInputElement).value));
// A row may be replaced between press and release, and then there is no click.
for (const type of ["pointerdown", "click"]) {
  byId("jobs", HTMLElement).addEventListener(type, (event) => {
    const byKeyboard = event instanceof UIEvent && event.detail === 0;
    if (event.target instanceof HTMLButtonElement && (type === "pointerdown" || byKeyboard)) explain(event.target.value);
  });
}
byId("filter", HTMLElement).addEventListener("input", () => (stream = new Stream()));
poll();
