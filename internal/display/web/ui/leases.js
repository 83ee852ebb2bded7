// How a lease stands, in the words that the list of leases and a lease's own page share.

import {clock, span} from "./time.js";
import {badge} from "./widgets.js";

export const isOver = lease => ["ended", "gone", "failed"].includes(lease.state);

export const leaseName = lease => lease.name || `lease ${lease.id}`;

export const leaseBadge = lease => badge(lease.at_risk && !isOver(lease) ? "at risk" : lease.state);

export const length = lease => span(lease.duration_s) + (lease.preemptible ? ", preemptible" : "");

export function promise({kind, deadline}) {
  return kind === "deadline" ? ["by ", clock(deadline)] : [{at: "from a set time", now: "at once"}[kind] ?? "when there is room"];
}
