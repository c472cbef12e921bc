// Chooses the blocks of a graph that are drawn, and gathers the others in folds.

const SMALL_GRAPH = 24;
const HOT_PART = 0.02; // Of the heaviest block's weight.
const MOST_HOT = 60;
const MOST_UNFOLDED = 400;
const FOLD_STEP = 30;
const MOST_EDGES = 800;

// The `heft` of a block or an edge is its weight with or without drift, whichever is more.
const heaviestFirst = (parts) => [...parts].sort((a, b) => b.heft - a.heft);

function hotBlocks(blocks) {
  if (blocks.length <= SMALL_GRAPH) return new Set(blocks);
  const heaviest = heaviestFirst(blocks).slice(0, MOST_HOT);
  return new Set([blocks[0], ...heaviest.filter((block) => block.heft > HOT_PART * heaviest[0].heft)]);
}

// Each block that is not `shown` joins the fold below the nearest one that is. `edges` come heaviest first.
// The first block leads to all others. A node is a block, or a fold with its `members`.
function foldGraph(blocks, edges, shown) {
  const nodes = blocks.filter((block) => shown.has(block));
  const nodeOf = new Map(nodes.map((block) => [block, block]));
  const folds = new Map();
  function join(block, owner) {
    if (!folds.has(owner)) folds.set(owner, { members: [], heft: 0 });
    const fold = folds.get(owner);
    fold.members.push(block);
    fold.heft = Math.max(fold.heft, block.heft);
    nodeOf.set(block, fold);
  }
  const queue = heaviestFirst(nodes).map((block) => [block, block]);
  for (const [block, owner] of queue) {
    for (const next of block.successors) {
      if (nodeOf.has(next)) continue;
      join(next, owner);
      queue.push([next, owner]);
    }
  }

  // All edges of all folds would bury the hot path. A fold keeps its way in and its heaviest way out.
  const [entered, left, links, spare] = [new Set(), new Set(), [], []];
  for (const edge of edges) {
    const [source, target] = [nodeOf.get(edge.source), nodeOf.get(edge.target)];
    if (source === target && source.members) continue;
    const isWayIn = !entered.has(target) && source !== target && (!target.members || folds.get(source) === target);
    const isWayOut = !left.has(source) && edge.heft > 0;
    if (isWayIn || isWayOut || (!source.members && !target.members && links.length < MOST_EDGES)) {
      links.push({ edge, source, target });
      if (isWayIn) entered.add(target);
      left.add(source);
    } else spare.push({ edge, source, target });
  }
  connect(blocks[0], links, spare);
  return { nodes: [...nodes, ...folds.values()], links };
}

// Adds the heaviest `spare` links that lead to new nodes, until each node has a path from the entry.
function connect(entry, links, spare) {
  const reached = new Set();
  function reach(node) {
    reached.add(node);
    for (const { source, target } of links) if (source === node && !reached.has(target)) reach(target);
  }
  reach(entry);
  const leadsOn = ({ source, target }) => reached.has(source) && !reached.has(target);
  for (let link; (link = spare.find(leadsOn)); reach(link.target)) links.push(link);
}
