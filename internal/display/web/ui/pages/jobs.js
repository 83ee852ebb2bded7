import {call} from "../api.js";
import {counted, el, money, number, sum, table} from "../chart.js";
import {choice, pagedList, search} from "../list.js";
import {panel} from "../live.js";
import {isLive, margin, nameOf, progress, spending, stateBadge} from "../standing.js";
import {relative} from "../time.js";
import {empty, figure, figures, heading, isAdmin, jobLink, stack} from "../widgets.js";

const STATES = ["all", "running", "done", "failed", "canceled", "refused", "over budget"];

export default {
  pattern: /^\/(jobs)?$/, section: "Jobs", home: "/",
  show(view) {
    const everyone = isAdmin(view);
    return [
      heading("Jobs", everyone ? "Everyone's, newest first" : "Yours, newest first"),
      panel(view.signal, async signal => overview(...await Promise.all([call("/summary", {signal}), call("/vms", {signal})]))),
      pagedList(view, {
        filters: [choice("state", "State", STATES), ...everyone ? [search("owner", "Owner")] : []],
        source: () => ["/jobs", {state: view.query.state, owner: view.query.owner}],
        draw: jobs => table(["Job", "State", "Tasks", "Deadline", "Spent", "#Submitted"], jobs.map(row)),
        nothing: () => empty("No jobs yet", "Submit one with `spillway submit job.yaml`, and it appears here."),
      }),
    ];
  },
};

function overview({jobs, at_risk: atRisk, tasks, spent, limit}, {items: vms}) {
  const live = (jobs.running ?? 0) + (jobs.planning ?? 0), price = sum(vms, vm => vm.price);
  return figures(
    figure("Live jobs", number(live), atRisk ? el("span", "warn", `${counted(atRisk, "deadline")} at risk`) : "no deadline at risk"),
    figure("Tasks running", number(tasks.running), `${number(tasks.waiting)} waiting`),
    figure("VMs", number(vms.length), price ? `${number(sum(vms, vm => vm.price > 0))} paid, at ${money(price)} an hour` : "none paid"),
    figure("Spent in 30 days", money(spent), limit === undefined ? "in the currency of the prices" : `of a limit of ${money(limit)}`));
}

function row(job) {
  const free = !job.spent && !job.budget && !job.expected;
  return [
    stack(jobLink(job.id, nameOf(job)), `${job.id} · ${job.owner}`), stateBadge(job), progress(job.tasks),
    job.deadline && isLive(job) ? stack(relative(job.deadline), margin(job)) : el("span", "muted", margin(job)),
    free ? el("span", "muted", "nothing") : spending(job, money(job.spent)), relative(job.submitted),
  ];
}
