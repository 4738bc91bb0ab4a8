// @ts-check
/* exported KINDS, unpack, describeJob */
/* global DecompressionStream, PALETTE, count, duration */

// The schedule of a run, as pack.go writes it. It is held in columns, since an
// object for each of a million boxes would be slow to make and to collect.

/**
 * @typedef {{name: string, domain: string, nodes: number, rows: number}} Site where each node has that many rows
 * @typedef {object} Header
 * @property {number} from
 * @property {number} to
 * @property {number} tick
 * @property {number} jobs
 * @property {number} spans
 * @property {number} boxes
 * @property {Site[]} sites
 * @property {string[]} stems
 * @property {string[]} workloads
 * @property {string[]} endings
 * @property {string[]} users
 * @typedef {ReturnType<typeof decode>} Schedule
 */

/** The kinds of job, in the order of gantt.go. */
const KINDS = [
  { name: "rigid", colour: "#6aa6d6" },
  { name: "co-allocated", colour: "#332288" },
  { name: "malleable", colour: PALETTE.orange, border: "#6b4300" },
  { name: "did not succeed", colour: "#882255" },
];

/** Reads signed varints. It multiplies, because shifts stop at 32 bits. */
class Varints {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  /** @returns {number} */
  next() {
    let value = 0;
    for (let weight = 1, byte = 128; byte >= 128; weight *= 128) {
      byte = this.bytes[this.at++];
      value += (byte & 127) * weight;
    }
    return value % 2 ? -(value + 1) / 2 : value / 2;
  }
}

/**
 * @param {string} packed
 * @returns {Promise<Schedule>}
 */
async function unpack(packed) {
  const text = atob(packed.replace(/-/g, "+").replace(/_/g, "/"));
  const zipped = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) zipped[i] = text.charCodeAt(i);
  const stream = new Response(zipped).body;
  const all = await new Response(stream && stream.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  const reader = new Varints(new Uint8Array(all));
  const parts = [];
  while (reader.at < all.byteLength) {
    const length = reader.next();
    parts.push(reader.bytes.subarray(reader.at, (reader.at += length)));
  }
  return decode(JSON.parse(new TextDecoder().decode(parts[0])), parts.slice(1).map((part) => new Varints(part)));
}

/**
 * Job j has the spans from jobs.firstSpan[j] up to that of the next job, and a
 * span has its boxes likewise. Times are in seconds.
 * @param {Header} header
 * @param {Varints[]} columns
 */
function decode(header, columns) {
  const [stem, number, workload, ending, kind, attempts, nodes, cores, user, walltime, submit, wait, run, spanCount,
    site, late, early, extra, boxCount, gap, height] = columns;
  /** @type {(column: Varints, length: number) => Int32Array} */
  const whole = (column, length) => new Int32Array(length).map(() => column.next());
  const n = header.jobs, tick = header.tick;
  const jobs = {
    stem: whole(stem, n), number: whole(number, n), workload: whole(workload, n), ending: whole(ending, n),
    kind: whole(kind, n), attempts: whole(attempts, n), nodes: whole(nodes, n), cores: whole(cores, n), user: whole(user, n),
    walltime: new Float64Array(n), submit: new Float64Array(n), start: new Float64Array(n), finish: new Float64Array(n),
    firstSpan: new Int32Array(n + 1),
  };
  const spans = {
    site: whole(site, header.spans), nodes: whole(extra, header.spans),
    start: new Float64Array(header.spans), end: new Float64Array(header.spans), firstBox: new Int32Array(header.spans + 1),
  };
  const boxes = { row: new Int32Array(header.boxes), height: new Int32Array(header.boxes) };

  for (let j = 0, s = 0, b = 0, submitted = 0; j < n; j++) {
    if (j > 0) jobs.number[j] += jobs.number[j - 1];
    submitted += submit.next();
    const start = submitted + wait.next(), finish = start + run.next();
    jobs.walltime[j] = walltime.next() * tick;
    jobs.submit[j] = submitted * tick;
    jobs.start[j] = start * tick;
    jobs.finish[j] = finish * tick;
    for (jobs.firstSpan[j + 1] = s + spanCount.next(); s < jobs.firstSpan[j + 1]; s++) {
      spans.start[s] = (start + late.next()) * tick;
      spans.end[s] = (finish - early.next()) * tick;
      spans.nodes[s] += jobs.nodes[j];
      let top = 0, left = spans.nodes[s] * header.sites[spans.site[s]].rows;
      for (spans.firstBox[s + 1] = b + boxCount.next(); b < spans.firstBox[s + 1]; b++) {
        boxes.row[b] = top + gap.next();
        boxes.height[b] = height.next() || left;
        top = boxes.row[b] + boxes.height[b];
        left -= boxes.height[b];
      }
    }
  }
  /** @type {(j: number) => string} */
  const name = (j) => header.stems[jobs.stem[j]] + (jobs.number[j] < 0 ? "" : jobs.number[j]);
  return { header, jobs, spans, boxes, name };
}

/**
 * Returns the facts about a job, by their names.
 * @param {Schedule} schedule
 * @param {number} j
 * @returns {Record<string, string>}
 */
function describeJob({ header, jobs, spans }, j) {
  /** @type {Map<number, number>} */
  const changes = new Map();
  /** @type {Set<string>} */
  const sites = new Set();
  for (let s = jobs.firstSpan[j]; s < jobs.firstSpan[j + 1]; s++) {
    if (spans.end[s] <= jobs.start[j] && spans.start[s] < jobs.start[j]) continue; // an earlier attempt
    const from = Math.max(spans.start[s], jobs.start[j]);
    changes.set(from, (changes.get(from) || 0) + spans.nodes[s]);
    changes.set(spans.end[s], (changes.get(spans.end[s]) || 0) - spans.nodes[s]);
    sites.add(header.sites[spans.site[s]].name);
  }
  let size = 0;
  const sizes = [...changes].sort((a, b) => a[0] - b[0]).filter((c) => c[1] !== 0).map((c) => count((size += c[1]))).slice(0, -1);
  if (sizes.length > 12) sizes.splice(8, sizes.length - 11, "…");
  const user = header.users[jobs.user[j]];
  return {
    workload: header.workloads[jobs.workload[j]],
    ...(user ? { user } : {}),
    nodes: sizes.join(" → ") || count(jobs.nodes[j]),
    ...(jobs.cores[j] ? { cores: count(jobs.cores[j]) } : {}),
    [sites.size > 1 ? "sites" : "site"]: [...sites].join(", "),
    submitted: duration(jobs.submit[j], 4),
    waited: duration(jobs.start[j] - jobs.submit[j], 3),
    ran: duration(jobs.finish[j] - jobs.start[j], 3) + (jobs.walltime[j] ? ` of ${duration(jobs.walltime[j], 3)} allowed` : ""),
    outcome: header.endings[jobs.ending[j]] + (jobs.attempts[j] > 1 ? `, in attempt ${jobs.attempts[j]}` : ""),
  };
}
