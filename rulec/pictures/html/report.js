"use strict";
// A choice is a stretch of the spec's nodes, "start-stop": one leaf, or all beneath a branch.
// Source lines, table rows and shapes all carry one, and that is what ties them together.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const stretchOf = (element) => element.dataset.nodes.split("-").map(Number);
const linked = all("[data-nodes]").map((element) => [element, ...stretchOf(element)]);
const edges = all("[data-path]").map((edge) => [edge, ...edge.dataset.path.split("-").map(Number)]);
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
  for (const each of all(".chosen, .above, .taken")) each.classList.remove("chosen", "above", "taken");
  bar.hidden = true;
}

function mark(start, stop) {
  for (const [each, first, last] of linked) {
    const inside = start <= first && last <= stop;
    if (!inside && !(first <= start && stop <= last)) continue;
    const isShape = each instanceof SVGElement;
    each.classList.add(inside || isShape ? "chosen" : "above");
    if (isShape) ring(each);
  }
  for (const [edge, first, last] of edges) {
    if (first > start || last < stop) continue;
    edge.classList.add("taken");
    edge.parentNode.append(edge); // over its neighbours, with which it shares a stem
  }
}

function choose(origin) {
  const [start, stop] = stretchOf(origin);
  const again = origin.classList.contains("chosen") && bar.dataset.choice === origin.dataset.nodes;
  clear();
  if (again) return;
  mark(start, stop);
  describe(origin, stop - start === 1 ? document.querySelector("tr.chosen") : null);
  if (origin.matches("tr")) reveal(treeRing(origin));
}

const treeRing = (row) => row?.closest(".step")?.querySelector(".ring") ?? document.querySelector("#tree .ring");

function reveal(target) {
  target?.scrollIntoView({ block: "center", inline: "nearest" });
}

function show(words, places, choice) {
  for (const [name, target] of Object.entries(places)) {
    if (target) words.push(element("button", name, { onclick: () => reveal(target) }));
  }
  bar.replaceChildren(...words, element("button", "×", { onclick: clear, ariaLabel: "Clear" }));
  bar.dataset.choice = choice;
  bar.hidden = false;
}

// A finding's witness takes one leaf in each of the trees that it gets to.
function follow(button) {
  clear();
  for (const node of button.dataset.taken.split(" ").filter(Boolean).map(Number)) mark(node, node + 1);
  const first = document.querySelector("tr.chosen");
  show([element("b", "The leaves that the witness takes are marked.")], { finding: button, tables: first }, "");
  reveal(first);
}

function describe(origin, row) {
  const line = document.querySelector(".line.chosen");
  const source = document.getElementById("source");
  if (line && !source.contains(origin) && getComputedStyle(source).position === "sticky") {
    source.scrollTop = line.offsetTop - source.clientHeight / 3;
    // In a deep tree, the line's first word may be indented out of sight.
    source.scrollLeft = (line.firstElementChild?.offsetLeft ?? 0) - source.clientWidth / 4;
  }
  const copy = (selector) => row.querySelector(selector)?.cloneNode(true) ?? "";
  const words = row
    ? [element("span", `${row.cells[0].textContent} → `), copy("code"), copy("div.note")]
    : [element("b", line ? `From line ${line.dataset.line}` : "Past the part of the spec that this page lists")];
  if (row) words[0].append(copy("b"));
  if (row?.dataset.extent && !regions.querySelector(".chosen")) {
    outline(row.dataset.extent);
    words.push(element("span", "The dashed outline is its extent in the picture of regions.", { className: "note" }));
  }
  const find = (selector) => document.querySelector(selector);
  const table = find("tr.chosen");
  const places = { source: line, tree: treeRing(table), terms: find("#steps .ring"), regions: find("#regions .ring"), table };
  show(words, places, origin.dataset.nodes);
}

document.addEventListener("click", (event) => {
  const origin = event.target.closest("[data-nodes]");
  if (origin && (origin instanceof SVGElement || getSelection().isCollapsed)) choose(origin);
  if (event.target.matches("[data-taken]")) follow(event.target);
});

// The bar lies over the foot of the page, so scrolling must stop short of it.
new ResizeObserver(() => {
  document.documentElement.style.setProperty("--bar", `${bar.offsetHeight}px`);
}).observe(bar);

document.addEventListener("focusin", ({ target }) => {
  if (target.matches(":focus-visible") && !bar.contains(target)) target.scrollIntoView({ block: "nearest", inline: "nearest" });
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
  // The words stay outside the button, which a printed table would not repeat on each page.
  heading.append(element("button", "", { ariaLabel: `Sort by ${heading.textContent}` }));
  heading.onclick = () => sort(heading);
}

// What an `else` is the rest of is no part of its rule.
const ownWords = (row) => row.textContent.replace(row.querySelector(".note")?.textContent ?? "", "");

const search = element("input", "", { type: "search", placeholder: "Filter the rules", ariaLabel: "Filter the rules" });
search.addEventListener("input", () => {
  const wanted = search.value.toLowerCase();
  for (const row of all("#rules tbody tr")) row.hidden = !ownWords(row).toLowerCase().includes(wanted);
});
document.querySelector("#rules .screen").after(search);

// Paper gets the whole spec, whatever the screen was showing.
addEventListener("beforeprint", () => {
  clear();
  for (const row of all("tr[hidden]")) row.hidden = false;
  for (const each of all("details")) each.open = true;
  search.value = "";
});
