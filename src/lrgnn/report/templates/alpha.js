const $ = (id) => document.getElementById(id);
const runs = JSON.parse($("data").textContent);
const PALETTE = ["#35618f", "#e08214", "#2e8b57", "#c8372d", "#7b5aa6", "#8c564b", "#d36ba6", "#666"];
let picked = [];

function add(parent, tag, attributes = {}, text = "") {
  const inSvg = tag === "svg" || parent instanceof SVGElement;
  const element = inSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}
function fill(select, names) {
  select.replaceChildren();
  for (const name of names) add(select, "option", {}, name);
}
const run = () => runs[$("run").selectedIndex];
const series = (decision) => decision.weights[$("seed").selectedIndex];
const now = (decision) => series(decision)[Math.min($("epoch").value, series(decision).length - 1)];
const argmax = (values) => values.indexOf(Math.max(...values));
const signed = (change) => (change < 0 ? "−" : "+") + Math.abs(change).toFixed(2);
const change = (d) => series(d).at(-1).map((weight, option) => weight - series(d)[0][option]);
const followed = (d) => (d.kind === "connection" ? d.options.indexOf("on") : argmax(change(d)));
const moved = (d) => change(d).reduce((total, each) => total + Math.abs(each), 0) / 2;
const listed = () =>
  run().decisions.filter((d) => ["all", d.kind].includes($("kind").value)).sort((a, b) => moved(b) - moved(a));

function shade(gain, rest) {
  const share = Math.min(1, Math.abs(gain) / 0.5), end = gain < 0 ? [200, 55, 45] : [33, 90, 170];
  return `rgb(${end.map((value) => Math.round(rest + (value - rest) * share))})`;
}

function drawSupernet() {
  const cells = new Map();
  for (const decision of run().decisions) {
    for (const name of decision.of) {
      const [, cell, node, source] = name.match(/^(cell\d+_)?node(\d+)_(?:from(\d+)$)?/) ?? [];
      if (!node) continue;
      if (!cells.has(cell)) cells.set(cell, []);
      cells.get(cell).push({ decision, node: +node, source });
    }
  }
  $("graph").hidden = !cells.size;
  $("bar").textContent = $("least").value;
  $("supernet").replaceChildren();
  const leader = (d) => {
    const option = argmax(now(d)), gain = now(d)[option] - series(d)[0][option];
    return [`${d.options[option]} ${now(d)[option].toFixed(2)}`, signed(gain), shade(gain, 130)];
  };
  for (const [cell, parts] of [...cells].sort((a, b) => String(a[0]).localeCompare(b[0], "en", { numeric: true }))) {
    const last = Math.max(...parts.map((part) => part.node)), gap = Math.max(68, Math.min(110, 1100 / (last + 1)));
    const rise = Math.min(24, 300 / last), base = 30 + rise * last, x = (node) => gap * (node + 0.5);
    const kinds = [...new Set(parts.map((part) => part.decision.kind))].filter((kind) => kind !== "connection").sort().reverse();
    const width = gap * (last + 1), height = base + 36 + 28 * kinds.length;
    const svg = add($("supernet"), "svg", { width, height, viewBox: `0 0 ${width} ${height}` });
    if (cell) add(svg, "text", { x: 0, y: 12 }, cell.replace("_", ""));
    for (const { decision, node, source } of parts.reverse()) {
      if (source === undefined) {
        const [words, gain, colour] = leader(decision), y = base + 30 + 28 * kinds.indexOf(decision.kind);
        add(svg, "text", { x: x(node), y, "text-anchor": "middle" }, words);
        add(svg, "text", { x: x(node), y: y + 12, "text-anchor": "middle", style: `fill: ${colour}` }, gain);
        continue;
      }
      const on = decision.options.indexOf("on"), weight = now(decision)[on], start = series(decision)[0][on];
      if (Math.abs(weight - start) < $("least").value) continue;
      const arc = add(svg, "path", {
        d: `M${x(+source)} ${base}Q${(x(+source) + x(node)) / 2} ${base - 2 * rise * (node - source - 1)} ${x(node)} ${base}`,
        fill: "none", stroke: shade(weight - start, 175), "stroke-width": 0.3 + (last > 12 ? 2.5 : 5) * weight, opacity: 0.25 + 0.7 * weight,
      });
      add(arc, "title", {}, `${decision.name}: ${weight.toFixed(2)}, from ${start.toFixed(2)}`);
      arc.onclick = () => pick(decision.name);
    }
    for (let node = 0; node <= last; node++) {
      add(svg, "circle", { cx: x(node), cy: base, r: 13, fill: "white", stroke: "#1d242b" });
      add(svg, "text", { x: x(node), y: base + 4, "text-anchor": "middle" }, node);
    }
  }
  const readout = run().decisions.find((decision) => decision.name === "readout");
  if (readout) add($("supernet"), "p", {}, `Readout: ${leader(readout)[0]} (${leader(readout)[1]})`);
}

