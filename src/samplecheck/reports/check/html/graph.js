// The pane with a function's control-flow graph.

const BOX = { width: 128, height: 44 };
const PILL = { width: 76, height: 20 };
const GAP = 18;
const LONGEST_LABEL = 19;
const ZOOM_STEP = 1.4;
const READABLE_ZOOM = 0.9;
const LARGEST_ZOOM = 3;
const SHORTEST_DRAG = 4;
const UNITS = "kMGTPE";

// A count with commas, in three digits at most and rounded down, as in 57.8k.
function brief(count) {
  const [first, ...rest] = count.split(",");
  if (rest.length > UNITS.length) return valueOf(count).toExponential(1);
  return rest.length ? `${first}.${rest[0]}`.slice(0, 4).replace(/\.$/, "") + UNITS[rest.length - 1] : first;
}

const valueOf = (count) => Number(count.replaceAll(",", ""));
const cut = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const weightsOf = ({ weight, undone }) => `weight ${weight}${weight === undone ? "" : `, without drift ${undone}`}`;
const sizeOf = (node) => (node.members ? PILL : BOX);

function readGraph(json) {
  const [blockRows, edgeRows, names] = JSON.parse(json);
  const weighed = (weight, undone) => ({ weight, undone, heft: Math.max(valueOf(weight), valueOf(undone)) });
  const blocks = blockRows.map(([name, ranges, lines, inlined, sampled, ...weights]) => {
    const callees = inlined.map((index) => names[index]);
    return { name, ranges, lines, callees, sampled, successors: [], ...weighed(...weights) };
  });
  const edgeOf = ([from, to, ...weights]) => ({ source: blocks[from], target: blocks[to], ...weighed(...weights) });
  const edges = heaviestFirst(edgeRows.map(edgeOf));
  for (const edge of edges) edge.source.successors.push(edge.target);
  return { blocks, edges };
}

function describe(node) {
  if (node.members) {
    const most = node.heft.toLocaleString("en");
    return `${counted(node.members.length, "folded block")} of weight ${node.heft ? "up to " : ""}${most}; click or Enter opens`;
  }
  const lines = node.ranges && `, ${node.lines.length === 1 ? "line" : "lines"} ${node.ranges}`;
  const callees = node.callees.map(([, whole]) => whole).join(", ");
  return `${node.name}${lines}: ${weightsOf(node)}${node.sampled && `, sampled ${node.sampled}`}${callees && `; inlined: ${callees}`}`;
}

function edgePath({ source, target, route }) {
  const leadsUp = route[0] !== source.point;
  const [upper, lower] = leadsUp ? [target, source] : [source, target];
  const bottom = upper.point.top + sizeOf(upper).height;
  if (upper === lower) return `M${upper.point.x + BOX.width / 2},${bottom - 6}c17,4 17,-24 0,-20`;
  // An edge meets a box on the side where it goes on. The two of a short loop must not cover each other.
  function port(node, other) {
    const reach = sizeOf(node).width / 2 - GAP;
    return node.point.x + clamp((other.x - node.point.x) / 2, -reach, reach) + (leadsUp ? GAP / 2 : 0);
  }
  const start = port(upper, route[1]);
  const stops = [
    [start, bottom],
    ...(bottom < upper.point.bottom ? [[start, upper.point.bottom]] : []),
    ...route.slice(1, -1).flatMap((point) => [point.top, point.bottom].map((y) => [point.x, y])),
    [port(lower, route.at(-2)), lower.point.top],
  ];
  if (leadsUp) stops.reverse();
  const steps = stops.slice(1).map(([x, y], index) => {
    const [fromX, fromY] = stops[index];
    return x === fromX ? `V${y}` : `C${fromX},${(fromY + y) / 2} ${x},${(fromY + y) / 2} ${x},${y}`;
  });
  return `M${stops[0]}${steps.join("")}`;
}

