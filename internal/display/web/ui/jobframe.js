import {actions} from "./actions.js";
import {call, jobPath, withQuery} from "./api.js";
import {el, number} from "./chart.js";
import {panel} from "./live.js";
import {keep} from "./patch.js";
import {nameOf, stateBadge} from "./standing.js";
import {relative} from "./time.js";
import {link, tab} from "./widgets.js";

// jobFrame puts a job's heading and tabs above one of its pages. Once the job has been found, content
// is called with a function that returns it as it last stood, and returns the page's own elements.
export function jobFrame(view, current, content) {
  let job, body;
  return panel(view.signal, async signal => {
    job = await call(jobPath(view.id), {signal});
    view.setTitle(nameOf(job));
    body ??= keep(el("div", "panel", ...content(() => job)));
    return [
      el("header", "heading",
        el("div", "", el("h1", "", nameOf(job), stateBadge(job)),
          el("p", "", `Job ${job.id} · ${job.owner} · ${job.policy} policy · submitted `, relative(job.submitted))),
        el("div", "actions", ...actions(view, job))),
      Object.assign(el("nav", "tabs",
        tab(jobPath(job.id), "Overview", current === "overview"),
        tab(jobPath(job.id, "/tasks"), `Tasks (${number(job.tasks.total)})`, current === "tasks"),
        link(withQuery("/decisions", {job: job.id}), "Decisions")), {ariaLabel: "This job"}),
      body,
    ];
  });
}
