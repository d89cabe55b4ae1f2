"use strict";
// This script shows the pageData of pagedata.go. It gives users' text to the page only as text nodes. The chart is
// a canvas, and a table shows some of its rows at a time, so that the page stays quick with very many attempts.

const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function element(tag, properties, ...children) {
  const e = Object.assign(document.createElement(tag), properties);
  e.append(...children);
  return e;
}

// Formats. A figure that is unknown is undefined, and shows as a blank.

const second = 1e6, minute = 60 * second, hour = 60 * minute;
const threeDigits = x => String(x < 1000 ? Number(x.toPrecision(3)) : Math.round(x));
const byText = new Intl.Collator("en", {numeric: true}).compare;
const byName = (a, b) => byText(a.name, b.name);
const count = n => n.toLocaleString("en");
const percent = x => Math.round(100 * x) + "%";

function duration(t) {
  if (t < second) return t === 0 ? "0" : threeDigits(t / 1000) + "ms";
  if (t < minute) return threeDigits(t / second) + "s";
  const [large, small, unit] = t < hour ? ["m", "s", second] : ["h", "m", minute];
  const n = Math.round(t / unit);
  return Math.floor(n / 60) + large + (n % 60 ? n % 60 + small : "");
}

function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes) / 10), 4);
  return threeDigits(bytes / 1024 ** power) + " " + ["B", "KiB", "MiB", "GiB", "TiB"][power];
}

const efficiency = (cpu, reserved) => cpu && reserved ? cpu / reserved : undefined;

function outcome(a) {
  return a.status + (a.number > 1 ? `, attempt ${a.number}` : "") + (a.pickedUp ? ", picked up" : "") + (a.failure ? ": " + a.failure : "");
}

// Colours. A paint is the name of a colour of the style sheet, with an opacity.

const kindPaints = [1, .5].flatMap(opacity => ["blue", "orange", "green", "purple", "olive"].map(name => ({name, opacity})));
const otherPaint = {name: "strand", opacity: 1};
const cutShort = {name: "strand", opacity: .35};
const statusPaints = {failed: {name: "red", opacity: 1}, lost: cutShort, interrupted: cutShort};

// The kinds that took longest get colours of their own.
data.kinds.toSorted((a, b) => b.took - a.took).forEach((kind, i) => kind.paint = kindPaints[i] ?? otherPaint);
const paintOf = a => statusPaints[a.status] ?? data.kinds[a.kind].paint;
const swatch = paint => element("span", {className: "swatch", style: `background: var(--${paint.name}); opacity: ${paint.opacity}`});

function showLegend() {
  const used = new Set(data.attempts.map(paintOf));
  const entries = data.kinds.filter(kind => kind.paint !== otherPaint).map(kind => [kind.paint, kind.name]);
  entries.push([otherPaint, "other kinds"], [statusPaints.failed, "failed"], [cutShort, "lost or interrupted"]);
  byId("legend").append(...entries.filter(([paint]) => used.has(paint)).map(([paint, name]) => element("li", {}, swatch(paint), name)));
}

function showFigures() {
  const total = data.total;
  const figures = [
    ["Elapsed", duration(data.elapsed), "on the clock"],
    ["Attempts", count(total.attempts), `${count(total.failed)} failed, ${count(total.lost)} lost`],
    ["Longest", duration(total.longest), "for one attempt"],
  ];
  if (total.cpu) figures.push(["Processor time", duration(total.cpu), percent(total.cpu / total.reserved) + " of the cores reserved"]);
  if (total.peak) figures.push(["Peak memory", size(total.peak), "for one attempt"]);
  byId("figures").append(...figures.map(([name, value, meaning]) =>
    element("div", {}, element("dt", {}, name), element("dd", {className: "value"}, value), element("dd", {}, meaning))));
}

// Tables. A column has a title and a function that gives a row's value. It may also have a class, a function that
// formats the value, and a function that says whether the value is bad.

