// What an open function shows, and what its two panes share.

const STEPS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1, End: Infinity, Home: -Infinity };

const byId = (id) => document.getElementById(id);
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
const hasModifier = (event) => event.altKey || event.ctrlKey || event.metaKey;

// Text from the inputs reaches the page through textContent and title only.
function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

// Sentences quote flags in backticks. Those that do not pair up come from a name, and stay.
function quotesAsCode(text) {
  if (!/^[^`]*(`[^`]+`[^`]*)*$/.test(text)) return [text];
  return text.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part));
}

// The part that a key leads to, if it is one that steps.
function stepFrom(parts, current, first, event) {
  const step = STEPS[event.key];
  if (!step || hasModifier(event)) return null;
  event.preventDefault();
  const index = parts.indexOf(current);
  return index < 0 && Number.isFinite(step) ? first : parts[clamp(index + step, 0, parts.length - 1)];
}

// Scrolls a pane, and not the page, to one of its parts.
function centre(part, evenIfVisible = false) {
  const pane = part.closest(".scroll");
  const [inner, outer] = [part.getBoundingClientRect(), pane.getBoundingClientRect()];
  if (evenIfVisible || inner.top < outer.top + inner.height || inner.bottom > outer.bottom - inner.height) {
    pane.scrollTop += inner.top - outer.top - outer.height / 3;
  }
  if (evenIfVisible || inner.left < outer.left || inner.right > outer.right) {
    pane.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
  }
}

// `cell` must be in the page, since the panes measure themselves.
function fillDetail(cell, entry) {
  if (entry.why) cell.appendChild(element("p", "why")).append(...quotesAsCode(entry.why));
  cell.append(element("p", "quiet", [entry.place, entry.figures, entry.symbol].filter(Boolean).join(" · ")));
  const template = byId(`detail-${entry.number}`) ?? (entry.status === "missing" ? null : byId("no-detail"));
  if (template) cell.append(template.content.cloneNode(true));
  const [text, blocks] = [".source", ".graph"].map((part) => cell.querySelector(part));
  const source = text && new SourcePane(text, (line) => graph?.pickLine(line));
  const graph = blocks && new GraphPane(blocks, (lines) => source?.pickLines(lines));
}
