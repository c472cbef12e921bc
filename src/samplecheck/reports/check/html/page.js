"use strict";
// Text from the inputs reaches the page through textContent and title only.

const PAGE = 100;
const STEPS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const functions = data.rows.map((cells, number) => {
  const entry = Object.fromEntries(data.columns.map((column, index) => [column, cells[index]]));
  return { ...entry, number, words: `${entry.name} ${entry.symbol} ${entry.place}`.toLowerCase() };
});
const headings = [...document.querySelectorAll("th[data-key]")];
const [body, search, statusFilter, more] = ["rows", "search", "status", "more"].map(byId);
const collator = new Intl.Collator("en", { numeric: true });
const opened = new Set();
let sorted = functions;
let found = functions;
let shown = 0;

function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

// The table

function numberIn(text) {
  const number = parseFloat(text.replace(/[<,]/g, ""));
  return text.startsWith("<") ? number / 2 : number;
}

function sortBy(heading) {
  const numeric = heading.classList.contains("number");
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
  // A share is rounded, and the count behind it is not.
  const key = heading.dataset.key === "share" ? "lost" : heading.dataset.key;
  const compare = numeric ? (a, b) => a - b : collator.compare;
  const values = functions.map((entry) => (numeric ? numberIn(entry[key]) : entry[key]));
  const isBlank = (entry) => values[entry.number] === "" || Number.isNaN(values[entry.number]);
  const filled = functions.filter((entry) => !isBlank(entry));
  filled.sort((a, b) => (descending ? -1 : 1) * compare(values[a.number], values[b.number]));
  sorted = filled.concat(functions.filter(isBlank));
  for (const other of headings) other.ariaSort = null;
  heading.ariaSort = descending ? "descending" : "ascending";
  filter();
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  const status = statusFilter.value;
  found = sorted.filter(
    (entry) => (!status || entry.status === status) && words.every((word) => entry.words.includes(word)),
  );
  body.replaceChildren();
  shown = 0;
  showMore();
}

function showMore() {
  const next = found.slice(shown, shown + PAGE);
  const rows = next.map(addRow);
  shown += next.length;
  more.hidden = shown === found.length;
  const [some, matching, all] = [shown, found.length, functions.length].map((n) => n.toLocaleString("en"));
  const total = found.length === functions.length ? all : `${matching} of ${all} match`;
  byId("count").textContent = more.hidden ? total : `${total}, ${some} shown`;
  return rows;
}

function addRow(entry) {
  const row = element("tr", `function ${entry.status}`);
  row.dataset.number = entry.number;
  for (const heading of headings) {
    const text = entry[heading.dataset.key];
    const cell = row.appendChild(element("td", heading.className));
    if (heading.dataset.key === "name") cell.append(element("button", "", text));
    else cell.append(element("span", "", text));
    if (!heading.classList.contains("number")) cell.title = text;
  }
  body.append(row);
  setOpen(row, opened.has(entry.number));
  return row;
}

function setOpen(row, open) {
  const entry = functions[row.dataset.number];
  row.querySelector("button").ariaExpanded = open;
  if (row.nextElementSibling?.matches(".detail")) row.nextElementSibling.remove();
  if (!open) return void opened.delete(entry.number);
  opened.add(entry.number);
  const detail = element("tr", "detail");
  const cell = detail.appendChild(element("td"));
  cell.colSpan = headings.filter((heading) => heading.offsetParent).length;
  if (entry.why) cell.append(element("p", "why", entry.why));
  cell.append(element("p", "quiet", [entry.place, entry.figures, entry.symbol].filter(Boolean).join(" · ")));
  const template = byId(`detail-${entry.number}`) ?? (entry.status === "missing" ? null : byId("no-detail"));
  if (template) cell.append(template.content.cloneNode(true));
  row.after(detail);
  connect(cell);
}