function cell(column, row) {
  const value = column.value(row);
  const td = element("td", {className: column.class ?? ""}, ...value === undefined ? [] : [column.format?.(value, row) ?? value].flat());
  td.classList.toggle("bad", column.bad?.(row) ?? false);
  return td;
}

// table shows rows in a section, and returns a function that replaces them.
function table(section, columns, rows) {
  const rowsAtOnce = 100;
  const body = element("tbody"), note = element("span"), more = element("button", {onclick: extend}, "Show more");
  const headings = columns.map(column =>
    element("th", {className: column.class ?? ""}, element("button", {onclick: () => sortBy(column)}, column.title)));
  let sorted, direction;

  function extend() {
    const next = rows.slice(body.children.length, body.children.length + rowsAtOnce);
    body.append(...next.map(row => element("tr", {}, ...columns.map(column => cell(column, row)))));
    more.hidden = body.children.length === rows.length;
    note.textContent = rows.length === 0 ? "None." : more.hidden ? "" : `${count(body.children.length)} of ${count(rows.length)} rows. `;
  }

  function show(all) {
    rows = all;
    if (sorted) {
      const compare = sorted.class ? byText : (a, b) => a - b;
      const keyed = rows.map(row => [sorted.value(row) ?? (sorted.class ? "" : -1), row]);
      rows = keyed.sort((a, b) => direction * compare(a[0], b[0])).map(pair => pair[1]);
    }
    body.replaceChildren();
    extend();
  }

  // Text sorts upwards at first, and figures downwards.
  function sortBy(column) {
    direction = column === sorted ? -direction : column.class ? 1 : -1;
    sorted = column;
    headings.forEach((th, i) => th.ariaSort = columns[i] !== column ? null : direction > 0 ? "ascending" : "descending");
    show(rows);
  }

  section.append(
    element("div", {className: "scroll"}, element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body)),
    element("p", {}, note, more));
  show(rows);
  return show;
}

// Attempts and totals have these columns in common. An efficiency a little over 100% is not marked, because helper
// threads and the processes of a pipeline overlap even in a job that needs only one core.
const usageColumns = reserved => [
  {title: "time", value: row => row.took, format: duration},
  {title: "processor time", value: row => row.cpu, format: duration},
  {title: "efficiency", value: row => efficiency(row.cpu, reserved(row)), format: percent, bad: row => row.cpu > 1.25 * reserved(row)},
  {title: "cores", value: row => row.cores, format: (cores, row) => row.named ? `${cores}, ${row.named}` : cores},
  {title: "peak memory", value: row => row.peak, format: size, bad: row => "status" in row && row.peak > row.memory},
  {title: "asked for", value: row => row.memory, format: size},
];

const totalColumns = title => [
  {title, class: "text long", value: total => total.name, format: (name, total) => total.paint ? [swatch(total.paint), name] : name},
  {title: "attempts", value: total => total.attempts, format: count},
  {title: "failed", value: total => total.failed, format: count, bad: total => total.failed > 0},
  {title: "lost", value: total => total.lost, format: count},
  {title: "longest", value: total => total.longest, format: duration},
  ...usageColumns(total => total.reserved),
];

const attemptColumns = [
  {title: "job", class: "text long", value: a => a.name, format: (name, a) => [swatch(data.kinds[a.kind].paint), name]},
  {title: "site", class: "text", value: a => data.sites[a.site].name},
  {title: "status", class: "text long", value: outcome, bad: a => a.status === "failed"},
  {title: "start", value: a => a.start, format: duration},
  ...usageColumns(a => a.took * a.cores),
  {title: "log", class: "text", value: a => a.log, format: href => element("a", {href}, "log")},
];

