import {el, table} from "../chart.js";
import {choice, pagedList, search} from "../list.js";
import {clock} from "../time.js";
import {badge, empty, heading, jobLink, leaseLink, taskLink} from "../widgets.js";

const TONES = {
  "job.accepted": "good", "job.on_track": "good", "vm.started": "busy", "job.at_risk": "warn", warning: "warn",
  "job.refused": "bad", "task.failed": "bad", "vm.lost": "bad",
  "vm.recycled": "busy", "vm.woken": "good", "vm.wake_failed": "bad", "host.overloaded": "bad",
  "lease.started": "good", "lease.ending": "warn", "lease.at_risk": "warn",
};

export default {
  pattern: /^\/decisions$/, section: "Decisions", home: "/decisions",
  show: view => [
    heading("Decisions", "What the autoscaler chose and why, newest first"),
    pagedList(view, {
      filters: [choice("show", "Show", ["decisions", "all events"]), search("job", "Job id")],
      source: () => [view.query.show ? "/events" : "/decisions", {job: view.query.job}],
      draw: events => table(["Time", "What", "About", "Why"], events.map(row)),
      nothing: () => empty("Nothing yet", "Each job that is accepted and each VM that is started or released is explained here."),
    }),
  ],
};

function row({time, kind, job, task, vm, lease, host, text}) {
  const subjects = [job && jobLink(job), job && task && taskLink(job, task), lease && leaseLink(lease), vm, host].filter(Boolean);
  return [
    clock(time), badge(kind.replace(/[._]/g, " ").replace("vm", "VM"), TONES[kind] ?? ""),
    el("span", "subjects", ...subjects.flatMap((subject, i) => i ? [" · ", subject] : [subject])), el("span", "words", text),
  ];
}
