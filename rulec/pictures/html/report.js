"use strict";
// A choice is a stretch of the spec's nodes, "start-stop": one leaf, or all beneath a branch.
// Source lines, table rows and shapes all carry one, and that is what ties them together.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const stretchOf = (element) => element.dataset.nodes.split("-").map(Number);
const linked = all("[data-nodes]").map((element) => [element, ...stretchOf(element)]);
const bar = document.getElementById("choice");
const regions = document.querySelector("#regions svg");

function element(name, text, attributes = {}) {
  return Object.assign(document.createElement(name), { textContent: text }, attributes);
}

function ring(shape) {
  const copy = shape.querySelector("path, use").cloneNode();
  copy.removeAttribute("clip-path");
  copy.classList.add("ring");
  shape.ownerSVGElement.append(copy);
}

// A leaf that the picture has no shape for is shown by its extent along the picture's inputs.
function outline(extent) {
  const path = document.createElementNS(regions.namespaceURI, "path");
  path.setAttribute("d", extent);
  path.setAttribute("class", "ring shadow");
  regions.append(path);
}

function clear() {
  for (const each of all(".ring")) each.remove();
  for (const each of all(".chosen, .above")) each.classList.remove("chosen", "above");
  bar.hidden = true;
}

function choose(origin) {
  const [start, stop] = stretchOf(origin);
  const again = origin.classList.contains("chosen") && bar.dataset.choice === origin.dataset.nodes;
  clear();
  if (again) return;
  for (const [each, first, last] of linked) {
    const inside = start <= first && last <= stop;
    if (!inside && !(first <= start && stop <= last)) continue;
    const isShape = each instanceof SVGElement;
    each.classList.add(inside || isShape ? "chosen" : "above");
    if (isShape) ring(each);
  }
  describe(origin, stop - start === 1 ? document.querySelector("tr.chosen") : null);
}

function describe(origin, row) {
  const line = document.querySelector(".line.chosen");
  const source = document.getElementById("source");
  if (line && !source.contains(origin) && getComputedStyle(source).position === "sticky") {
    source.scrollTop = line.offsetTop - source.clientHeight / 3;
    // In a deep tree, the line's first word may be indented out of sight.
    source.scrollLeft = (line.firstElementChild?.offsetLeft ?? 0) - source.clientWidth / 4;
  }
  const words = row
    ? [element("b", `${row.cells[0].textContent} → ${row.querySelector("b").textContent}`), row.querySelector("code").cloneNode(true)]
    : [element("b", line ? `From line ${line.dataset.line}` : "Past the part of the spec that this page lists")];
  if (row?.dataset.extent && !regions.querySelector(".chosen")) {
    outline(row.dataset.extent);
    words.push(element("span", "The dashed outline is its extent in the picture of regions.", { className: "note" }));
  }
  const places = { source: line, tree: "#tree .ring", regions: "#regions .ring", table: "tr.chosen" };
  for (const [name, place] of Object.entries(places)) {
    const target = typeof place === "string" ? document.querySelector(place) : place;
    if (!target) continue;
    const onclick = () => target.scrollIntoView({ block: "center", inline: "nearest" });
    words.push(element("button", name, { onclick }));
  }
  bar.replaceChildren(...words, element("button", "×", { onclick: clear, ariaLabel: "Clear" }));
  bar.dataset.choice = origin.dataset.nodes;
  bar.hidden = false;
}

document.addEventListener("click", (event) => {
  const origin = event.target.closest("[data-nodes]");
  if (origin && (origin instanceof SVGElement || getSelection().isCollapsed)) choose(origin);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") clear();
  if (event.key === "Enter" && event.target.matches("[data-nodes]")) choose(event.target);
});

const naturally = new Intl.Collator("en", { numeric: true }).compare;

function sort(heading) {
  const table = heading.closest("table");
  const way = heading.ariaSort === "ascending" ? -1 : 1;
  for (const each of all("th", table)) each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", way > 0 ? "ascending" : "descending");
  const keyed = [...table.tBodies[0].rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    const isNumber = cell.classList.contains("number");
    return [isNumber ? Number(cell.dataset.value) : cell.textContent, row];
  });
  // Blanks go last, whichever way the rest runs.
  keyed.sort(([a], [b]) =>
    Number.isNaN(a) - Number.isNaN(b) || way * (typeof a === "number" ? a - b : naturally(a, b)));
  table.tBodies[0].replaceChildren(...keyed.map(([, row]) => row));
}

for (const heading of all("table.sortable th")) {
  heading.replaceChildren(element("button", heading.textContent, { onclick: () => sort(heading) }));
}

const search = element("input", "", { type: "search", placeholder: "Filter the rules", ariaLabel: "Filter the rules" });
search.addEventListener("input", () => {
  const wanted = search.value.toLowerCase();
  for (const row of all("#rules tbody tr")) row.hidden = !row.textContent.toLowerCase().includes(wanted);
});
document.querySelector("#rules .scrolls")?.before(search);

// Paper gets the whole spec, whatever the screen was showing.
addEventListener("beforeprint", () => {
  clear();
  for (const row of all("tr[hidden]")) row.hidden = false;
  for (const each of all("details")) each.open = true;
  search.value = "";
});
