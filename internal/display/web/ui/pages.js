// Every page, in the order of the top bar. A page is one file, whose default export has:
//
//   pattern   matches the path after the #; its named groups become fields of the view
//   section   its place in the top bar
//   home      the path that the top bar leads to, if the page is the first of its section
//   offered   takes the service's summary, and says whether the top bar has that path; if absent, it has
//   show      takes a view and returns the page's elements
//
// A view has the user, the address's query, a signal that ends when the page is left,
// setTitle(title), and remember(key, value), which changes the query.

import decisions from "./pages/decisions.js";
import dryRun from "./pages/dryrun.js";
import fleet from "./pages/fleet.js";
import hosts from "./pages/hosts.js";
import job from "./pages/job.js";
import jobs from "./pages/jobs.js";
import lease from "./pages/lease.js";
import leases from "./pages/leases.js";
import task from "./pages/task.js";
import tasks from "./pages/tasks.js";
import vms from "./pages/vms.js";
import wakeups from "./pages/wakeups.js";

export const pages = [jobs, job, tasks, task, fleet, vms, wakeups, dryRun, leases, lease, hosts, decisions];
