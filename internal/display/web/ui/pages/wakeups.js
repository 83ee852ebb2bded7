import {ask} from "../actions.js";
import {call} from "../api.js";
import {button, counted, el, table} from "../chart.js";
import {guestFrame} from "../guests.js";
import {pagedList} from "../list.js";
import {clock, relative, span} from "../time.js";
import {badge, empty, stack} from "../widgets.js";

const NAMED = 5;

export default {
  pattern: /^\/vms\/wakeups$/, section: "VMs",
  show: view => [
    ...guestFrame(view, "/vms/wakeups"),
    pagedList(view, {
      filters: [], source: () => ["/wakeups", {}],
      draw: wakeups => table(["Wakes", "When", "Stay", "Next", "Room", "#Actions"], wakeups.map(w => row(view, w))),
      nothing: () => empty("No wakeups", "Have a VM running at regular times with `spillway wakeup add`."),
    }),
  ],
};

function row(view, {id, owner, cron, zone, tag, names, ahead_s: ahead, stay_s: stay, next, reserved, why = ""}) {
  const some = names.slice(0, NAMED).join(", ") + (names.length > NAMED ? ` and ${names.length - NAMED} more` : "");
  const remove = () => ask(view, {
    title: `Remove wakeup ${id}?`, about: "Its room is given up. Its VMs may then be recycled when they are idle.",
    confirm: el("button", "danger", "Remove"), act: () => call(`/wakeups/${encodeURIComponent(id)}`, {method: "DELETE"}),
  });
  return [
    stack(tag ? `${counted(names.length, "VM")} tagged ${tag}` : some, `${id} · ${owner}`), stack(el("code", "", cron), zone),
    stack(span(stay), `woken ${span(ahead)} ahead`), next ? stack(relative(next), clock(next)) : "",
    stack(badge(reserved ? "reserved" : "not reserved"), why), el("div", "actions", button("", "Remove", remove)),
  ];
}
