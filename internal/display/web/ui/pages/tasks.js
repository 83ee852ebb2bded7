import {jobPath} from "../api.js";
import {duration, el, number, table} from "../chart.js";
import {jobFrame} from "../jobframe.js";
import {choice, pagedList, search} from "../list.js";
import {clock, secondsBetween, span} from "../time.js";
import {badge, empty, stack, taskLink} from "../widgets.js";

const STATES = ["all", "waiting", "running", "done", "failed", "skipped"];

export default {
  pattern: /^\/jobs\/(?<id>[\w-]+)\/tasks$/, section: "Jobs",
  show: view => [jobFrame(view, "tasks", () => [pagedList(view, {
    filters: [choice("state", "State", STATES), search("prefix", "Id starts with")],
    source: () => [jobPath(view.id, "/tasks"), {state: view.query.state, prefix: view.query.prefix}],
    draw: tasks => table(["Task", "State", "Command", "VM", "#Attempts", "#Start", "#Ran for"], tasks.map(task => row(view.id, task))),
    nothing: () => empty("No tasks", "This job has none."),
  })])],
};

function row(job, {id, state, run, reason, vm = "", attempts, start, end}) {
  const command = el("code", "command", run);
  const started = !start ? "" : state === "waiting" ? el("span", "muted", "planned ", clock(start)) : clock(start);
  const ran = !start || state === "waiting" ? "" : state === "running" ? span(secondsBetween(start)) : duration(secondsBetween(start, end));
  return [taskLink(job, id), badge(state), reason ? stack(command, el("span", "bad", reason)) : command, vm, number(attempts), started, ran];
}
