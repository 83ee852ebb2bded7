// How a job stands, in the words that the list of jobs and a job's own pages share.

import {el, money, number} from "./chart.js";
import {secondsBetween, span} from "./time.js";
import {badge, bar, gauge, outOf} from "./widgets.js";

export const isLive = job => job.state === "planning" || job.state === "running";

export const nameOf = job => job.name || `job ${job.id}`;

export const stateBadge = job => badge(job.at_risk && isLive(job) ? "at risk" : job.state);

export function progress({total, done, running, failed}) {
  return gauge(bar(total, ["good", done], ["bad", failed], ["busy", running]), outOf(done, total),
    running ? ` · ${number(running)} running` : "", failed ? el("span", "bad", ` · ${number(failed)} failed`) : "");
}

// margin sets the finish, real or expected, against the deadline.
export function margin(job) {
  if (!job.deadline) return "no deadline";
  if (!isLive(job) && job.state !== "done") return "not finished";
  if (!job.finish) return job.at_risk ? el("span", "warn", "may be missed") : "being planned";
  const spare = secondsBetween(job.finish, job.deadline);
  if (spare < 0) return el("span", "bad", `${span(spare)} late${isLive(job) ? " as planned" : ""}`);
  return el("span", job.at_risk ? "warn" : "good", isLive(job) ? `${span(spare)} to spare` : `${span(spare)} early`);
}

export function spending(job, lead = "") {
  const {spent, expected, budget} = job;
  const more = isLive(job) && expected > spent, words = [lead, budget === undefined ? "" : `of ${money(budget)}`].join(" ").trim();
  return gauge(bar(budget ?? expected, ["money", spent], ["money faint", more ? expected - spent : 0]),
    words || "no budget", more ? ` · ${money(expected)} expected` : "");
}
