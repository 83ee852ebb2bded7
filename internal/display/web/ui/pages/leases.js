import {calendar} from "../calendar.js";
import {el, money, number, table} from "../chart.js";
import {leaseBadge, leaseName, length, promise} from "../leases.js";
import {choice, pagedList, search} from "../list.js";
import {clock} from "../time.js";
import {empty, heading, isAdmin, leaseLink, stack} from "../widgets.js";

const STATES = ["all", "waiting", "running", "suspended", "ended", "gone", "failed"];

export default {
  pattern: /^\/leases$/, section: "Leases", home: "/leases", offered: summary => summary.private_cloud,
  show: view => [
    heading("Leases", "Leases share one calendar of the private cloud with wakeups and workers."),
    calendar(view),
    pagedList(view, {
      filters: [choice("state", "State", STATES), ...isAdmin(view) ? [search("owner", "Owner")] : []],
      source: () => ["/leases", {state: view.query.state, owner: view.query.owner}],
      draw: leases => table(["Lease", "State", "Nodes", "Terms", "Runs", "Rung", "#Spent"], leases.map(row)),
      nothing: () => empty("No leases yet", "Ask for one with `spillway lease create`, and it appears here."),
    }),
  ],
};

function row(lease) {
  const {id, owner, nodes, flavor, pool, spans, rung, reason, spent} = lease;
  return [
    stack(leaseLink(id, leaseName(lease)), `${id} · ${owner}`), leaseBadge(lease),
    stack(`${number(nodes)} × ${flavor}`, pool), stack(length(lease), ...promise(lease)),
    spans.length ? stack(clock(spans[0].start), "to ", clock(spans.at(-1).end)) : el("span", "muted", "no time set"),
    stack(rung, reason), spent ? money(spent) : el("span", "muted", "nothing"),
  ];
}
