// Draws the charts from the data in the page (series.py). Users' text is only ever set as text.
"use strict";

const MODE_COLORS = {
  plain: "#2a7fc1",
  coded: "#e69f00",
  titrated: "#9558c9",
  adaptive: "#dc4b3e",
  pep: "#129c74",
  "pep+titrated": "#8a6d4b",
};
const MARKS = [
  ["circle", "●"], ["square", "■"], ["diamond", "◆"], ["triangle-up", "▲"], ["triangle-down", "▼"],
  ["circle-open", "○"], ["square-open", "□"], ["diamond-open", "◇"], ["triangle-up-open", "△"],
];
const DASHES = ["solid", "dash", "dot", "dashdot", "longdash"];
// Each part's name, colour and ink, in the order of the stack.
const BYTE_PARTS = {
  goodput: ["goodput", "#1f8a70", "#fff"],
  udp: ["UDP", "#7cc7b2", "#111"],
  duplicates: ["duplicates", "#e7c547", "#111"],
  headers: ["TCP, UDP and IP headers", "#5b7fb5", "#fff"],
  coding: ["coding headers", "#a58bd3", "#111"],
  unused_repair: ["unused repair", "#ee8d3c", "#111"],
  lost: ["lost on the link", "#c73e3a", "#fff"],
  idle: ["idle", "var(--rule)", "var(--ink)"],
};

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const narrow = matchMedia("(max-width: 760px)");
const distinct = (values) => [...new Set(values)];
const families = distinct(data.series.map((series) => series.family));
const joined = (...words) => words.filter(Boolean).join(", ");
const withSpread = ({ mean, sd }) => {
  const digits = mean >= 100 ? 0 : mean >= 1 ? 2 : 3;
  return mean.toFixed(digits) + (sd === null ? "" : ` ± ${sd.toFixed(digits)}`);
};
const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
// Plotly reads a few HTML tags in any text.
const literal = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

for (const series of data.series) {
  const siblings = data.series.filter((other) => other.mode === series.mode);
  const variant = siblings.indexOf(series);
  series.color = MODE_COLORS[series.mode] ?? "#777";
  [series.symbol, series.glyph] = MARKS[variant % MARKS.length];
  series.dash = DASHES[variant % DASHES.length];
  series.shown = true;
  for (const point of series.points) Object.assign(point, { series, name: joined(series.mode, point.label) });
}

const shownSeries = () => data.series.filter((series) => series.shown);
const shownPoints = () => shownSeries().flatMap((series) => series.points);

function element(tag, properties = {}, style = {}, children = []) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

function fill(id, children) {
  Plotly.purge(id);
  const nothing = element("p", { className: "empty", textContent: "The runs shown did not measure this." });
  byId(id).replaceChildren(...(children.length ? children : [nothing]));
}

function plot(id, traces, xaxis, yaxis, layout = {}) {
  if (!traces.some((trace) => trace.y.some((y) => y !== null))) return fill(id, []);
  byId(id).querySelector(".empty")?.remove();
  const axis = ({ title, ...rest }) => ({
    title: { text: title, standoff: 8 },
    gridcolor: theme("--rule"),
    zerolinecolor: theme("--rule"),
    automargin: true,
    ...rest,
  });
  const touch = matchMedia("(pointer: coarse)").matches;
  Plotly.react(id, traces, {
    height: 310,
    margin: { l: 48, r: 10, t: 10, b: 42 },
    font: { family: "system-ui, sans-serif", size: 12, color: theme("--faint") },
    paper_bgcolor: theme("--card"),
    plot_bgcolor: theme("--card"),
    showlegend: false,
    dragmode: touch ? false : "zoom", // a finger should scroll the page
    xaxis: axis(xaxis),
    yaxis: axis(yaxis),
    ...layout,
  }, {
    responsive: true,
    displaylogo: false,
    displayModeBar: touch ? false : "hover",
    modeBarButtons: [["toImage", "resetScale2d"]],
  });
}

function errorBars(spreads, color) {
  const array = spreads.map((spread) => spread.sd);
  return { array, color, thickness: 1.2, width: 3, visible: array.some((sd) => sd !== null) };
}

