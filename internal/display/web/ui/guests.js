// What the pages of people's VMs share: their frame, and the table of VMs.

import {ask} from "./actions.js";
import {call} from "./api.js";
import {button, counted, el, number, table} from "./chart.js";
import {panel} from "./live.js";
import {secondsBetween, span} from "./time.js";
import {badge, bar, figure, figures, gauge, gibibytes, heading, isAdmin, note, sentence, stack, tab} from "./widgets.js";

export function guestFrame(view, current) {
  const tabs = [["/vms", "VMs"], ["/vms/wakeups", "Wakeups"], ...isAdmin(view) ? [["/vms/dry-run", "Dry run"]] : []];
  return [
    heading("VMs", `${isAdmin(view) ? "People's" : "Your"} VMs in the private cloud. Idle ones are put to sleep when their room is needed.`),
    panel(view.signal, async signal => overview(await call("/census", {signal}))),
    Object.assign(el("nav", "tabs", ...tabs.map(([to, text]) => tab(to, text, to === current))), {ariaLabel: "VMs"}),
  ];
}

function overview({all, states, queues, pinned, troubled}) {
  const tally = (name, {vms = 0, cpus = 0} = {}, what, ...more) => figure(name, number(vms), `${counted(cpus, "core")} ${what}`, ...more);
  return figures(
    figure("In scope", number(all.vms), `${number(pinned)} pinned`, troubled ? el("span", "bad", ` · ${number(troubled)} in trouble`) : ""),
    tally("Explicit queue", queues.explicit, "paused or stopped"), tally("Implicit queue", queues.implicit, "idle"), tally("Asleep", states.asleep, "freed"));
}

// guestTable has buttons if it is given a view.
export function guestTable(guests, view) {
  return table(["VM", "State", "Use", "Queue", "Why", ...view ? ["#Actions"] : []], guests.map(g => [
    Object.assign(stack(g.name, [g.owner, g.host, g.addresses?.at(-1)].filter(Boolean).join(" · ")), {title: g.id}),
    stack(badge(g.state), g.since ? `for ${span(secondsBetween(g.since))}` : ""), use(g), queue(g), why(g),
    ...view ? [el("div", "actions", ...orders(view, g))] : [],
  ]));
}

function use({used, cpus, memory}) {
  const size = `${counted(cpus, "core")} · ${gibibytes(memory)} GiB`;
  return used === undefined ? note(size) : gauge(bar(cpus, ["busy", used]), `${used.toFixed(2)} of ${size}`);
}

function queue({pinned, queue: name, place}) {
  return pinned ? badge("pinned") : name ? stack(name, `place ${number(place)}`) : el("span", "muted", "none");
}

function why({why: reason, trouble, suggested = []}) {
  const suggestion = ({cron, zone, stay_s: stay}) => el("div", "muted", "Suggested wakeup: ", el("code", "", cron), ` ${zone}, for ${span(stay)}`);
  return el("div", "words", sentence(reason), trouble ? el("div", "bad", sentence(trouble)) : "", ...suggested.map(suggestion));
}

function orders(view, {id, name, state, pinned}) {
  const path = `/guests/${encodeURIComponent(id)}`;
  const order = (verb, about, tone = "primary", act = () => call(`${path}/${verb.toLowerCase()}`, {method: "POST"})) =>
    button("", verb, () => ask(view, {title: `${verb} ${name}?`, about, confirm: el("button", tone, verb), act}));
  const recyclable = !pinned && ["active", "paused", "suspended", "stopped"].includes(state);
  return [
    state === "asleep" && order("Wake", "Idle VMs may be recycled to make its room."),
    state === "asleep" && order("Delete", "Its disk is deleted too. This cannot be undone.", "danger", () => call(path, {method: "DELETE"})),
    recyclable && order("Recycle", "It is shut down, even if it is in use. It keeps its disks and addresses, but not its memory.", "danger"),
    pinned ? order("Unpin", "It may then be recycled when it is idle.") : order("Pin", "It will not be recycled, however idle it is."),
  ].filter(Boolean);
}
