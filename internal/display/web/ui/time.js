// Times, told by the service's clock, which the browser's may not agree with.

import {duration, el} from "./chart.js";

let ahead = 0;

export function setClock(time) { ahead = Date.parse(time) - Date.now(); }

export const now = () => Date.now() + ahead;

export const secondsBetween = (from, to) => ((to ? Date.parse(to) : now()) - Date.parse(from)) / 1000;

// span writes seconds in at most two units.
export const span = seconds => duration(Math.abs(seconds), [[3600, 1], [86400, 60], [Infinity, 3600]].find(([below]) => Math.abs(seconds) < below)[1]);

const formats = {
  today: new Intl.DateTimeFormat("en-GB", {timeStyle: "medium"}),
  other: new Intl.DateTimeFormat("en-GB", {dateStyle: "medium", timeStyle: "short"}),
  whole: new Intl.DateTimeFormat("en-GB", {dateStyle: "full", timeStyle: "long"}),
};

const timeElement = (time, text) => Object.assign(el("time", "", text), {dateTime: time, title: formats.whole.format(new Date(time))});

export function clock(time) {
  const date = new Date(time);
  return timeElement(time, formats[date.toDateString() === new Date().toDateString() ? "today" : "other"].format(date));
}

export function relative(time) {
  const age = secondsBetween(time);
  return timeElement(time, Math.abs(age) < 1 ? "now" : age > 0 ? `${span(age)} ago` : `in ${span(age)}`);
}