function markedLine(series, x, spreads, texts) {
  return {
    x,
    y: spreads.map((spread) => spread.mean),
    error_y: errorBars(spreads, series.color),
    mode: "lines+markers",
    line: { color: series.color, dash: series.dash, width: 1.8 },
    marker: { color: series.color, symbol: series.symbol, size: 8 },
    cliponaxis: false,
    hoverinfo: "text",
    hovertext: texts.map((lines) => lines.map(literal).join("<br>")),
  };
}

function row(point, track, value) {
  return element("div", { className: "row" }, {}, [
    element("span", { textContent: point.name }),
    element("div", { className: "track" }, {}, track),
    element("span", { className: "value", textContent: value }),
  ]);
}

// Without an axis that all points share, each has a bar.
function drawBars(id, key) {
  const points = shownPoints().filter((point) => point.measures[key]);
  const most = Math.max(...points.map(({ measures }) => measures[key].mean + measures[key].sd)) || 1;
  const share = (value) => `${(100 * value) / most}%`;
  fill(id, points.map((point) => {
    const { mean, sd } = point.measures[key];
    const low = Math.max(mean - sd, 0);
    const track = [element("div", { className: "bar" }, { width: share(mean), background: point.series.color })];
    if (sd) track.push(element("div", { className: "error" }, { left: share(low), width: share(mean + sd - low) }));
    return row(point, track, withSpread(point.measures[key]));
  }));
}

function drawMeasure(id, key, unit, { rangemode = "tozero", ceiling = null } = {}) {
  if (!data.axis) return drawBars(id, key);
  const traces = shownSeries().map((series) => {
    const points = series.points.filter((point) => point.measures[key]);
    const spreads = points.map((point) => point.measures[key]);
    const texts = spreads.map((s, n) => [points[n].name, `${withSpread(s)} ${unit}, ${s.runs} valid`]);
    return markedLine(series, points.map((point) => point.x), spreads, texts);
  });
  const shapes = ceiling === null ? [] : [{
    type: "line", xref: "paper", x0: 0, x1: 1, y0: ceiling, y1: ceiling,
    line: { color: theme("--faint"), dash: "dot", width: 1 },
    label: { text: "link rate", textposition: "start", yanchor: "top", font: { size: 11 } },
  }];
  plot(id, traces, { title: data.axis }, { title: unit, rangemode }, { shapes });
}

function drawTradeoff() {
  const view = views[byId("tradeoff-view").selectedIndex - 1];
  const curves = new Map();
  for (const point of shownPoints().sort((a, b) => a.order - b.order)) {
    if (!point.measures.data_delay_p95_s || (view !== undefined && point.view !== view)) continue;
    const name = joined(point.series.mode, point.curve);
    curves.set(name, [...(curves.get(name) ?? []), point]);
  }
  const traces = [...curves].map(([name, points]) => {
    const { series } = points[0];
    const delays = points.map((point) => point.measures.data_delay_p95_s);
    const rates = points.map((point) => point.measures.goodput_bps);
    const texts = points.map((p, n) => [p.name, `${withSpread(rates[n])} Mb/s at ${withSpread(delays[n])} ms`]);
    return {
      ...markedLine(series, delays.map((delay) => delay.mean), rates, texts),
      name: literal(name),
      error_x: errorBars(delays, series.color),
      marker: { color: series.color, symbol: points.map((point) => point.series.symbol), size: 10 },
      mode: points.length === 1 ? "markers" : points.length <= 6 ? "lines+markers+text" : "lines+markers",
      text: points.map((point) => literal(point.mark)),
      textposition: "bottom right",
      textfont: { color: series.color, size: 11 },
    };
  });
  // Without a least span, a millisecond between two modes would fill the chart.
  const around = (values) => ({ include: [0.95 * Math.min(...values), 1.05 * Math.max(...values)] });
  plot("tradeoff", traces,
    { title: "p95 data delay, ms", autorangeoptions: around(traces.flatMap((trace) => trace.x)) },
    { title: "goodput, Mb/s", autorangeoptions: around(traces.flatMap((trace) => trace.y)) },
    { height: 400, showlegend: !narrow.matches, legend: { itemclick: false, itemdoubleclick: false } });
}

function drawOverTime(id, points, key, unit, rangemode = "tozero") {
  const traces = points.map((point) => ({
    x: point.timeline.end_s,
    y: point.timeline[key],
    mode: "lines",
    line: { color: point.series.color, dash: point.series.dash, width: 1.2 },
    text: literal(`${point.name}, seed ${point.seed}`),
    hoverinfo: "text+y",
  }));
  plot(id, traces, { title: "seconds", rangemode: "tozero" }, { title: unit, rangemode });
}

