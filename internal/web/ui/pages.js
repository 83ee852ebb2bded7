// Every page, in the order of the top bar. A page is one file, whose default export has:
//
//   pattern   matches the path after the #; its named groups become fields of the view
//   section   its place in the top bar
//   home      the path that the top bar leads to, if the page is the first of its section
//   show      takes a view and returns the page's elements
//
// A view has the user, the address's query, a signal that ends when the page is left,
// setTitle(title), and remember(key, value), which changes the query.

import decisions from "./pages/decisions.js";
import fleet from "./pages/fleet.js";
import job from "./pages/job.js";
import jobs from "./pages/jobs.js";
import task from "./pages/task.js";
import tasks from "./pages/tasks.js";

export const pages = [jobs, job, tasks, task, fleet, decisions];
