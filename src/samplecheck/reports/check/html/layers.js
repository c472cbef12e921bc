// Places a directed graph in layers, by Sugiyama's method. A report must not need Graphviz.

const SWEEPS = 8;
const MARGIN = 10;
const BETWEEN_LAYERS = 22;
const LANE = 8; // The width of an edge that passes through a layer.

// A node has a `height`, and a `width` with the room beside it; entries come first. An edge has `source`, `target`
// and a `pull` that keeps it straight. Each node gets a `point`, with its `x` and the `top` and `bottom` of its
// `layer`. Each edge gets a `route` of points from the top down, also if it leads back up.
function layOut(nodes, edges) {
  const order = reversePostorder(nodes, edges);
  const point = (layer, width, height = 0) => ({ layer, width, height, x: 0, above: [], below: [] });
  const downward = (edge) => [edge.source, edge.target].sort((a, b) => order.get(a) - order.get(b));
  for (const node of order.keys()) node.point = point(0, node.width, node.height);
  for (const [upper, lower] of edges.map(downward).sort(([a], [b]) => order.get(a) - order.get(b))) {
    if (upper !== lower) lower.point.layer = Math.max(lower.point.layer, upper.point.layer + 1);
  }
  const points = [...order.keys()].map((node) => node.point);
  for (const edge of edges) {
    const [upper, lower] = downward(edge).map((node) => node.point);
    edge.route = [upper];
    for (let layer = upper.layer + 1; layer <= lower.layer; layer++) {
      const [last, next] = [edge.route.at(-1), layer < lower.layer ? point(layer, LANE) : lower];
      last.below.push([next, edge.pull]);
      next.above.push([last, edge.pull]);
      edge.route.push(next);
      if (next !== lower) points.push(next);
    }
  }
  const layers = [];
  for (const one of points) (layers[one.layer] ??= []).push(one);
  for (let sweep = 0; sweep <= SWEEPS; sweep++) {
    for (const layer of sweep % 2 ? [...layers].reverse() : layers) place(layer, sweep % 2 ? "below" : "above");
  }
  const left = layers.reduce((least, [first]) => Math.min(least, first.x - first.width / 2), Infinity);
  let [top, right] = [MARGIN, 0];
  for (const layer of layers) {
    const bottom = top + layer.reduce((most, one) => Math.max(most, one.height), 0);
    for (const one of layer) Object.assign(one, { x: Math.round(one.x - left), top, bottom });
    right = Math.max(right, layer.at(-1).x + layer.at(-1).width / 2);
    top = bottom + BETWEEN_LAYERS;
  }
  return { width: right + MARGIN, height: top - BETWEEN_LAYERS + MARGIN };
}

// In this order, only the edges that close a loop lead backwards.
function reversePostorder(nodes, edges) {
  const unseen = new Map(nodes.map((node) => [node, []]));
  for (const edge of edges) unseen.get(edge.source).push(edge.target);
  const finished = [];
  function visit(node) {
    const successors = unseen.get(node);
    if (!unseen.delete(node)) return;
    successors.forEach(visit);
    finished.push(node);
  }
  nodes.forEach(visit);
  return new Map(finished.reverse().map((node, position) => [node, position]));
}

// Moves each point as near to its neighbours on one side as the others in its layer allow.
function place(layer, side) {
  for (const point of layer) {
    const neighbours = point[side].length ? point[side] : [[point, 1]];
    point.pull = neighbours.reduce((sum, [, pull]) => sum + pull, 0);
    point.wish = neighbours.reduce((sum, [other, pull]) => sum + other.x * pull, 0) / point.pull;
  }
  layer.sort((a, b) => a.wish - b.wish);
  // Points that would overlap move as one run, to the mean of where each wants the layer to start.
  const runs = [];
  let offset = 0;
  layer.forEach((point, index) => {
    point.x = offset += index && (layer[index - 1].width + point.width) / 2;
    let run = { size: 1, pull: point.pull, start: point.wish - offset };
    while (runs.at(-1)?.start > run.start) {
      const last = runs.pop();
      const pull = last.pull + run.pull;
      run = { size: last.size + run.size, pull, start: (last.start * last.pull + run.start * run.pull) / pull };
    }
    runs.push(run);
  });
  runs.flatMap((run) => Array(run.size).fill(run.start)).forEach((start, index) => (layer[index].x += start));
}
