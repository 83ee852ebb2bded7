// The one calendar that leases, wakeups and workers share: how full it is, and a row for each.

import {call} from "./api.js";
import {counted, el, number, svg} from "./chart.js";
import {choice} from "./list.js";
import {panel} from "./live.js";
import {now} from "./time.js";
import {key, leaseLink, note, plot} from "./widgets.js";

const RANGES = {week: {days: 7, step: 24}, today: {days: 1, step: 3}, "2 days": {days: 2, step: 6}, month: {days: 30, step: 5 * 24}}; // a step is in hours
const KINDS = {lease: 16, wakeup: 4, worker: 4}; // how many of each have a row of their own

const formats = {
  day: new Intl.DateTimeFormat("en-GB", {weekday: "short", day: "numeric"}),
  hour: new Intl.DateTimeFormat("en-GB", {timeStyle: "short"}),
  whole: new Intl.DateTimeFormat("en-GB", {dateStyle: "medium", timeStyle: "short"}),
};

export function calendar(view) {
  const picture = panel(view.signal, async signal => {
    const ticks = ticksOf(RANGES[view.query.range] ?? RANGES.week);
    return draw(await call("/calendar", {query: {start: ticks[0].toISOString(), end: ticks.at(-1).toISOString()}, signal}), ticks);
  });
  return el("section", "card", el("div", "filters", choice("range", "Range", Object.keys(RANGES))(view, picture.refresh),
    key(...Object.keys(KINDS).map(kind => [kind, `${kind}s`]), ["physical", "capacity"])), picture);
}

// ticksOf counts on the wall clock from last midnight, so a change of the clocks moves no label.
function ticksOf({days, step}) {
  return Array.from({length: days * 24 / step + 1}, (_, i) => new Date(new Date(now()).setHours(i * step, 0, 0, 0)));
}

function draw({cpus, bookings}, ticks) {
  const x = time => Math.max(0, Math.min(1, (time - ticks[0]) / (ticks.at(-1) - ticks[0])));
  const all = bookings.map(b => ({...b, start: Date.parse(b.start), end: Date.parse(b.end)}));
  const rules = () => svg("g", {}, svg("path", {class: "level rule", d: ticks.map(tick => `M${x(tick)},0V1`).join("")}),
    svg("path", {class: "level now", d: `M${x(now()).toFixed(4)},0V1`}));
  const block = (kind, {start, end, cpus: held}) => svg("rect", {class: `area ${kind}`, x: x(start), width: Math.max(0.002, x(end) - x(start)), y: 0.18, height: 0.64},
    svg("title", {}, `${formats.whole.formatRange(start, end)}${held ? `, ${counted(held, "core")}` : ""}`));
  const labels = ticks.slice(0, -1).map(tick => svg("text", {x: `${100 * x(tick)}%`, dx: 3, y: 12}, formats[tick.getHours() > 1 ? "hour" : "day"].format(tick)));
  const {layers, peak} = load(all, x, cpus);
  return el("div", "calendar", el("span"), svg("svg", {class: "ticks", "aria-hidden": "true"}, ...labels),
    el("div", "stack", "Cores booked", note(`${number(peak)} of ${number(cpus)} at most`)), el("div", "total", plot("Cores booked", ...layers, rules())),
    ...Object.keys(KINDS).flatMap(kind => rows(kind, all.filter(b => b.kind === kind)).flatMap(({title, spans}) =>
      [title, plot(title.textContent, rules(), ...spans.map(s => block(kind, s)))])));
}

// load stacks the kinds. Each layer reaches down to the axis, and those below cover it.
function load(bookings, x, capacity) {
  const kinds = Object.keys(KINDS);
  const outlines = kinds.map((_, n) => {
    const changes = bookings.filter(b => kinds.indexOf(b.kind) <= n).flatMap(b => [[b.start, b.cpus], [b.end, -b.cpus]]);
    let held = 0;
    return changes.sort((a, b) => a[0] - b[0] || a[1] - b[1]).map(([time, change]) => [time, held += change]);
  });
  const peak = outlines.at(-1).reduce((most, [, held]) => Math.max(most, held), 0), top = 1.05 * Math.max(1, peak, capacity);
  const layers = outlines.map((outline, n) => svg("path", {
    class: `area ${kinds[n]}`, d: `M0,0${outline.map(([time, held]) => `H${x(time).toFixed(4)}V${(held / top).toFixed(3)}`).join("")}Z`,
  }));
  return {peak, layers: [...layers.reverse(), svg("path", {class: "level physical", d: `M0,${capacity / top}H1`})]};
}

// rows gives the earliest of a kind a row each. The rest, and other people's, share one.
function rows(kind, bookings) {
  const groups = [...Map.groupBy(bookings.filter(b => b.id), b => b.id).values()];
  const own = groups.slice(0, KINDS[kind]), named = new Set(own.map(([{id}]) => id)), rest = bookings.filter(b => !named.has(b.id));
  const title = ({id, name, owner = ""}) => {
    const text = name || `${kind} ${id}`;
    return el("div", "label", kind === "lease" ? leaseLink(id, text) : text, " ", note(owner));
  };
  const others = groups.length > own.length ? `More ${kind}s` : `Others' ${kind}s`;
  return [...own.map(spans => ({title: title(spans[0]), spans})), ...rest.length ? [{title: el("div", "label muted", others), spans: union(rest)}] : []];
}

// union joins the spans that overlap. They come in order of start.
function union(spans) {
  const joined = [];
  for (const {start, end} of spans) {
    const last = joined.at(-1);
    if (last?.end >= start) last.end = Math.max(last.end, end);
    else joined.push({start, end});
  }
  return joined;
}