// Shows the function that an address such as report.html#f12 names, wherever the table has it.
function reveal(hash) {
  const entry = functions[/^#f(\d+)$/.exec(hash)?.[1]];
  if (!entry) return;
  const rowOf = () => body.querySelector(`[data-number="${entry.number}"]`);
  if (!rowOf()) {
    statusFilter.value = "";
    search.value = entry.symbol || entry.name;
    filter();
    while (!rowOf()) showMore();
  }
  setOpen(rowOf(), true);
  rowOf().querySelector("button").focus({ preventScroll: true });
  rowOf().scrollIntoView();
}

// A function's source and blocks

function centre(part, evenIfVisible = false) {
  const pane = part.closest(".scroll");
  const [inner, outer] = [part.getBoundingClientRect(), pane.getBoundingClientRect()];
  if (evenIfVisible || inner.top < outer.top + inner.height || inner.bottom > outer.bottom - inner.height) {
    pane.scrollTop += inner.top - outer.top - outer.height / 3;
  }
  if (part.matches(".block") && (inner.left < outer.left || inner.right > outer.right)) {
    pane.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
  }
}

function connect(detail) {
  const blocks = [...detail.querySelectorAll(".block")];
  const lines = [...detail.querySelectorAll("[data-line]")];
  const holds = (block, line) => block.dataset.lines.split(" ").includes(line.dataset.line);
  let current = -1;

  function pick(pickedBlocks, pickedLines) {
    for (const part of detail.querySelectorAll(".picked")) part.classList.remove("picked");
    for (const part of [...pickedBlocks, ...pickedLines]) part.classList.add("picked");
    for (const [first] of [pickedBlocks, pickedLines]) if (first) centre(first);
    current = blocks.indexOf(pickedBlocks[0]);
    const title = pickedBlocks[0]?.querySelector("title").textContent;
    detail.querySelector(".readout").textContent = title ?? "No block that is drawn has this line.";
  }
  const pickBlock = (block) => pick([block], lines.filter((line) => holds(block, line)));

  const start = detail.querySelector(".start");
  if (start) centre(start, true);
  if (!blocks.length) return;
  centre((start && blocks.find((block) => holds(block, start))) ?? blocks[0]);
  for (const block of blocks) block.onclick = () => pickBlock(block);
  for (const line of lines) line.onclick = () => pick(blocks.filter((block) => holds(block, line)), [line]);
  detail.querySelector(".graph .scroll").onkeydown = (event) => {
    if (!STEPS[event.key] || event.altKey) return;
    event.preventDefault();
    pickBlock(blocks[Math.min(Math.max(current + STEPS[event.key], 0), blocks.length - 1)]);
  };
}

// Events

for (const heading of headings) heading.onclick = () => sortBy(heading);
search.oninput = statusFilter.onchange = filter;
more.onclick = () => showMore()[0].querySelector("button").focus();
body.onclick = (event) => {
  const row = event.target.closest(".function");
  if (row) setOpen(row, !opened.has(Number(row.dataset.number)));
};
body.onkeydown = (event) => {
  const rows = [...body.querySelectorAll(".function")];
  const row = event.target.closest(".function");
  if (!row || !["ArrowDown", "ArrowUp"].includes(event.key)) return;
  event.preventDefault();
  rows[rows.indexOf(row) + STEPS[event.key]]?.querySelector("button").focus();
};
document.onkeydown = (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.select();
};
for (const link of document.querySelectorAll("a.name")) link.onclick = () => reveal(link.hash);
window.onhashchange = () => reveal(location.hash);
// A detail spans the columns that are visible, and page.css hides some in a narrow window.
window.onresize = () => {
  const visible = headings.filter((heading) => heading.offsetParent).length;
  for (const cell of body.querySelectorAll(".detail > td")) cell.colSpan = visible;
};

const firstKey = functions.some((entry) => entry.new) ? "new" : "share";
sortBy(headings.find((heading) => heading.dataset.key === firstKey));
reveal(location.hash);
