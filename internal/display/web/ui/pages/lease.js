import {ask} from "../actions.js";
import {call} from "../api.js";
import {button, el, money, number, table} from "../chart.js";
import {isOver, leaseBadge, leaseName, length, promise} from "../leases.js";
import {panel} from "../live.js";
import {clock, secondsBetween, span} from "../time.js";
import {card, figure, figures, note, reasons, sentence} from "../widgets.js";

export default {
  pattern: /^\/leases\/(?<id>[\w-]+)$/, section: "Leases",
  show: view => [panel(view.signal, async signal => draw(view, await call(`/leases/${view.id}`, {signal})))],
};

function draw(view, lease) {
  const {id, owner, nodes, flavor, image, pool, rung, reason, why, spans, vms, spent, budget, kept_until: kept} = lease;
  view.setTitle(leaseName(lease));
  return [
    el("header", "heading", el("div", "", el("h1", "", leaseName(lease), leaseBadge(lease)), el("p", "", `Lease ${id} of ${owner}`)),
      el("div", "actions", ...actions(view, lease))),
    figures(figure("Nodes", number(nodes), `${flavor}, from ${image}`), figure("Terms", length(lease), ...promise(lease)),
      figure("Rung", rung, `in pool ${pool}`), figure("Spent", money(spent), budget === undefined ? "no budget" : `of ${money(budget)}`)),
    card("Why", "", reasons([why, reason].filter(Boolean).map(sentence))),
    el("div", "pair",
      card("Spans", "run and planned", table(["Start", "End", "#Length"], spans.map(({start, end}) => [clock(start), clock(end), span(secondsBetween(start, end))]))),
      card("Nodes", kept && lease.state === "ended" ? el("span", "", "disks kept until ", clock(kept)) : "",
        vms.length ? table(["Name", "Addresses"], vms.map(vm => [vm.name, vm.addresses.join(", ")])) : note("None exists."))),
  ];
}

function actions(view, lease) {
  const extension = button("", "Extend", () => extend(view, lease));
  if (!isOver(lease)) return [extension, button("danger", "Release", () => release(view, lease))];
  return lease.kept_until ? [extension, button("danger", "Delete disks", () => deleteDisks(view, lease))] : [];
}

function deleteDisks(view, lease) {
  ask(view, {
    title: `Delete the disks of ${leaseName(lease)}?`, about: "What is on them is lost for good, and the quota that they hold is given back.",
    confirm: el("button", "danger", "Delete disks"), act: () => call(`/leases/${view.id}/release`, {method: "POST", body: {delete_disks: true}}),
  });
}

function extend(view, lease) {
  const by = Object.assign(el("input"), {name: "by", autocomplete: "off", required: true});
  ask(view, {
    title: `Extend ${leaseName(lease)}`, about: isOver(lease) ? "Its nodes boot again from their kept disks." : "Nothing changes if a promise to another would be broken.",
    fields: [el("label", "field", "By", by, note("A span such as 30m or 2h."))], confirm: el("button", "primary", "Extend"),
    act: () => call(`/leases/${view.id}/extend`, {method: "POST", body: {by: by.value}}),
  });
}

function release(view, lease) {
  ask(view, {
    title: `Release ${leaseName(lease)}?`, about: "Its nodes are shut down, and its time is given back. Their disks are kept for the grace period.",
    confirm: el("button", "danger", "Release"), act: () => call(`/leases/${view.id}/release`, {method: "POST"}),
  });
}
