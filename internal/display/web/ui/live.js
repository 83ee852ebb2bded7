// Keeps what is shown up to date. Events prompt a new look, and so does a timer, since a task that
// succeeds makes no event. Nothing is built from events alone, so missing some does no harm.

import {Failure, request} from "./api.js";
import {el} from "./chart.js";
import {patch} from "./patch.js";
import {problem} from "./widgets.js";

const POLL_MS = 2000, LEAST_MS = 300, RECONNECT_MS = 1000;
const SILENCE_MS = 40_000; // over two of the stream's heartbeats
const REST = 5, LONGEST_REST_MS = 15_000; // a slow call is followed by so many times its length in rest

const news = new EventTarget();

// announce has every panel look again.
export const announce = () => news.dispatchEvent(new Event("news"));

const sleep = ms => new Promise(resolve => setTimeout(resolve, ms));

async function whileHidden() {
  while (document.hidden) await new Promise(resolve => document.addEventListener("visibilitychange", resolve, {once: true}));
}

// watchEvents follows the event stream until signal ends, and tells whether the service is reached.
// A hidden tab lets go of it, since a browser allows only six connections to one server.
export async function watchEvents(signal, onReached) {
  for (; await whileHidden(), !signal.aborted; await sleep(RECONNECT_MS)) {
    const cut = new AbortController(), either = AbortSignal.any([signal, cut.signal]);
    document.addEventListener("visibilitychange", () => cut.abort(), {signal: either});
    let silence = setTimeout(() => cut.abort(), SILENCE_MS);
    try {
      const reader = (await request("/events/stream", {signal: either})).body.getReader();
      onReached(true);
      while (!(await reader.read()).done) {
        clearTimeout(silence);
        silence = setTimeout(() => cut.abort(), SILENCE_MS);
        announce();
      }
    } catch {
      if (!signal.aborted && !document.hidden) onReached(false);
    }
    cut.abort();
  }
}

// panel returns an element that shows what draw returns, again and again until signal ends. If draw
// returns nothing, what is there stays. The element's refresh() draws it anew at once.
export function panel(signal, draw) {
  const element = el("div", "panel", el("p", "loading", "Loading…"));
  let current, shown = false;
  const keepDrawing = async stop => {
    while (await whileHidden(), !stop.aborted) {
      const began = performance.now(), round = new AbortController();
      const prompted = new Promise(resolve => news.addEventListener("news", resolve, {signal: round.signal}));
      try {
        const content = await draw(stop);
        if (content && !stop.aborted) patch(element, [content].flat());
        shown = true;
      } catch (failure) {
        if (!(failure instanceof Failure)) reportError(failure);
        if (!stop.aborted && !(shown && failure.passing)) patch(element, [problem(failure)]);
      }
      const rest = Math.min(LONGEST_REST_MS, Math.max(LEAST_MS, REST * (performance.now() - began)));
      await Promise.all([sleep(rest), Promise.race([prompted, sleep(POLL_MS)])]);
      round.abort();
    }
  };
  element.refresh = () => {
    current?.abort();
    current = new AbortController();
    keepDrawing(AbortSignal.any([signal, current.signal]));
  };
  queueMicrotask(element.refresh); // once the caller has the element
  return element;
}