class GraphPane {
  // `onPick` is told the lines of the block that the reader picks.
  constructor(figure, onPick) {
    const [pane, svg] = [".scroll", "svg"].map((part) => figure.querySelector(part));
    Object.assign(this, { figure, pane, svg, onPick, zoom: 1, picked: new Set() });
    Object.assign(this, readGraph(figure.querySelector(".blocks").textContent));
    [this.hottest] = heaviestFirst(this.blocks);
    const { weight, undone, heft } = this.hottest;
    figure.querySelector(".heaviest").textContent = brief(valueOf(weight) === heft ? weight : undone);
    const actions = {
      out: () => this.setZoom(this.zoom / ZOOM_STEP),
      in: () => this.setZoom(this.zoom * ZOOM_STEP),
      fit: () => this.setZoom(this.fittingZoom()),
      hot: () => this.showHotPath(),
      unfold: () => this.unfold(heaviestFirst(this.blocks).slice(0, MOST_UNFOLDED), this.current ?? this.hottest),
      wide: (event) => this.keepingMiddle(() => {
        event.target.ariaPressed = figure.closest(".panes").classList.toggle("full");
        figure.scrollIntoView({ block: "nearest" });
      }),
    };
    for (const button of figure.querySelectorAll("button")) button.onclick = actions[button.name];
    pane.onkeydown = (event) => this.press(event, { "-": actions.out, "+": actions.in, "=": actions.in, 0: actions.fit });
    pane.onwheel = (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.setZoom(this.zoom * ZOOM_STEP ** clamp(-event.deltaY / 100, -1, 1));
    };
    svg.onpointerdown = (down) => {
      const { scrollLeft, scrollTop } = pane;
      svg.onpointermove = (event) => {
        const [x, y] = [down.clientX - event.clientX, down.clientY - event.clientY];
        if (event.buttons !== 1 || event.pointerType !== "mouse" || Math.hypot(x, y) < SHORTEST_DRAG) return;
        svg.setPointerCapture(event.pointerId); // So the drag does not end in a click on a block.
        pane.scrollTo(scrollLeft + x, scrollTop + y);
      };
    };
    this.showHotPath();
  }

  showHotPath() {
    this.shown = hotBlocks(this.blocks);
    this.draw();
    this.setZoom(clamp(this.pane.clientWidth / this.width, READABLE_ZOOM, 1));
    centre(this.hottest.shape, true);
  }

  unfold(blocks, inView) {
    for (const block of blocks) this.shown.add(block);
    this.draw();
    centre((this.shown.has(inView) ? inView : this.hottest).shape, true);
  }

  // A large fold opens a part at a time, first the blocks of the picked line.
  open(fold) {
    const next = [...new Set([...fold.members.filter((block) => this.picked.has(block)), ...fold.members])];
    this.unfold(next.slice(0, FOLD_STEP), next[0]);
    this.pickNode(next[0]);
  }

  draw() {
    const { nodes, links } = foldGraph(this.blocks, this.edges, this.shown);
    const partOf = (value) => value / (this.hottest.heft || 1);
    for (const node of nodes) Object.assign(node, { width: sizeOf(node).width + GAP, height: sizeOf(node).height });
    for (const link of links) link.pull = 1 + 30 * Math.sqrt(partOf(link.edge.heft));
    Object.assign(this, layOut(nodes, links));
    this.nodes = nodes.sort((a, b) => a.point.layer - b.point.layer || a.point.x - b.point.x);
    const arrows = links.reverse().map((link) => {
      const { source, target, heft } = link.edge;
      const arrow = copyShape(".edge", `${source.name} to ${target.name}: ${weightsOf(link.edge)}`);
      arrow.setAttribute("d", edgePath(link));
      arrow.classList.toggle("idle", !heft);
      arrow.style.setProperty("--part", partOf(heft));
      return arrow;
    });
    for (const node of nodes) node.shape = this.drawNode(node, partOf);
    this.svg.replaceChildren(...arrows, ...nodes.map((node) => node.shape));
    this.svg.setAttribute("viewBox", `0 0 ${this.width} ${this.height}`);
    this.setZoom(this.zoom);
    this.mark();
    const folded = this.blocks.length - this.shown.size;
    const note = `${folded.toLocaleString("en")} of ${counted(this.blocks.length, "block")} folded.`;
    const isThinned = links.length >= MOST_EDGES ? " Light edges are left out." : "";
    this.figure.querySelector(".folded").textContent = (folded ? note : "") + isThinned;
    this.figure.querySelector("[name=unfold]").hidden = !folded || this.shown.size >= MOST_UNFOLDED;
  }

