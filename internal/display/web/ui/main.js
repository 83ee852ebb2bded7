// Signs in, and shows the page that the address names.

import {call, exchange, redeem, withQuery} from "./api.js";
import {el} from "./chart.js";
import {watchEvents} from "./live.js";
import {pages} from "./pages.js";
import {borrowToken, signOut, takeTicket, token} from "./session.js";
import {signInForm} from "./signin.js";
import {setClock} from "./time.js";
import {badge, empty, tab} from "./widgets.js";

const find = selector => document.querySelector(selector);
const main = find("main");
let user = null, sections, session, visit;

function showOutage(reached) {
  document.body.classList.toggle("stale", !reached);
  const text = reached ? "" : "The service does not answer. When it is back, you will be asked to sign in again.";
  if (find("#outage").textContent !== text) find("#outage").textContent = text;
}

function leave(why) {
  user = null;
  session?.abort();
  showOutage(true);
  find("#bar").hidden = true;
  document.title = "Sign in · Spillway";
  main.replaceChildren(signInForm(why, enter));
  find("main input").focus();
}

async function enter(pasted) {
  const ticket = takeTicket();
  try {
    if (ticket) await redeem(ticket);
    else if (pasted) await exchange(pasted);
    else if (!token()) await borrowToken(enter);
    if (!token()) return leave("");
    const summary = await call("/summary");
    setClock(summary.now);
    ({user} = summary);
    sections = pages.filter(page => page.home && (page.offered?.(summary) ?? true));
  } catch (failure) {
    return ticket && token() ? enter() : leave(failure.message);
  }
  session?.abort();
  session = new AbortController();
  find("#bar").hidden = false;
  find("#user").replaceChildren(user.name, ...user.role === user.name ? [] : [badge(user.role)]);
  watchEvents(session.signal, showOutage);
  route();
}

function route() {
  visit?.abort();
  visit = new AbortController();
  const [path, search] = (location.hash.slice(1) || "/").split(/\?(.*)/);
  const page = pages.find(({pattern}) => pattern.test(path)), query = Object.fromEntries(new URLSearchParams(search));
  const view = {
    user, query, ...page?.pattern.exec(path).groups, signal: AbortSignal.any([session.signal, visit.signal]),
    setTitle: title => { document.title = `${title} · Spillway`; },
    remember: (key, value) => history.replaceState(null, "", `#${withQuery(path, Object.assign(query, {[key]: value}))}`),
  };
  view.setTitle(page?.section ?? "Not found");
  find("#bar nav").replaceChildren(...sections.map(p => tab(p.home, p.section, p.section === page?.section)));
  main.replaceChildren(...page?.show(view) ?? [el("div", "card", empty("Not found", "There is no such page."))]);
  main.focus({preventScroll: true});
  scrollTo(0, 0);
}

addEventListener("hashchange", () => location.hash.startsWith("#ticket=") ? enter() : user && route());
addEventListener("signedout", event => leave(event.detail));
find("#sign-out").onclick = signOut;
enter();