function drawCompletion(points) {
  const traces = points.map(({ series, name, completion }) => markedLine(
    series,
    completion.map((size) => size.place),
    completion.map((size) => size.p50_s),
    completion.map((size) => [
      name,
      `median ${withSpread(size.p50_s)} s, p95 ${withSpread(size.p95_s)} s`,
      `${size.flows} flows`,
    ]),
  ));
  const sizes = new Map(points.flatMap((point) => point.completion).map((size) => [size.place, literal(size.size)]));
  const ticks = { tickvals: [...sizes.keys()], ticktext: [...sizes.values()], zeroline: false };
  const seconds = [0.01, 0.1, 1, 10, 100, 1000].flatMap((power) => [power, 2 * power, 5 * power]);
  plot("completion", traces, { title: "flow size", ...ticks }, { title: "seconds", type: "log", tickvals: seconds });
}

function drawBytes(points) {
  const measured = points.filter((point) => Object.keys(point.bytes).length);
  const parts = Object.entries(BYTE_PARTS).filter(([key]) => measured.some((point) => point.bytes[key] >= 0.05));
  const key = element("div", { className: "key" }, {}, parts.map(([, [name, background]]) =>
    element("span", {}, {}, [element("i", {}, { background }), name])));
  const rows = measured.map((point) => {
    const track = parts.map(([part, [name, background, color]]) => {
      const share = point.bytes[part] ?? 0;
      const text = { title: `${name}: ${share.toFixed(1)}%`, textContent: share >= 6 ? share.toFixed(0) : "" };
      return element("div", text, { width: `${share}%`, background, color });
    });
    return row(point, track, `${(point.bytes.goodput ?? 0).toFixed(1)}% goodput`);
  });
  fill("bytes", rows.length ? [key, ...rows] : []);
}

function drawCloserLook() {
  const points = shownPoints().filter((point) => point.view === views[byId("view").selectedIndex]);
  drawOverTime("queue-time", points, "queue_bytes", "kB");
  drawOverTime("rtt-time", points, "rtt_p50_s", "ms", "normal");
  drawOverTime("goodput-time", points, "goodput_bps", "Mb/s");
  drawCompletion(points);
  drawBytes(points);
}

function draw() {
  for (const series of data.series) series.button.setAttribute("aria-pressed", series.shown);
  const rates = distinct(shownPoints().map((point) => point.link_mbps));
  drawMeasure("goodput", "goodput_bps", "Mb/s", { ceiling: rates.length === 1 ? rates[0] : null });
  drawMeasure("bulk", "bulk_rate_bps", "Mb/s");
  drawMeasure("rtt", "rtt_p95_s", "ms");
  drawMeasure("utilisation", "utilisation", "%");
  drawTradeoff();
  drawCloserLook();
}

function toggler(members) {
  return () => {
    const shown = !members.some((series) => series.shown);
    for (const series of members) series.shown = shown;
    draw();
  };
}

function addLegend() {
  const legend = byId("legend");
  for (const family of families) {
    const members = data.series.filter((series) => series.family === family);
    for (const series of members) {
      const mark = element("span", { textContent: series.glyph }, { color: series.color });
      series.button = element("button", { onclick: toggler([series]) }, {}, [mark, series.mode]);
    }
    const heading = element("button", { className: "family", textContent: family, hidden: !family, onclick: toggler(members) });
    legend.append(element("div", {}, {}, [heading, ...members.map((series) => series.button)]));
  }
  const stickIfShort = () => legend.classList.toggle("short", legend.offsetHeight < innerHeight / 6);
  addEventListener("resize", stickIfShort);
  stickIfShort();
}

const views = distinct(shownPoints().sort((a, b) => a.x - b.x).map((point) => point.view));
for (const [id, redraw] of [["view", drawCloserLook], ["tradeoff-view", drawTradeoff]]) {
  byId(id).append(...views.map((view) => element("option", { textContent: view || "the file's own link" })));
  byId(id).onchange = redraw;
  byId(id).parentElement.hidden = views.length < 2;
}
byId("view").selectedIndex = data.axis ? Math.floor(views.length / 2) : 0;
narrow.onchange = draw;
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
addLegend();
draw();
