// Draws one job's plots with uPlot. They share a cursor and zoom together. It knows nothing of the page:
//
//   const plots = new JobPlots(element, data);
//   plots.show(newerData);  // keeps the zoom
//
// data:   {seconds, plots: [{title, unit, ticks, ceiling: {label, value} or null, bandOpacity, series}]}
// series: {name, light, dark, sparse, stretches: [[point...]...]}, with a break between stretches
// point:  [seconds, mean] or [seconds, mean, low, high]
"use strict";

const JobPlots = (() => {
  const HEIGHT = 190;
  const PRINTED_WIDTH = 680;
  const SHORTEST_SPAN = 0.01;
  const WIDEN_NULLS = 2; // uPlot's NULL_EXPAND
  const TIME_UNITS = [["d", 86400], ["h", 3600], ["min", 60]];
  const TIME_STEPS = [
    ...[0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30],
    ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * 60),
    ...[1, 2, 3, 6, 12].map((hours) => hours * 3600),
    ...[1, 2, 5, 10, 20, 50, 100, 200, 500].map((days) => days * 86400),
  ];
  const darkScheme = matchMedia("(prefers-color-scheme: dark)");

  // Children are nodes or text, never markup.
  function make(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  // "1 h 30 min", "2.5 s".
  function spellTime(seconds, decimals) {
    let rest = Number(seconds.toFixed(decimals));
    const parts = [];
    for (const [unit, size] of TIME_UNITS) {
      if (rest >= size) parts.push(`${Math.floor(rest / size)} ${unit}`);
      rest %= size;
    }
    if (rest > 0) parts.push(`${Number(rest.toFixed(decimals))} s`);
    return parts.join(" ") || "0";
  }

  // No finer than a view of that many seconds can show.
  function spellTimeWithin(seconds, span) {
    return span > 6 * 3600 ? spellTime(Math.round(seconds / 60) * 60, 0) : spellTime(seconds, span < 60 ? 2 : 0);
  }

  // The nearest point, unless the time lies in a break or beyond the line's ends.
  function pointAt(series, seconds, slack) {
    const stretch = series.stretches.find((one) => seconds >= one[0][0] - slack && seconds <= one.at(-1)[0] + slack);
    const distance = (point) => Math.abs(point[0] - seconds);
    return stretch?.reduce((best, point) => (distance(point) < distance(best) ? point : best));
  }

  // uPlot's columns of times, means, lows and highs. A null breaks a line.
  function columnsOf(series) {
    const rows = series.stretches.flatMap((stretch, i) => {
      const next = series.stretches[i + 1];
      return next ? [...stretch, [(stretch.at(-1)[0] + next[0][0]) / 2, null, null, null]] : stretch;
    });
    return rows[0].map((_, column) => rows.map((row) => row[column]));
  }

  class Figure {
    constructor(owner, plot) {
      this.owner = owner;
      this.plot = plot;
      this.keys = plot.series.map((series) => this.makeKey(series));
      this.time = make("span", { className: "time" });
      this.frame = make("div", { className: "frame", tabIndex: 0, role: "group", ariaLabel: plot.title });
      this.frame.addEventListener("keydown", (event) => owner.press(event));

      const unit = plot.title.endsWith(plot.unit) ? "" : ` (${plot.unit})`;
      const caption = make("figcaption", {}, make("b", {}, plot.title), unit, this.time);
      if (plot.ceiling) {
        const className = plot.ceiling.value === null ? "ceiling" : "ceiling drawn";
        caption.append(make("span", { className }, plot.ceiling.label));
      }
      const legend = make("div", { className: "legend" }, ...this.keys.map((key) => key.button));
      this.element = make("figure", {}, caption, this.frame, legend);
    }

    makeKey(series) {
      const swatch = make("i", {});
      const value = make("span", { className: "value" });
      const button = make("button", { title: "Show or hide" }, swatch, series.name, value);
      button.addEventListener("click", () => this.owner.toggle(series.name));
      return { series, swatch, value, button };
    }

    draw() {
      const { owner, plot } = this;
      const style = getComputedStyle(this.element);
      const [quiet, grid] = ["--quiet", "--grid"].map((name) => style.getPropertyValue(name));
      const axis = { stroke: quiet, font: `12px ${style.fontFamily}`, grid: { stroke: grid, width: 1 } };
      const options = {
        ...this.size(),
        padding: [10, 24, 0, 0],
        legend: { show: false },
        scales: { x: { time: false, ...owner.range }, y: { range: [0, plot.ticks.at(-1)] } },
        axes: [
          {
            ...axis,
            size: 28,
            incrs: TIME_STEPS,
            // The closer the zoom, the more units a label has.
            space: (_chart, _axis, min, max) => (max > 5 * (max - min) ? 120 : 90),
            values: (_, ticks) => ticks.map((tick) => spellTime(tick, 3)),
            grid: { show: false },
            ticks: { stroke: quiet, width: 1, size: 4 },
          },
          { ...axis, size: 44, splits: plot.ticks, values: (_, ticks) => ticks.map(String), ticks: { show: false } },
        ],
        cursor: {
          y: false,
          points: { show: false },
          drag: { setScale: false, dist: 4 },
          bind: { dblclick: () => () => owner.reset() },
        },
        hooks: {
          draw: [(chart) => this.drawCeiling(chart, quiet)],
          setSelect: [(chart) => this.zoomToSelection(chart)],
        },
        series: [{}],
        bands: [],
      };

      const tables = [];
      for (const { series, swatch, button } of [...this.keys].reverse()) {
        const stroke = owner.isDark ? series.dark : series.light;
        const show = !owner.hidden.has(series.name);
        swatch.style.background = stroke;
        button.ariaPressed = show;
        tables.push(columnsOf(series));
        const points = { show: series.sparse, size: 6, fill: stroke };
        options.series.push({ show, stroke, points, width: 1.5, pxAlign: 0, cap: "round" });
        if (tables.at(-1).length > 2) {
          const edge = { show, stroke: "transparent", points: { show: false }, pxAlign: 0 };
          const high = options.series.push({ ...edge }, { ...edge }) - 1;
          const alpha = Math.round(plot.bandOpacity * 255).toString(16).padStart(2, "0");
          options.bands.push({ series: [high, high - 1], fill: stroke + alpha });
        }
      }

      // Where lines have different times, a break must take in the others' times around it.
      const nullModes = tables.map((columns) => columns.map(() => WIDEN_NULLS));
      this.chart?.destroy();
      this.chart = new uPlot(options, uPlot.join(tables, nullModes), this.frame);
      this.followPointer(this.chart);
    }

    size() {
      return { width: this.owner.isPrinting ? PRINTED_WIDTH : this.frame.clientWidth, height: HEIGHT };
    }

    drawCeiling({ ctx, bbox, valToPos }, colour) {
      if (this.plot.ceiling?.value == null) return;
      const y = valToPos(this.plot.ceiling.value, "y", true);
      ctx.save();
      Object.assign(ctx, { strokeStyle: colour, lineWidth: uPlot.pxRatio, lineCap: "butt" });
      ctx.setLineDash([6 * uPlot.pxRatio, 4 * uPlot.pxRatio]);
      ctx.stroke(new Path2D(`M${bbox.left} ${y}h${bbox.width}`));
      ctx.restore();
    }

    zoomToSelection(chart) {
      const { left, width } = chart.select;
      chart.setSelect({ width: 0, height: 0 }, false);
      if (width > 4) this.owner.zoom(chart.posToVal(left, "x"), chart.posToVal(left + width, "x"));
    }

    // uPlot drags with a mouse only, so a finger's selection is made here.
    followPointer(chart) {
      const { over } = chart;
      const place = (event) => event.clientX - over.getBoundingClientRect().left;
      let touched = null;
      over.onpointerdown = (event) => (touched = event.pointerType === "touch" ? place(event) : null);
      over.onpointermove = (event) => {
        const x = place(event);
        this.owner.point(chart.posToVal(x, "x"));
        if (touched === null) return;
        const selection = { left: Math.min(touched, x), width: Math.abs(x - touched), top: 0 };
        chart.setSelect({ ...selection, height: over.clientHeight }, false);
      };
      over.onpointerup = () => touched === null || this.zoomToSelection(chart);
      over.onpointercancel = () => chart.setSelect({ width: 0, height: 0 }, false);
      over.onpointerleave = () => this.owner.point(null);
    }

    // Shows the values at a time, or none.
    point(seconds) {
      const { min, max } = this.owner.range;
      const isOn = seconds !== null;
      this.time.textContent = isOn ? `at ${spellTimeWithin(seconds, max - min)}` : "";
      for (const { series, value } of this.keys) {
        const point = isOn && pointAt(series, seconds, (max - min) / 100);
        value.textContent = point ? Number(point[1].toPrecision(3)) : isOn ? "–" : "";
      }
      this.frame.style.setProperty("--cursor", isOn ? `${(100 * (seconds - min)) / (max - min)}%` : "");
      this.frame.classList.toggle("pointed", isOn);
    }
  }

  return class {
    figures = [];
    hidden = new Set();
    zoomed = null;
    cursor = null;
    isPrinting = false;

    constructor(element, data) {
      const button = (label, ariaLabel, onclick) => make("button", { ariaLabel, title: ariaLabel, onclick }, label);
      this.resetButton = button("Reset", "Reset the zoom", () => this.reset());
      this.status = make("span", { className: "quiet", role: "status" });
      this.list = make("div", {});
      const tools = [
        button("+", "Zoom in", () => this.scale(1 / 2)),
        button("−", "Zoom out", () => this.scale(2)),
        button("←", "Earlier", () => this.slide(-1 / 2)),
        button("→", "Later", () => this.slide(1 / 2)),
      ];
      element.append(make("div", { className: "tools" }, ...tools, this.resetButton, this.status), this.list);
      this.show(data);

      new ResizeObserver(() => this.fit()).observe(this.list);
      darkScheme.addEventListener("change", () => this.draw());
      for (const name of ["beforeprint", "afterprint"]) {
        addEventListener(name, () => {
          this.isPrinting = name === "beforeprint";
          element.classList.toggle("printing", this.isPrinting);
          this.draw();
        });
      }
    }

    get isDark() {
      return darkScheme.matches && !this.isPrinting;
    }

    get range() {
      return this.zoomed ?? { min: 0, max: this.seconds };
    }

    show({ seconds, plots }) {
      for (const figure of this.figures) figure.chart.destroy();
      this.seconds = seconds;
      this.figures = plots.map((plot) => new Figure(this, plot));
      this.list.replaceChildren(...this.figures.map((figure) => figure.element));
      this.draw();
      this.describeZoom();
    }

    draw() {
      for (const figure of this.figures) figure.draw();
    }

    fit() {
      for (const figure of this.figures) {
        const size = figure.size();
        if (size.width > 0 && size.width !== figure.chart.width) figure.chart.setSize(size);
      }
    }

    // In every plot that has a line of this name.
    toggle(name) {
      if (!this.hidden.delete(name)) this.hidden.add(name);
      this.draw();
    }

    point(seconds) {
      const { min, max } = this.range;
      this.cursor = seconds === null ? null : Math.min(Math.max(seconds, min), max);
      for (const figure of this.figures) figure.point(this.cursor);
    }

    zoom(from, to) {
      const span = Math.max(to - from, SHORTEST_SPAN);
      const min = Math.max(0, Math.min(from, this.seconds - span));
      this.zoomed = span < this.seconds ? { min, max: min + span } : null;
      for (const { chart } of this.figures) chart.setScale("x", this.range);
      this.point(this.cursor);
      this.describeZoom();
    }

    reset() {
      this.zoom(0, this.seconds);
    }

    scale(factor) {
      const { min, max } = this.range;
      const centre = this.cursor ?? (min + max) / 2;
      this.zoom(centre - (centre - min) * factor, centre + (max - centre) * factor);
    }

    slide(spans) {
      const { min, max } = this.range;
      this.zoom(min + spans * (max - min), max + spans * (max - min));
    }

    // The view follows a cursor that reaches its edge.
    step(spans) {
      const { min, max } = this.range;
      const seconds = this.cursor === null ? (min + max) / 2 : this.cursor + spans * (max - min);
      if (seconds < min || seconds > max) this.slide(spans);
      this.point(seconds);
    }

    press(event) {
      const action = {
        ArrowLeft: () => this.step(-1 / 50),
        ArrowRight: () => this.step(1 / 50),
        "+": () => this.scale(1 / 2),
        "=": () => this.scale(1 / 2),
        "-": () => this.scale(2),
        Escape: () => this.reset(),
      }[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    }

    describeZoom() {
      const { min, max } = this.range;
      const spell = (seconds) => spellTimeWithin(seconds, max - min);
      this.resetButton.ariaDisabled = !this.zoomed;
      this.status.textContent = this.zoomed
        ? `${spell(min)} to ${spell(max)}`
        : "Drag across a plot to zoom, and double-click to reset. Keys: ← → + − Esc";
    }
  };
})();
