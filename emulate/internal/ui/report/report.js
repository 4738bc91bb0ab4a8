// @ts-check
/* global Gantt, element, unpack */

/**
 * Lets the reader save a figure as a file.
 * @param {HTMLElement} figure
 */
function offerToSave(figure) {
  const svg = figure.querySelector("svg"), button = element("button", "link", "Save as SVG");
  if (!svg) return;
  button.addEventListener("click", () => {
    const href = "data:image/svg+xml;charset=utf-8," + encodeURIComponent(new XMLSerializer().serializeToString(svg));
    Object.assign(element("a", ""), { href, download: `${figure.dataset.name}.svg` }).click();
  });
  figure.append(button);
}

async function showReport() {
  document.querySelectorAll("figure").forEach(offerToSave);
  const gantt = document.getElementById("gantt");
  if (gantt) new Gantt(await unpack(gantt.dataset.schedule || ""));
  document.body.classList.add("ready");
}

showReport();
