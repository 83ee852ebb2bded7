// A schedule's page: figures and tables around the charts.

const PATH_ROWS = 25;
const CAUSES = {
  submission: "submission",
  parent: "a task that it needs",
  retry: "its earlier attempt",
  core: "a free core",
  boot: "its VM to boot",
};

const isUnfinished = job => job.done < job.tasks;
const isLate = job => job.ended > job.deadline + 1e-6;
const isOverBudget = job => job.cost + (job.carried ?? 0) > job.budget + 1e-9;

function againstDeadline(job) {
  if (job.deadline === undefined) return "no deadline";
  const deadline = `the deadline of ${duration(Math.max(0, job.deadline - job.submitted))}`;
  const gap = duration(Math.abs(job.deadline - job.ended));
  if (isLate(job)) return verdict(false, `${gap} after ${deadline}`);
  return isUnfinished(job) ? verdict(false, `stopped unfinished, ${gap} before ${deadline}`) : verdict(true, `${gap} before ${deadline}`);
}

function againstBudget(job) {
  if (job.budget === undefined) return "no budget";
  const earlier = job.carried ? `, with ${money(job.carried)} from earlier runs` : "";
  return verdict(!isOverBudget(job), `${isOverBudget(job) ? "over" : "within"} the budget of ${money(job.budget)}${earlier}`);
}

// tally sums up a term over several jobs.
function tally(jobs, term, isBroken) {
  const bound = jobs.filter(job => job[term] !== undefined), kept = bound.filter(job => !isBroken(job));
  if (!bound.length) return `no ${term}s`;
  return verdict(kept.length === bound.length, `${kept.length} of ${counted(bound.length, term)} kept`);
}

function aboutTasks({jobs, attempts}) {
  const notes = ["failed", "lost", "canceled"]
    .map(outcome => [sum(attempts.outcome, o => o === outcome), outcome])
    .filter(([n]) => n).map(([n, outcome]) => counted(n, `${outcome} attempt`));
  const earlier = sum(jobs, job => job.done) - sum(attempts.outcome, o => o === "done");
  if (earlier > 0) notes.unshift(`${number(earlier)} done in earlier runs`);
  const undone = sum(jobs, job => job.tasks - job.done);
  if (undone > 0) return verdict(false, [`${number(undone)} not done`, ...notes].join(", "));
  return notes.join(", ") || "each in one attempt";
}

function showFigures(timeline) {
  const {jobs, vms, pools} = timeline, only = jobs.length === 1 && jobs[0];
  const paid = sum(vms, vm => pools[vm.pool_index].paid);
  byId("figures").append(
    figure("Finish", duration(timeline.finish), only ? againstDeadline(only) : tally(jobs, "deadline", job => isLate(job) || isUnfinished(job))),
    figure("Cost", money(timeline.cost), only ? againstBudget(only) : tally(jobs, "budget", isOverBudget)),
    figure("VMs", number(vms.length), `${number(vms.length - paid)} private, ${number(paid)} paid`),
    figure("Tasks", number(sum(jobs, job => job.tasks)), aboutTasks(timeline)));
}

function showJobs({jobs}) {
  byId("jobs").hidden = jobs.length < 2;
  byId("jobs").append(table(["Job", "#Submitted", "#Took", "Deadline", "#Cost", "Budget", "#Tasks done"], jobs.map(job => [
    job.name, duration(job.submitted), duration(job.ended - job.submitted), againstDeadline(job),
    money(job.cost), againstBudget(job), `${number(job.done)} of ${number(job.tasks)}`])));
}

function showBill({vms, jobs}) {
  const rows = [...Map.groupBy(vms, vm => JSON.stringify([vm.pool, vm.type, vm.spot])).values()].map(group => [
    group[0].pool, typeName(group[0]), number(group.length), number(sum(group, vm => vm.count)),
    duration(sum(group, lifetime)), percent(sum(group, vm => vm.busy), sum(group, vm => lifetime(vm) * vm.cpus)),
    money(sum(group, vm => vm.cost))]);
  const egress = sum(jobs, job => job.egress);
  if (egress) rows.push(["Egress", "", "", "", "", "", money(egress)]);
  byId("bill").append(table(["Pool", "Type", "#VMs", "#Attempts", "#VM time", "#Cores busy", "#Cost"], rows));
}

// stagesOf gathers the links of a path that are tasks of one kind queuing on one VM.
function stagesOf({critical, attempts}) {
  const stages = [];
  for (const link of critical) {
    const stage = stages.at(-1), alike = column => attempts[column][link.attempt] === attempts[column][stage[0].attempt];
    if (link.cause === "core" && stage?.[0].cause === "core" && alike("kind") && alike("outcome")) stage.push(link);
    else stages.push([link]);
  }
  return stages;
}

function showCritical(timeline, gantt) {
  const {critical, attempts, vms, kinds} = timeline, stages = stagesOf(timeline);
  const length = ({attempt}) => attempts.end[attempt] - attempts.start[attempt];
  const row = stage => {
    const i = stage[0].attempt, vm = vms[attempts.vm[i]], outcome = attempts.outcome[i], wait = sum(stage, link => link.wait);
    const name = button("link", attempts.task[i] + (outcome === "done" ? "" : ` (${outcome})`), () => {
      gantt.show(i);
      byId("gantt").scrollIntoView({block: "center"});
    });
    return [el("span", "", name, stage.length > 1 ? ` and ${number(stage.length - 1)} more` : ""), kinds[attempts.kind[i]],
      `${vm.id} · ${vm.pool}`, CAUSES[stage[0].cause], wait ? duration(wait) : "", duration(attempts.start[i]), duration(sum(stage, length))];
  };
  const list = el("div");
  let shown = 0;
  const showRows = n => {
    shown = Math.min(n, stages.length);
    list.replaceChildren(table(["Task", "Kind", "VM", "Waited for", "#Gap", "#Start", "#Ran for"], stages.slice(0, shown).map(row)));
    more.textContent = `Show more of the ${number(stages.length)} rows`;
    more.hidden = shown === stages.length;
  };
  const more = button("chart-button", "", () => showRows(shown * 4));
  showRows(PATH_ROWS);
  const queued = sum(critical, link => link.cause === "core");
  byId("critical").hidden = !critical.length;
  byId("critical").append(el("p", "",
    `${counted(critical.length, "step")}: ${duration(sum(critical, length))} of running, and ` +
    `${duration(sum(critical, link => link.wait))} of gaps for boots, transfers and dispatch.` +
    (queued ? ` ${counted(queued, "step")} waited for a core.` : "")), list, more);
}

const timeline = await openPage();
showFigures(timeline);
showJobs(timeline);
showBill(timeline);
showCritical(timeline, drawGantt(byId("gantt"), timeline));
drawFleet(byId("fleet"), timeline);
byId("spending").parentNode.hidden = !timeline.pools.some(pool => pool.paid);
drawSpending(byId("spending"), timeline);
