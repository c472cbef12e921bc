// The pane with a function's source.

class SourcePane {
  // `onPick` is told the number of the line that the reader picks.
  constructor(figure, onPick) {
    const [pane, listing] = [".scroll", ".listing"].map((part) => figure.querySelector(part));
    const rows = new Map([...listing.querySelectorAll("[data-line]")].map((row) => [Number(row.dataset.line), row]));
    Object.assign(this, { listing, rows, onPick, start: listing.querySelector(".start") });
    listing.onclick = (event) => {
      const row = event.target.closest("summary, [data-line]");
      if (row) this.pickRow(row);
    };
    pane.onkeydown = (event) => this.press(event);
    // Folds and wrapped lines move the rows.
    new ResizeObserver(() => this.drawMoves()).observe(listing);
    this.drawMoves();
    if (this.start) centre(this.start, true);
  }

  press(event) {
    const parts = [...this.listing.querySelectorAll("summary, [data-line]:not(details:not([open]) > *)")];
    const next = stepFrom(parts, this.current, this.start ?? parts[0], event);
    if (next) this.pickRow(next);
    else if (event.key === "Enter" && this.current?.matches("summary")) {
      event.preventDefault();
      this.current.click();
    }
  }

  pickRow(row) {
    this.pick([row]);
    if (row.dataset.line) this.onPick(Number(row.dataset.line));
  }

  pickLines(lines) {
    this.pick(lines.map((line) => this.rows.get(line)).filter(Boolean));
  }

  pick(rows) {
    for (const row of this.listing.querySelectorAll(".picked")) row.classList.remove("picked");
    for (const row of rows) {
      row.classList.add("picked");
      if (row.matches("details > .row")) row.parentElement.open = true;
    }
    [this.current] = rows;
    if (this.current) centre(this.current);
  }

  drawMoves() {
    const svg = this.listing.querySelector(".moves");
    const { top, width } = svg.getBoundingClientRect();
    if (!width) return; // The function was closed, or its pane is too narrow for arrows.
    const half = parseFloat(getComputedStyle(this.listing).lineHeight) / 2;
    const heightOf = (part) => part.getBoundingClientRect().top - top + half;
    const arrows = [...this.listing.querySelectorAll("[data-to]")].flatMap((samples) => {
      const row = this.rows.get(Number(samples.dataset.to));
      if (!row) return [];
      const [from, to] = [samples, row].map(heightOf);
      const arrow = document.createElementNS(svg.namespaceURI, "path");
      arrow.classList.add(samples.classList[1]);
      arrow.setAttribute("d", `M0,${from}C${width / 2},${from} ${width / 4},${to} ${width - 8},${to}h8`);
      return [arrow];
    });
    svg.replaceChildren(...arrows);
  }
}
