import {guestFrame, guestTable} from "../guests.js";
import {choice, pagedList, search} from "../list.js";
import {empty, isAdmin} from "../widgets.js";

const FILTERS = {
  all: {}, "explicit queue": {queue: "explicit"}, "implicit queue": {queue: "implicit"},
  active: {state: "active"}, asleep: {state: "asleep"}, "in trouble": {troubled: true},
};

export default {
  pattern: /^\/vms$/, section: "VMs", home: "/vms", offered: summary => summary.private_cloud,
  show: view => [
    ...guestFrame(view, "/vms"),
    pagedList(view, {
      filters: [choice("show", "Show", Object.keys(FILTERS)), search("name", "Name"), ...isAdmin(view) ? [search("owner", "Owner")] : []],
      source: () => ["/guests", {...FILTERS[view.query.show], name: view.query.name, owner: view.query.owner}],
      draw: guests => guestTable(guests, view),
      nothing: () => empty("No VMs", "Make one with `spillway vm create`. The operator chooses which others are in scope."),
    }),
  ],
};
