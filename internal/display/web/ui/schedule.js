// A job's Gantt chart, fleet and spending, drawn by the same code as in a report.

import {call, jobPath} from "./api.js";
import {button, drawFleet, drawGantt, drawSpending, el, number} from "./chart.js";
import {panel} from "./live.js";
import {isLive} from "./standing.js";
import {card, empty} from "./widgets.js";

// A timeline holds every attempt, so one with more than this is fetched only on request.
const MANY = 50_000;

export function schedule(view, job) {
  const charts = new Charts(), element = el("div", "panel");
  let drawn, asked = false;
  view.signal.addEventListener("abort", () => charts.stop());
  const status = panel(view.signal, async signal => {
    const {tasks, state, finish} = job(), ended = tasks.done + tasks.failed, version = `${state} ${finish} ${ended}`;
    if (version === drawn && !isLive(job())) return [];
    if (element.querySelector(".chart-tip:not([hidden])")) return []; // hold still under the pointer
    if (ended > MANY && !asked) {
      const draw = button("", drawn ? "Draw again" : "Draw the charts", () => status.refresh(asked = true));
      return card("Schedule", "", el("div", "offer", `With ${number(ended)} tasks ended, the charts are drawn on request.`, draw));
    }
    const timeline = await call(jobPath(view.id, "/timeline"), {signal});
    asked = false;
    if (!timeline.vms.length) return card("Schedule", "", empty("Nothing to draw", "No VM has worked for this job."));
    drawn = version;
    charts.draw(element, timeline);
    return [];
  });
  return [status, element];
}

class Charts {
  places = {gantt: el("div"), fleet: el("div"), spending: el("div")};
  stops = [];

  draw(element, timeline) {
    const {gantt, fleet, spending} = this.places;
    if (this.gantt) this.gantt.update(timeline);
    else {
      const bill = Object.assign(card("Spending", "rent as billed, and egress", spending), {hidden: !timeline.pools.some(pool => pool.paid)});
      element.append(card("Schedule", "tasks on their VMs", gantt), el("div", "pair", card("Fleet", "cores by pool", fleet), bill));
      this.gantt = drawGantt(gantt, timeline);
    }
    this.stopPlots();
    this.stops = [drawFleet(fleet, timeline), drawSpending(spending, timeline)];
  }

  stopPlots() { for (const stop of this.stops) stop(); }

  stop() {
    this.gantt?.stop();
    this.stopPlots();
  }
}
