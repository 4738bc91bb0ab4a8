// @ts-check
/* exported PALETTE, byId, element, count, duration, legendEntry */
"use strict";

/** The colours of Okabe and Ito, which colour-blind readers can tell apart. */
const PALETTE = {
  blue: "#0072b2", orange: "#e69f00", green: "#009e73", purple: "#cc79a7",
  sky: "#56b4e9", vermilion: "#d55e00", yellow: "#f0e442", grey: "#7f8790",
};

/**
 * Returns an element of the page, which must exist and be of that type.
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} #${id}`);
  return found;
}

/**
 * Makes an element. Strings become text, never markup: all names from users
 * enter a page this way.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string} className
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[K]}
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} colour
 * @param {string} name
 * @returns {HTMLElement}
 */
function legendEntry(colour, name) {
  const swatch = element("i", "");
  swatch.style.background = colour;
  return element("span", "", swatch, name);
}

/**
 * Returns a phrase such as "1 job" or "28,481 jobs", or the bare number.
 * @param {number} n
 * @param {string} [noun]
 * @returns {string}
 */
function count(n, noun) {
  return n.toLocaleString("en-US") + (noun ? ` ${noun}${n === 1 ? "" : "s"}` : "");
}

/**
 * Writes seconds in their largest units, such as "3d 4h".
 * @param {number} seconds
 * @param {number} [units] how many
 * @returns {string}
 */
function duration(seconds, units = 2) {
  let rest = Math.round(seconds * 1e6) / 1e6;
  if (rest < 60) return `${Number(rest.toFixed(rest < 1 ? 6 : 3))}s`;
  const parts = [];
  for (const [name, size] of Object.entries({ d: 86400, h: 3600, m: 60, s: 1 })) {
    // A fifth unit stands for the fraction of a second.
    const n = size === 1 && units > 4 ? Number(rest.toFixed(6)) : Math.floor(rest / size);
    if (n > 0 || parts.length > 0) parts.push(n > 0 ? n + name : "");
    rest -= n * size;
  }
  return parts.slice(0, units).filter(Boolean).join(" ");
}
