import {call, jobPath} from "../api.js";
import {duration, el, table} from "../chart.js";
import {jobFrame} from "../jobframe.js";
import {panel} from "../live.js";
import {followLog} from "../log.js";
import {clock, secondsBetween} from "../time.js";
import {badge, card, reasons, taskLink} from "../widgets.js";

export default {
  pattern: /^\/jobs\/(?<id>[\w-]+)\/task$/, section: "Jobs",
  show(view) {
    const {id: task, attempt} = view.query;
    return [jobFrame(view, "tasks", () => [
      card(task ?? "", "", command(view, task), panel(view.signal, signal => story(view.id, task, signal))),
      card("Output", attempt ? taskLink(view.id, task, "follow the latest attempt") : "", followLog(view, task, attempt)),
    ])];
  },
};

// A command never changes, so it is looked for only once.
function command(view, task) {
  let found;
  return panel(view.signal, async signal => {
    found ??= (await call(jobPath(view.id, "/tasks"), {query: {prefix: task}, signal})).items.filter(({id}) => id === task);
    return found.map(({run}) => el("pre", "script", run));
  });
}

async function story(job, task, signal) {
  const [{lines}, {items}] = await Promise.all(["/why", "/attempts"].map(rest => call(jobPath(job, rest), {query: {task}, signal})));
  const row = ({number, outcome, vm, start, end, exit_code: status}) => [
    taskLink(job, task, `Attempt ${number}`, number), badge(outcome), vm, clock(start), duration(secondsBetween(start, end)),
    outcome === "done" || outcome === "failed" ? String(status) : "",
  ];
  if (!items.length) return reasons(lines);
  return [reasons(lines), table(["Ended attempts", "Outcome", "VM", "#Start", "#Ran for", "#Exit status"], items.map(row))];
}
