import {counted, el, number, svg} from "../chart.js";
import {choice, pagedList} from "../list.js";
import {secondsBetween, span} from "../time.js";
import {badge, bar, empty, gauge, gibibytes, heading, isAdmin, key, note, plot} from "../widgets.js";

const LOADS = ["booked", "forecast", "used"]; // the largest first, so that none is hidden

export default {
  pattern: /^\/hosts$/, section: "Hosts", home: "/hosts", offered: summary => summary.private_cloud && isAdmin(summary),
  show: view => [
    heading("Hosts", "More cores may be booked than a host has, up to Nova's ceiling, while the forecast peak fits in those that it has."),
    pagedList(view, {
      filters: [
        choice("show", "Show", ["all", "overloaded"]),
        () => key(...LOADS.map(load => [load, load]), ["physical", "physical cores"], ["ceiling", "Nova's ceiling"]),
      ],
      source: () => ["/hosts", {overloaded: view.query.show === "overloaded"}],
      draw: hosts => el("div", "hosts", ...hosts.map(host)),
      nothing: () => empty("No hosts yet", "They appear once the cloud has been surveyed."),
    }),
  ],
};

const cores = n => number(Math.round(10 * n) / 10);

function host(h) {
  const {physical, ceiling, booked, used, forecast} = h;
  const fact = (term, {cpus}, tone = "") => el("div", "", el("dt", "", term), el("dd", `value ${tone}`, cores(cpus)));
  const over = ({cpus}, tone) => cpus > physical.cpus ? tone : "";
  return el("section", "host",
    el("h2", "", h.name || "The project's quota", note(counted(h.vms, "VM")), h.overloaded ? badge("overloaded") : h.closed ? badge("closed") : ""),
    el("dl", "facts", fact("Cores used", used, over(used, "bad")), fact("Forecast", forecast, over(forecast, "warn")),
      fact("Physical", physical), fact("Booked", booked), fact("Ceiling", ceiling)),
    ...history(h),
    gauge(bar(Math.max(physical.memory, booked.memory), ["busy", used.memory], ["busy faint", booked.memory - used.memory]),
      `Memory: ${used.memory ? `${gibibytes(used.memory)} used and ` : ""}${gibibytes(booked.memory)} booked, of ${gibibytes(physical.memory)} GiB`));
}

function history({history: samples = [], physical, ceiling}) {
  if (samples.length < 2) return [note("No history yet")];
  const first = samples[0].time, length = secondsBetween(first, samples.at(-1).time) || 1;
  // A ceiling far above everything else would flatten the load.
  const highest = Math.max(1, physical.cpus, ...samples.flatMap(s => LOADS.map(load => s[load])));
  const top = 1.04 * Math.max(highest, ceiling.cpus <= 2 * highest ? ceiling.cpus : 0);
  const area = load => svg("path", {
    class: `area ${load}`, d: `M0,0${samples.map(s => `L${(secondsBetween(first, s.time) / length).toFixed(4)},${(s[load] / top).toFixed(3)}`).join("")}V0Z`,
  });
  const level = (name, {cpus}) => svg("path", {class: `level ${name}`, d: `M0,${cpus / top}H1`});
  return [el("div", "", plot(`Cores in the last ${span(length)}`, ...LOADS.map(area), level("ceiling", ceiling), level("physical", physical)),
    el("div", "ends", note(`${span(secondsBetween(first))} ago`), note("now")))];
}
