// Elements, numbers and axes. Names from a timeline reach the page only as text nodes.

export function el(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

export function button(className, text, onclick) {
  return Object.assign(el("button", className, text), {type: "button", onclick});
}

// table takes headings, of which those that start with # are for numbers.
export function table(headings, rows) {
  const line = (tag, cells) => el("tr", "", ...cells.map((c, i) => el(tag, headings[i][0] === "#" ? "number" : "", c)));
  const body = el("tbody");
  for (const row of rows) body.append(line("td", row));
  return el("div", "table", el("table", "", el("thead", "", line("th", headings.map(h => h.replace("#", "")))), body));
}

export const sum = (list, value) => list.reduce((total, item) => total + value(item), 0);
const clamp = (x, low, high) => Math.max(low, Math.min(high, x));
const lifetime = vm => vm.released - vm.requested;
export const typeName = vm => vm.type + (vm.spot ? " (spot)" : "");

export const number = n => n.toLocaleString("en");
export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const percent = (part, whole) => `${whole ? Math.round(100 * part / whole) : 0}%`;

// money has no symbol, since the currency is that of the prices.
export function money(amount) {
  const digits = amount > 0 ? clamp(2 - Math.floor(Math.log10(amount)), 2, 6) : 2;
  return amount.toLocaleString("en", {minimumFractionDigits: 2, maximumFractionDigits: digits});
}

// duration writes seconds as 1h 20m 5s, to the nearest grain.
export function duration(seconds, grain = seconds < 1 ? 0.001 : seconds < 60 ? 0.1 : seconds < 36000 ? 1 : 60) {
  const ms = Math.round(Math.round(seconds / grain) * grain * 1000);
  const parts = [[Math.floor(ms / 864e5), "d"], [Math.floor(ms / 36e5) % 24, "h"], [Math.floor(ms / 6e4) % 60, "m"], [ms % 6e4 / 1000, "s"]];
  return parts.filter(([n]) => n).map(part => part.join("")).join(" ") || "0s";
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find(m => m * power >= least);
}

const CLOCK_STEPS = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];

// timeTicks returns round times from start to end, at most count of them, with their labels.
function timeTicks(start, end, count) {
  const least = Math.max(0.001, (end - start) / Math.max(1, count));
  const step = least <= 10 ? roundStep(least) : CLOCK_STEPS.find(s => s >= least) ?? 86400 * roundStep(least / 86400);
  const ticks = [];
  for (let n = Math.ceil(start / step); n * step <= end; n++) ticks.push([n * step, duration(n * step, step)]);
  return ticks;
}

// A limit further than this many times the data's own extent would squeeze it out of its chart.
const LIMIT_REACH = 2;

function deadlinesOf({jobs}) {
  return jobs.filter(job => job.deadline >= 0)
    .map(job => ({at: job.deadline, label: jobs.length > 1 ? `${job.name.slice(0, 24)} due` : "deadline"}))
    .sort((a, b) => a.at - b.at);
}

// horizonOf returns the time up to which charts are drawn.
function horizonOf(timeline) {
  const near = deadlinesOf(timeline).findLast(({at}) => at <= timeline.end * LIMIT_REACH);
  return 1.01 * Math.max(timeline.end, near?.at ?? 0) || 1;
}

const SERIES = 10;
const series = n => `series-${n % SERIES}`;

// legend takes pairs of a colour's name and a label.
function legend(entries) {
  return el("div", "chart-legend", ...entries.map(([colour, label]) => {
    const swatch = el("i");
    swatch.style.background = `var(--${colour})`;
    return el("span", "", swatch, label);
  }));
}

// A Tip shows details beside the pointer.
class Tip {
  constructor(chart) {
    this.box = chart.appendChild(el("div", "chart-tip"));
    this.hide();
  }

  hide() { this.box.hidden = true; }

  show({clientX, clientY}, title, facts) {
    const {box} = this, chart = box.parentNode.getBoundingClientRect();
    box.replaceChildren(el("b", "", title), el("dl", "", ...facts.flatMap(([name, value]) => [el("dt", "", name), el("dd", "", value)])));
    box.hidden = false;
    const left = clientX + 14 + box.offsetWidth > chart.right ? clientX - 14 - box.offsetWidth : clientX + 14;
    const top = clientY + 14 + box.offsetHeight > innerHeight ? clientY - 14 - box.offsetHeight : clientY + 14;
    box.style.left = `${Math.max(0, left - chart.left)}px`;
    box.style.top = `${top - chart.top}px`;
  }
}

// whenRestyled calls draw now, and whenever the element's width or the colours change, until it is stopped.
function whenRestyled(element, draw) {
  const stopper = new AbortController();
  let width = element.clientWidth;
  const observer = new ResizeObserver(() => width !== (width = element.clientWidth) && draw());
  observer.observe(element);
  for (const query of ["(prefers-color-scheme: dark)", "print"]) {
    matchMedia(query).addEventListener("change", draw, {signal: stopper.signal});
  }
  draw();
  return () => { stopper.abort(); observer.disconnect(); };
}

