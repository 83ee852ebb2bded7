import {call, jobPath} from "../api.js";
import {button, el, money, number} from "../chart.js";
import {jobFrame} from "../jobframe.js";
import {panel} from "../live.js";
import {schedule} from "../schedule.js";
import {isLive, margin, progress, spending} from "../standing.js";
import {clock, relative, secondsBetween, span} from "../time.js";
import {card, figure, figures, reasons} from "../widgets.js";

const FIRST_REASONS = 4;

export default {
  pattern: /^\/jobs\/(?<id>[\w-]+)$/, section: "Jobs",
  show: view => [jobFrame(view, "overview", job => [panel(view.signal, () => standing(job())), why(view), ...schedule(view, job)])],
};

function standing(job) {
  const {tasks, quote, finish, deadline} = job;
  const quoted = quote ? el("span", "", "quoted ", clock(quote.finish), ` for ${money(quote.cost)}`) : "";
  return figures(
    figure("Progress", `${Math.floor(100 * tasks.done / (tasks.total || 1))}%`, progress(tasks)),
    isLive(job) ? figure("Expected finish", finish ? relative(finish) : "not known", quoted)
      : figure("Took", span(secondsBetween(job.submitted, finish)), quoted),
    figure("Deadline", !deadline ? "none" : isLive(job) ? relative(deadline) : clock(deadline), deadline ? margin(job) : ""),
    figure("Spent", money(job.spent), spending(job)));
}

function why(view) {
  let all = false;
  const lines = panel(view.signal, async signal => {
    const {lines: every} = await call(jobPath(view.id, "/why"), {signal});
    if (every.length <= FIRST_REASONS + 1) return reasons(every);
    const toggle = button("", all ? "Show fewer" : `Show all ${number(every.length)}`, () => lines.refresh(all = !all));
    return [reasons(all ? every : every.slice(0, FIRST_REASONS)), el("div", "", toggle)];
  });
  return card("Why", "", lines);
}
