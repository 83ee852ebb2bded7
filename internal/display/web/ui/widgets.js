// The parts that pages are made of. Strings reach the page only as text nodes.

import {jobPath, withQuery} from "./api.js";
import {el, number, svg} from "./chart.js";

export const isAdmin = ({user}) => user.role === "admin";

export const link = (to, ...children) => Object.assign(el("a", "", ...children), {href: `#${to}`});
export const jobLink = (id, text = `job ${id}`) => link(jobPath(id), text);
export const leaseLink = (id, text = `lease ${id}`) => link(`/leases/${encodeURIComponent(id)}`, text);
export const taskLink = (job, id, text = id, attempt = 0) => link(withQuery(jobPath(job, "/task"), {id, attempt}), text);

// tab is a link that knows whether it leads to the page that is shown.
export const tab = (to, text, current) => Object.assign(link(to, text), {ariaCurrent: current ? "page" : null});

export const sentence = clause => clause.charAt(0).toUpperCase() + clause.slice(1) + (/[.?!]$/.test(clause) ? "" : ".");

// prose shows what stands between backticks as code.
export const prose = text => el("p", "", ...text.split("`").map((part, i) => i % 2 ? el("code", "", part) : part));

export const note = (...children) => el("small", "", ...children);
export const stack = (first, ...below) => el("div", "stack", first, note(...below));
export const heading = (title, about) => el("header", "heading", el("div", "", el("h1", "", title), el("p", "", about)));
export const card = (title, about, ...children) => el("section", "card", el("h2", "", title, note(about)), ...children);
export const empty = (title, advice) => el("div", "empty", el("strong", "", title), prose(advice));
export const reasons = lines => el("ul", "reasons", ...lines.map(line => el("li", "", line)));

export function problem(failure) {
  const box = empty(failure.status === 404 ? "Not found" : "This could not be loaded", sentence(failure.message));
  return Object.assign(box, {role: "alert"});
}

export const figures = (...all) => el("dl", "figures", ...all);
export const figure = (name, value, ...below) => el("div", "card", el("dt", "", name), el("dd", "value", value), el("dd", "", ...below));

const TONES = {
  running: "busy", up: "good", done: "good", planning: "warn", booting: "warn", "at risk": "warn", paid: "warn",
  failed: "bad", lost: "bad", refused: "bad", "over budget": "bad",
  active: "good", reserved: "good", asleep: "busy", starting: "warn", recycling: "warn", waking: "warn", deleting: "warn", "not reserved": "warn",
  broken: "bad", overloaded: "bad",
};

export const badge = (text, tone = TONES[text] ?? "") => el("span", `badge ${tone}`, text);

// bar takes the parts of a whole as pairs of a tone and an amount. Figures beside it say the same in words.
export function bar(whole, ...parts) {
  let x = 0;
  return svg("svg", {class: "bar", "aria-hidden": "true"}, ...parts.filter(([, amount]) => amount > 0).map(([tone, amount]) => {
    const width = 100 * amount / (whole || amount);
    x += width;
    return svg("rect", {class: tone, x: `${x - width}%`, width: `${width}%`, height: "100%"});
  }));
}

export const gauge = (meter, ...below) => el("div", "gauge", meter, note(...below));
export const outOf = (part, whole) => `${number(part)} of ${number(whole)}`;
export const gibibytes = bytes => number(Math.round(10 * bytes / 2 ** 30) / 10);

// plot stretches to its box. Its shapes lie between 0 and 1 both ways, with y upward.
export const plot = (title, ...shapes) =>
  svg("svg", {class: "plot", viewBox: "0 -1 1 1", preserveAspectRatio: "none", role: "img", "aria-label": title}, svg("g", {transform: "scale(1 -1)"}, ...shapes));

// key takes pairs of a series' class and its label.
export const key = (...series) => el("div", "chart-legend key", ...series.map(([name, label]) => el("span", "", el("i", name), label)));
