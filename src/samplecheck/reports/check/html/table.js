// The table of functions, which sorts, searches and shows a few rows at a time.

const PAGE = 100;

const data = JSON.parse(byId("data").textContent);
const functions = data.rows.map((cells, number) => {
  const entry = Object.fromEntries(data.columns.map((column, index) => [column, cells[index]]));
  const words = [entry.name, entry.successor, entry.symbol, entry.place].join(" ").toLowerCase();
  return { ...entry, number, words };
});
const headings = [...document.querySelectorAll("th[data-key]")];
const [body, search, statusFilter, more] = ["rows", "search", "status", "more"].map(byId);
const collator = new Intl.Collator("en", { numeric: true });
const opened = new Set();
let sorted = functions;
let found = functions;
let shown = 0;

const rowOf = (entry) => body.querySelector(`[data-number="${entry.number}"]`);
// page.css hides some columns in a narrow window.
const visibleColumns = () => headings.filter((heading) => heading.offsetParent).length;

function sortBy(heading) {
  const { key } = heading.dataset;
  const ranks = data.ranks[key];
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : Boolean(ranks);
  const compare = ranks ? (a, b) => a - b : collator.compare;
  const values = ranks ?? functions.map((entry) => entry[key] || null);
  const isBlank = (entry) => values[entry.number] === null;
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
    cell.append(element(heading.dataset.key === "name" ? "button" : "span", "", text));
    if (!heading.classList.contains("number")) cell.title = text;
  }
  if (entry.successor && entry.successor !== entry.name) {
    row.querySelector("button").append(element("span", "successor", ` → ${entry.successor}`));
  }
  body.append(row);
  setOpen(row, opened.has(entry.number));
  return row;
}

function setOpen(row, open) {
  const entry = functions[row.dataset.number];
  const detail = row.nextElementSibling?.matches(".detail") ? row.nextElementSibling : null;
  row.querySelector("button").ariaExpanded = open;
  opened[open ? "add" : "delete"](entry.number);
  if (!open) detail?.remove();
  if (!open || detail) return;
  const cell = row.insertAdjacentElement("afterend", element("tr", "detail")).appendChild(element("td"));
  cell.colSpan = visibleColumns();
  fillDetail(cell, entry);
}

// Opens a function and brings it into view, wherever the table has it.
function reveal(entry) {
  if (!rowOf(entry)) {
    statusFilter.value = search.value = "";
    if (sorted.indexOf(entry) >= PAGE) search.value = entry.name;
    filter();
    while (!rowOf(entry) && !more.hidden) showMore();
  }
  const row = rowOf(entry);
  setOpen(row, true);
  row.querySelector("button").focus({ preventScroll: true });
  row.scrollIntoView();
}
