// Ties the table to the reader's clicks and keys, and to the address.

const ADDRESS = "#function=";
const byAddress = new Map(functions.map((entry) => [entry.address, entry]));

// Browsers and chat programs differ in what they escape, and a reader may type the name that is shown.
function functionAt(hash) {
  const name = decoded(hash);
  const isNamed = (entry) => [decoded(entry.address), entry.name, entry.successor].includes(name);
  const endsInIt = (entry) => [entry.name, entry.successor].some((one) => bareNames(one).includes(name));
  return byAddress.get(hash) ?? (name ? (functions.find(isNamed) ?? functions.find(endsInIt)) : undefined);
}

// `int a::b<T>::c(int) const` gives `a::b::c`, `b::c` and `c`.
function bareNames(shown) {
  let text = shown.replaceAll("(anonymous namespace)::", "");
  while (/<[^<>]*>/.test(text)) text = text.replace(/<[^<>]*>/g, "");
  const parts = text.split("(")[0].split(" ").pop().split("::");
  return parts.map((_, first) => parts.slice(first).join("::"));
}

function decoded(hash) {
  const text = hash.startsWith(ADDRESS) ? hash.slice(ADDRESS.length) : "";
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

// Where the address names a function, that decides what is in view, not where the page once was scrolled to.
function takeScrolling() {
  history.scrollRestoration = decoded(location.hash) ? "manual" : "auto";
}

function followAddress() {
  const [name, entry, notice] = [decoded(location.hash), functionAt(location.hash), byId("absent")];
  takeScrolling();
  notice.textContent = `This report has no function ${name}.`;
  notice.hidden = !name || Boolean(entry);
  if (entry) reveal(entry);
  else if (name) notice.scrollIntoView({ block: "center" });
}

function toggle(row) {
  const entry = functions[row.dataset.number];
  const [open, isAddressed] = [!opened.has(entry.number), functionAt(location.hash) === entry];
  setOpen(row, open);
  if (open && !isAddressed) history.pushState(null, "", entry.address);
  if (!open && isAddressed) history.replaceState(null, "", location.href.split("#")[0]);
  byId("absent").hidden = true;
  takeScrolling();
}

for (const heading of headings) heading.onclick = () => sortBy(heading);
search.oninput = statusFilter.onchange = filter;
more.onclick = () => showMore()[0].querySelector("button").focus();
document.onclick = (event) => {
  const row = event.target.closest(".function");
  if (row) toggle(row);
  // A link to the present address changes nothing, so no event follows it.
  else if (event.target.closest("a.name")?.hash === location.hash) followAddress();
};
body.onkeydown = (event) => {
  const row = event.target.closest(".function");
  if (row) stepFrom([...body.querySelectorAll(".function")], row, row, event)?.querySelector("button").focus();
};
document.onkeydown = (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus({ preventScroll: true });
  search.select();
  search.scrollIntoView({ block: "nearest" });
};
window.onhashchange = followAddress;
window.onresize = () => {
  for (const cell of body.querySelectorAll(".detail > td")) cell.colSpan = visibleColumns();
};

const firstKey = functions.some((entry) => entry.new) ? "new" : "share";
sortBy(headings.find((heading) => heading.dataset.key === firstKey));
followAddress();
