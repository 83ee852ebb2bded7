import {call} from "../api.js";
import {el, number} from "../chart.js";
import {guestFrame, guestTable} from "../guests.js";
import {search} from "../list.js";
import {panel} from "../live.js";
import {note, sentence} from "../widgets.js";

const SHOWN = 100;

export default {
  pattern: /^\/vms\/dry-run$/, section: "VMs",
  show(view) {
    const result = panel(view.signal, async signal => draw(await call("/recycling", {query: {flavor: view.query.flavor}, signal})));
    const flavor = search("flavor", "Room for which flavor?")(view, result.refresh);
    return [
      ...guestFrame(view, "/vms/dry-run"),
      el("section", "card", el("div", "filters", note("What would be recycled now, in order. Nothing is changed."), flavor), result),
    ];
  },
};

function draw({verdict, vms}) {
  return [
    el("strong", "", sentence(verdict)), vms.length > 0 && guestTable(vms.slice(0, SHOWN)),
    vms.length > SHOWN && note(`and ${number(vms.length - SHOWN)} more`),
  ].filter(Boolean);
}
