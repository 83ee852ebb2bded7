import {call} from "../api.js";
import {counted, el, money, number, table, typeName} from "../chart.js";
import {panel} from "../live.js";
import {secondsBetween, span} from "../time.js";
import {badge, bar, card, empty, gauge, heading, isAdmin, note, outOf, stack} from "../widgets.js";

export default {
  pattern: /^\/fleet$/, section: "Fleet", home: "/fleet",
  show: view => [
    heading("Fleet", "Private pools fill first. Paid ones are rented as deadlines need."),
    panel(view.signal, async signal => el("div", "pools", ...(await call("/pools", {signal})).items.map(pool))),
    card("VMs", isAdmin(view) ? "" : "yours", panel(view.signal, async signal => vms((await call("/vms", {signal})).items))),
  ],
};

function pool({name, provider, paid, max_vms: most, up, booting, cpus, running, price}) {
  const fact = (term, value) => el("div", "", el("dt", "", term), el("dd", "value", value));
  return el("section", "card", el("h2", "", name, note(provider), badge(paid ? "paid" : "private")),
    el("dl", "facts", fact("VMs up", most ? outOf(up, most) : number(up)), fact("Booting", number(booting)), fact("Price an hour", paid ? money(price) : "free")),
    load(running, cpus));
}

const load = (tasks, cores) => gauge(bar(cores, ["busy", tasks]), `${counted(tasks, "task")} on ${counted(cores, "core")}`);

function vms(all) {
  if (!all.length) return empty("No VMs", "They start when there is work, and are released when it is done.");
  return table(["VM", "State", "Owner", "Load", "Why it was started", "#Age", "#Cost"], all.map(vm => [
    stack(vm.id, `${vm.pool} · ${typeName(vm)}`), badge(vm.booting ? "booting" : "up"), vm.owner, load(vm.running, vm.cpus),
    el("span", "words", vm.why), span(secondsBetween(vm.requested)),
    vm.price ? stack(money(vm.cost), `${money(vm.price)} an hour`) : el("span", "muted", "free"),
  ]));
}