function showTables() {
  table(byId("kinds"), totalColumns("kind"), data.kinds);
  table(byId("sites"), totalColumns("site"), data.sites.toSorted(byName));
  const show = table(byId("attempts"), attemptColumns, data.attempts);
  byId("filter").oninput = event => {
    const words = event.target.value.toLowerCase().split(/\s+/);
    show(data.attempts.filter(a => {
      a.searched ??= [a.name, data.kinds[a.kind].name, data.sites[a.site].name, outcome(a)].join(" ").toLowerCase();
      return words.every(word => a.searched.includes(word));
    }));
  };
}

// The chart. Each site has a band, which is divided into one lane for each core.

// assignLanes gives each attempt the first lanes that are free at its start, as boxes of adjacent lanes.
function assignLanes() {
  const bands = data.sites.map(site => ({name: site.name, freeAt: [], boxes: []}));
  for (const attempt of data.attempts) {
    const {freeAt, boxes} = bands[attempt.site];
    for (let lane = 0, wanted = attempt.cores, box; wanted > 0; lane++) {
      if (freeAt[lane] > attempt.start) {
        box = undefined;
        continue;
      }
      if (!box) boxes.push(box = {attempt, lane, lanes: 0});
      box.lanes++;
      freeAt[lane] = attempt.end;
      wanted--;
    }
  }
  return bands.sort(byName);
}

const axisHeight = 22;

// stackBands sets the bands' positions, and returns the chart's height. A band has room for its name, unless the
// canvas would then be taller than browsers allow.
function stackBands(bands) {
  const lanes = bands.reduce((sum, band) => sum + band.freeAt.length, 0);
  const laneHeight = Math.min(26, 640 / lanes), leastHeight = Math.min(14, 5000 / bands.length);
  let top = axisHeight;
  for (const band of bands) {
    const height = Math.max(band.freeAt.length * laneHeight, leastHeight);
    Object.assign(band, {top, height, laneHeight: height / band.freeAt.length});
    top += height + leastHeight / 3;
  }
  return Math.ceil(top);
}

// tickStep returns a round interval that is at least t.
function tickStep(t) {
  const steps = [1e3, 1e4, 1e5].flatMap(power => [power, 2 * power, 5 * power]);
  steps.push(...[second, minute].flatMap(unit => [1, 2, 5, 10, 15, 30].map(n => n * unit)), ...[1, 2, 3, 6, 12].map(n => n * hour));
  return steps.find(step => step >= t) ?? Math.ceil(t / (24 * hour)) * 24 * hour;
}

// clock formats a tick exactly, because neighbouring ticks may differ only in their last digit.
function clock(t) {
  const parts = [[Math.floor(t / hour), "h"], [Math.floor(t % hour / minute), "m"], [t % minute / second, "s"]];
  return parts.filter(([n]) => n).map(part => part.join("")).join("") || "0";
}

function describe(a) {
  const used = [duration(a.took), a.cpu && duration(a.cpu) + " of processor time", a.peak && size(a.peak)];
  return [a.name, `on ${data.sites[a.site].name}, ${outcome(a)}`, used.filter(Boolean).join(", ")].join("\n");
}

