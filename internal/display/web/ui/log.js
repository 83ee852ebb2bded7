// What an attempt printed, followed as it grows.

import {call, jobPath} from "./api.js";
import {el, number} from "./chart.js";
import {panel} from "./live.js";
import {keep} from "./patch.js";
import {empty, prose} from "./widgets.js";

const TAIL = 256 << 10; // so many bytes are shown, from the end
const PAST_THE_END = Number.MAX_SAFE_INTEGER;
const TERMINAL_CODES = /\x1b\[[0-?]*[ -/]*[@-~]/g;

// followLog follows one attempt or, if that is not given, whichever is the latest.
export function followLog(view, task, attempt) {
  const screen = keep(Object.assign(el("pre", "log"), {tabIndex: 0, role: "region", ariaLabel: "Output"}));
  let tail = {attempt: -1};
  return panel(view.signal, async signal => {
    const read = (attempt, offset) => call(jobPath(view.id, "/log"), {query: {task, attempt, offset}, signal});
    const end = await read(attempt, PAST_THE_END);
    if (!end.attempt) return empty("Not started", "Its output appears here once it runs.");
    if (!end.size) return empty("No output", end.complete ? "It printed nothing." : "It has printed nothing yet.");
    if (end.attempt !== tail.attempt || end.size - tail.to > TAIL) {
      const from = Math.max(0, end.size - TAIL);
      tail = {attempt: end.attempt, from, to: from, decoder: new TextDecoder(), pieces: []};
      screen.replaceChildren();
    }
    if (end.size > tail.to) extend(screen, tail, (await read(end.attempt, tail.to)).data);
    const cut = tail.from ? ` The first ${number(tail.from)} bytes are left out; \`spillway logs\` prints them all.` : "";
    return [screen, prose(`Attempt ${end.attempt}${end.complete ? " has ended." : " is running, and is followed here."}${cut}`)];
  });
}

// extend scrolls along, unless the reader has scrolled back.
function extend(screen, tail, base64) {
  const bytes = Uint8Array.from(atob(base64), c => c.charCodeAt(0));
  const following = screen.scrollHeight - screen.scrollTop - screen.clientHeight < 20;
  screen.append(tail.decoder.decode(bytes, {stream: true}).replace(TERMINAL_CODES, "").replace(/\r\n?/g, "\n"));
  tail.pieces.push(bytes.length);
  tail.to += bytes.length;
  while (tail.to - tail.from - tail.pieces[0] >= TAIL) {
    tail.from += tail.pieces.shift();
    screen.firstChild.remove();
  }
  if (following) requestAnimationFrame(() => { screen.scrollTop = screen.scrollHeight; });
}
