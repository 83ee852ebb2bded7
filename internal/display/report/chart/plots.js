// Figures over time, as stacked steps or lines in SVG.

const PLOT = {height: 210, left: 62, top: 18, bottom: 22};

// drawFleet fills an element with a plot of the cores that each pool held. It returns a function that stops it.
export function drawFleet(element, timeline) {
  const {pools} = timeline, vms = pools.map(() => 0), cores = pools.map(() => 0), steps = [];
  const changes = timeline.vms.flatMap(vm => [[vm.requested, 1, vm], [vm.released, -1, vm]]).sort((a, b) => a[0] - b[0]);
  for (const [time, change, vm] of changes) {
    vms[vm.pool_index] += change;
    cores[vm.pool_index] += change * vm.cpus;
    if (steps.at(-1)?.time === time) steps.pop();
    steps.push({time, values: [...cores], vms: [...vms]});
  }
  return drawPlot(element, timeline, {
    steps, layers: pools.map((pool, p) => [series(p), `${pool.name} (${pool.paid ? "paid" : "private"})`]), format: number, grain: 1,
    facts: step => pools.map((pool, p) => [pool.name, `${counted(step.vms[p], "VM")}, ${counted(step.values[p], "core")}`]),
  });
}

// drawSpending fills an element with a plot of the bill as it grew. It returns a function that stops it.
export function drawSpending(element, timeline) {
  const {spending, end, cost, jobs} = timeline;
  const budget = sum(jobs, job => job.budget - (job.carried ?? 0)); // NaN unless every job has one
  const label = (jobs.length > 1 ? "budgets" : "budget") + (jobs.some(job => job.carried) ? " left" : "");
  return drawPlot(element, timeline, {
    steps: spending.map((spent, i) => ({time: end * i / (spending.length - 1), values: [spent]})),
    layers: [[series(2), `spent, ${money(cost)} in all`]], format: money, grain: cost || budget ? 1e-6 : 0.01,
    limit: budget > 0 && {at: budget, label: `${label} ${money(budget)}`},
    facts: step => [["Spent", money(step.values[0])]],
  });
}

// drawLines fills an element with lines over time. Each step has a time and a value for each of lines,
// which are pairs of a colour's name and a label. It returns a function that stops it.
export function drawLines(element, {steps, lines, format, grain, limit}) {
  return drawPlot(element, {jobs: [], end: steps.at(-1)?.time ?? 0}, {
    steps, layers: lines, unstacked: true, format, grain, limit,
    facts: step => lines.map(([, label], n) => [label, format(step.values[n])]),
  });
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) element.setAttribute(name, attributes[name]);
  element.append(...children);
  return element;
}

function drawPlot(element, timeline, plot) {
  const picture = svg("svg", {role: "img", "aria-label": plot.layers.map(([, label]) => label).join(", ")});
  element.classList.add("chart");
  element.replaceChildren(picture, legend(deadlinesOf(timeline).length > 1 ? [...plot.layers, ["bad", "deadlines"]] : plot.layers));
  const tip = new Tip(element), horizon = horizonOf(timeline);
  const peak = plot.steps.reduce((most, step) => Math.max(most, plot.unstacked ? Math.max(...step.values) : sum(step.values, v => v)), 0);
  const reach = plot.limit && (!peak || plot.limit.at <= peak * LIMIT_REACH ** 2) ? Math.max(peak, plot.limit.at) : peak;
  const tick = roundStep(Math.max(plot.grain, reach / 5)), ceiling = tick * Math.max(1, Math.ceil(reach / tick));
  const frame = {
    width: 0, horizon, tick, ceiling,
    x: time => PLOT.left + time / horizon * (frame.width - PLOT.left),
    y: value => PLOT.top + (1 - value / ceiling) * (PLOT.height - PLOT.top - PLOT.bottom),
  };
  picture.onpointerleave = () => tip.hide();
  picture.onpointermove = event => {
    const time = (event.clientX - picture.getBoundingClientRect().left - PLOT.left) / (frame.width - PLOT.left) * horizon;
    const step = plot.steps.findLast(s => s.time <= time);
    if (step) tip.show(event, `At ${duration(time)}`, plot.facts(step));
    else tip.hide();
  };
  return whenRestyled(element, () => {
    frame.width = Math.max(200, element.clientWidth);
    picture.setAttribute("viewBox", `0 0 ${frame.width} ${PLOT.height}`);
    picture.replaceChildren(...plotAxes(frame, plot), ...(plot.unstacked ? plotLines : plotLayers)(frame, plot), ...plotLimits(frame, plot, deadlinesOf(timeline)));
  });
}

function plotAxes({width, horizon, tick, ceiling, x, y}, {format}) {
  const parts = [];
  for (let n = 0; n <= Math.round(ceiling / tick); n++) {
    const at = y(n * tick);
    parts.push(svg("line", {class: "grid", x1: PLOT.left, x2: width, y1: at, y2: at}),
      svg("text", {x: PLOT.left - 6, y: at + 4, "text-anchor": "end"}, format(n * tick)));
  }
  for (const [time, label] of timeTicks(0, horizon, (width - PLOT.left) / 70)) {
    parts.push(svg("text", {x: x(time), y: PLOT.height - 5, "text-anchor": x(time) > width - 24 ? "end" : "middle"}, label));
  }
  return parts;
}

// plotLayers draws each layer down to the axis, the highest first, so that those below cover it.
function plotLayers({x, y}, {steps, layers}) {
  return layers.map(([colour], n) => {
    const outline = steps.map(({time, values}) => `H${x(time).toFixed(1)}V${y(sum(values.slice(0, n + 1), v => v)).toFixed(1)}`);
    return svg("path", {d: `M${x(0)},${y(0)}${outline.join("")}H${x(steps.at(-1)?.time ?? 0) + 1}V${y(0)}Z`, fill: `var(--${colour})`});
  }).reverse();
}

function plotLines({x, y}, {steps, layers}) {
  return layers.map(([colour], n) => svg("polyline", {
    points: steps.map(({time, values}) => `${x(time).toFixed(1)},${y(values[n]).toFixed(1)}`).join(" "),
    fill: "none", stroke: `var(--${colour})`, "stroke-width": 1.6, "stroke-linejoin": "round",
  }));
}

function plotLimits({width, horizon, ceiling, x, y}, {limit}, deadlines) {
  const parts = deadlines.filter(({at}) => at <= horizon)
    .map(({at}) => svg("line", {class: "limit", x1: x(at), x2: x(at), y1: PLOT.top - 14, y2: y(0)}));
  if (deadlines.length === 1) {
    const [{at, label}] = deadlines, text = at > horizon ? `${label} at ${duration(at)} →` : label;
    parts.push(svg("text", {class: "limit", x: Math.min(width, x(at)) - 5, y: PLOT.top - 6, "text-anchor": "end"}, text));
  }
  if (limit) {
    const above = limit.at > ceiling * (1 + 1e-9), at = y(Math.min(limit.at, ceiling));
    if (!above) parts.push(svg("line", {class: "limit", x1: PLOT.left, x2: width, y1: at, y2: at}));
    parts.push(svg("text", {class: "limit", x: PLOT.left + 4, y: at - 6}, limit.label + (above ? " ↑" : "")));
  }
  return parts;
}