  drawNode(node, partOf) {
    const shape = copyShape(node.members ? ".fold" : ".block", describe(node));
    const [label, callee] = shape.querySelectorAll(":scope > text");
    const heat = (part, value) => part.style.setProperty("--part", Math.sqrt(partOf(value)));
    shape.setAttribute("transform", `translate(${node.point.x - sizeOf(node).width / 2},${node.point.top})`);
    shape.onclick = () => (node.members ? this.open(node) : this.pickNode(node));
    if (node.members) {
      label.textContent = `+${node.members.length} ${partOf(node.heft) > HOT_PART ? "more" : "cold"}`;
      heat(shape, node.heft);
      return shape;
    }
    shape.dataset.lines = node.lines.join(" ");
    label.textContent = cut(node.ranges || node.name, LONGEST_LABEL);
    label.classList.toggle("address", !node.ranges);
    const others = node.callees.length > 1 ? ` +${node.callees.length - 1}` : "";
    if (node.callees.length) callee.textContent = cut(node.callees[0][0], LONGEST_LABEL - others.length) + others;
    else label.setAttribute("y", 17);
    const [seen, undone] = shape.querySelectorAll("g");
    for (const [cell, count] of [[seen, node.weight], [undone, node.undone]]) {
      cell.lastChild.textContent = brief(count);
      heat(cell, valueOf(count));
    }
    if (!this.figure.matches(".distorted")) {
      undone.remove();
      seen.firstChild.setAttribute("width", BOX.width);
      seen.lastChild.setAttribute("x", BOX.width / 2);
    }
    return shape;
  }

  fittingZoom() {
    const { offsetWidth, offsetHeight } = this.pane;
    return Math.min((offsetWidth - MARGIN) / this.width, (offsetHeight - MARGIN) / this.height, 1);
  }

  setZoom(zoom) {
    this.zoom = clamp(zoom, Math.min(this.fittingZoom(), READABLE_ZOOM), LARGEST_ZOOM);
    this.keepingMiddle(() => {
      this.svg.setAttribute("width", this.width * this.zoom);
      this.svg.setAttribute("height", this.height * this.zoom);
    });
  }

  // The point of the graph that is in the middle of the pane stays there.
  keepingMiddle(change) {
    const { pane } = this;
    const x = (pane.scrollLeft + pane.clientWidth / 2) / pane.scrollWidth;
    const y = (pane.scrollTop + pane.clientHeight / 2) / pane.scrollHeight;
    change();
    pane.scrollTo(x * pane.scrollWidth - pane.clientWidth / 2, y * pane.scrollHeight - pane.clientHeight / 2);
  }

  press(event, zooms) {
    const from = this.nodes.includes(this.current) ? this.current : null;
    const next = stepFrom(this.nodes, from, this.hottest, event);
    if (next) this.pickNode(next);
    else if (hasModifier(event)) return;
    else if (zooms[event.key]) zooms[event.key]();
    else if (event.key === "Enter" && from?.members) this.open(from);
  }

  pickNode(node) {
    this.pick(node.members ?? [node]);
    this.onPick(node.members ? [] : node.lines);
  }

  pickLine(line) {
    this.pick(this.blocks.filter((block) => block.lines.includes(line)));
  }

  // Marks the blocks, or the folds that hold them, and shows the heaviest.
  pick(blocks) {
    this.picked = new Set(blocks);
    const marked = heaviestFirst(this.mark());
    this.current = marked.find((node) => !node.members) ?? marked[0];
    if (this.current) centre(this.current.shape);
    this.figure.querySelector(".readout").textContent = this.current ? describe(this.current) : "No block has this line.";
  }

  mark() {
    const isPicked = (node) => (node.members ?? [node]).some((block) => this.picked.has(block));
    return this.nodes.filter((node) => node.shape.classList.toggle("picked", isPicked(node)));
  }
}

function copyShape(selector, title) {
  const shape = byId("shapes").content.querySelector(selector).cloneNode(true);
  shape.firstChild.textContent = title;
  return shape;
}