function drawHeatMap() {
  $("heat").replaceChildren();
  for (const decision of listed()) {
    const row = add($("heat"), "button"), option = followed(decision), weights = series(decision).map((each) => each[option]);
    add(row, "span", {}, `${decision.name}: ${decision.options[option]}`);
    const pen = add(row, "canvas", { width: weights.length, height: 1 }).getContext("2d");
    weights.forEach((weight, epoch) => {
      pen.fillStyle = shade(weight - weights[0], 250);
      pen.fillRect(epoch, 0, 1, 1);
    });
    add(row, "span", {}, `${weights[0].toFixed(2)} → ${weights.at(-1).toFixed(2)} (${signed(weights.at(-1) - weights[0])})`);
    row.onclick = () => pick(decision.name);
  }
}

function pick(name) {
  picked = [name, ...picked.filter((each) => each !== name)];
  drawCurves();
  $("curves").scrollIntoView({ block: "nearest" });
}

function drawCurves() {
  $("curves").replaceChildren();
  for (const name of [...new Set([...picked, ...listed().map((decision) => decision.name)])].slice(0, 6)) {
    const own = run().decisions.find((decision) => decision.name === name);
    if (!own) continue;
    const all = runs.flatMap((each) => each.decisions.filter((decision) => decision.name === name));
    const steps = Math.max(...all.flatMap((decision) => decision.weights.map((each) => each.length - 1)));
    const figure = add($("curves"), "figure"), x = (step) => 28 + (240 * step) / steps, y = (weight) => 160 - 150 * weight;
    add(figure, "figcaption", {}, name);
    const svg = add(figure, "svg", { width: 360, height: 184 }), line = (points, style) => add(svg, "polyline", { points, fill: "none", ...style });
    for (const tick of [0, 0.5, 1]) {
      line([x(0), y(tick), x(steps), y(tick)], { stroke: "#e7eaed" });
      add(svg, "text", { x: 22, y: y(tick) + 4, "text-anchor": "end" }, tick);
    }
    add(svg, "text", { x: x(0), y: 178 }, "start");
    add(svg, "text", { x: x(steps), y: 178, "text-anchor": "end" }, `${run().step} ${steps}`);
    line([x($("epoch").value), y(0), x($("epoch").value), y(1)], { stroke: "#aab" });
    own.options.forEach((option, place) => {
      if (own.kind === "connection" && option !== "on") return; // OFF is its mirror image.
      const stroke = PALETTE[place % PALETTE.length], start = y(series(own)[0][place]);
      add(svg, "text", { x: 278, y: 16 + 13 * place, style: `fill: ${stroke}` }, option);
      line([x(0), start, x(steps), start], { stroke, "stroke-dasharray": "1 4" });
      for (const decision of all.filter((each) => each.options.includes(option))) {
        const { seeds, unlearned } = runs.find((each) => each.decisions.includes(decision));
        for (const [number, seed] of decision.weights.entries()) {
          const points = seed.map((weights, step) => [x(step), y(weights[decision.options.indexOf(option)])]);
          line(points, { stroke, "stroke-width": seed === series(own) ? 2.4 : 0.8, opacity: unlearned.includes(seeds[number]) ? 0.25 : 1 });
        }
      }
    });
  }
}

function showEpoch() {
  $("when").textContent = +$("epoch").value ? `${run().step} ${$("epoch").value}` : "start";
  drawSupernet();
  drawCurves();
}
function showSeed() {
  $("epoch").max = Math.max(0, ...run().decisions.map((decision) => series(decision).length - 1));
  $("epoch").value = $("epoch").max;
  drawHeatMap();
  showEpoch();
}
function showRun() {
  fill($("seed"), run().seeds.map((seed) => {
    const marks = [seed === run().seed && "chosen", run().unlearned.includes(seed) && "did not learn"].filter(Boolean);
    return marks.length ? `${seed} (${marks.join(", ")})` : seed;
  }));
  $("seed").selectedIndex = Math.max(0, run().seeds.indexOf(run().seed));
  fill($("kind"), ["all", ...new Set(run().decisions.map((decision) => decision.kind))]);
  $("note").hidden = !($("note").textContent = run().note);
  showSeed();
}
fill($("run"), runs.map((each) => each.name));
$("run").onchange = showRun;
$("seed").onchange = $("kind").onchange = showSeed;
$("epoch").oninput = $("least").oninput = showEpoch;
showRun();