function showChart() {
  const canvas = document.querySelector("#plot canvas"), pen = canvas.getContext("2d");
  const bands = assignLanes(), height = stackBands(bands);
  let from, to; // the times at the edges of the plot
  let left, right; // the edges, in pixels
  const xOf = t => left + (t - from) / (to - from) * (right - left);
  const timeAt = x => from + Math.min(Math.max((x - left) / (right - left), 0), 1) * (to - from);

  function draw() {
    const width = canvas.clientWidth, style = getComputedStyle(canvas), colours = {};
    const use = (name, opacity = 1) => Object.assign(pen, {fillStyle: colours[name] ??= style.getPropertyValue("--" + name), globalAlpha: opacity});
    Object.assign(canvas, {width: width * devicePixelRatio, height: height * devicePixelRatio}).style.height = height + "px";
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, {font: "11.5px system-ui, sans-serif", textBaseline: "middle"});
    left = Math.min(bands.reduce((most, band) => Math.max(most, pen.measureText(band.name).width), 0) + 10, width / 4);
    right = width - 1;

    for (const band of bands) {
      use("panel").fillRect(left, band.top, right - left, band.height);
      if (band.height >= 12) use("quiet").fillText(band.name, 0, band.top + band.height / 2, left - 10);
    }
    const step = tickStep((to - from) * 90 / (right - left));
    for (let t = Math.ceil(from / step) * step; t <= to; t += step) {
      use("rule").fillRect(xOf(t), 2, 1, height);
      if (xOf(t) + 4 + pen.measureText(clock(t)).width < width) use("quiet").fillText(clock(t), xOf(t) + 4, 10);
    }
    // Failures are drawn last and outlined, so that they show among thousands of short attempts.
    for (const failures of [false, true]) {
      for (const band of bands) {
        for (const {attempt: a, lane, lanes} of band.boxes) {
          if ((a.status === "failed") !== failures || a.end < from || a.start > to) continue;
          const x = Math.max(xOf(a.start), left), w = Math.min(xOf(a.end), right) - x;
          const y = band.top + lane * band.laneHeight, h = lanes * band.laneHeight, paint = paintOf(a);
          const shown = [w > 4 ? w - 1 : Math.max(w, failures ? 3 : .5), h > 4 ? h - 1 : h];
          if (failures) use("ink").fillRect(x - 1, y - 1, shown[0] + 2, shown[1] + 2);
          use(paint.name, paint.opacity).fillRect(x, y, ...shown);
          if (w > 30 && h >= 13 && pen.measureText(a.name).width < w - 8) use(paint.opacity < 1 ? "ink" : "paper").fillText(a.name, x + 4, y + h / 2);
        }
      }
    }
  }

  function zoom(start, end) {
    [from, to] = [start, Math.max(end, start + 1000)];
    byId("unzoom").disabled = start === 0 && end === data.elapsed;
    draw();
  }

  function attemptAt(x, y) {
    const band = bands.find(band => band.top <= y && y < band.top + band.height);
    if (!band || x < left) return undefined;
    const lane = (y - band.top) / band.laneHeight;
    const near = band.boxes.filter(box =>
      box.lane <= lane && lane < box.lane + box.lanes && xOf(box.attempt.start) - 2 <= x && x <= xOf(box.attempt.end) + 2).map(box => box.attempt);
    return near.find(a => a.status === "failed") ?? near.find(a => xOf(a.end) >= x) ?? near[0];
  }

  const tip = byId("tip"), selection = byId("selection");
  let anchor; // where the present drag began
  const dragged = x => [Math.min(anchor, x), Math.max(anchor, x)];
  canvas.onpointerdown = event => {
    if (event.button !== 0) return;
    anchor = event.offsetX;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = ({offsetX: x, offsetY: y}) => {
    selection.hidden = anchor === undefined;
    const attempt = selection.hidden && attemptAt(x, y);
    tip.hidden = !attempt;
    if (attempt) {
      tip.textContent = describe(attempt);
      tip.style.cssText = `top: ${y + 14}px; ` + (x < right / 2 ? `left: ${x}px` : `right: ${right - x}px`);
    } else if (!selection.hidden) {
      const [start, end] = dragged(x).map(x => xOf(timeAt(x)));
      selection.style.cssText = `left: ${start}px; width: ${end - start}px`;
    }
  };
  canvas.onpointerup = event => {
    const [start, end] = dragged(event.offsetX);
    if (end - start > 4) zoom(timeAt(start), timeAt(end));
  };
  canvas.onlostpointercapture = () => {
    anchor = undefined;
    selection.hidden = true;
  };
  canvas.onpointerleave = () => tip.hidden = true;
  canvas.ondblclick = byId("unzoom").onclick = () => zoom(0, data.elapsed);
  addEventListener("resize", draw);
  matchMedia("(prefers-color-scheme: dark)").onchange = draw;
  zoom(0, data.elapsed);
}

showFigures();
showLegend();
showTables();
showChart();
