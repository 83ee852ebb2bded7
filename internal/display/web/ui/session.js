// The session's token, which the service forgets when it stops. It lives as long as its tab, and
// a new tab asks the open ones for it.

const KEY = "token", ANSWER_MS = 200;
const tabs = new BroadcastChannel("session");

export const token = () => sessionStorage.getItem(KEY);

export const keepToken = text => sessionStorage.setItem(KEY, text);

// dropToken ends the session in this tab, and says why to the page.
export function dropToken(why = "") {
  sessionStorage.removeItem(KEY);
  dispatchEvent(new CustomEvent("signedout", {detail: why}));
}

export function signOut() {
  tabs.postMessage({ended: token()});
  dropToken();
}

tabs.addEventListener("message", ({data}) => {
  if (token() && data.wanted) tabs.postMessage({token: token()});
  if (token() && data.ended === token()) dropToken();
});

export function borrowToken() {
  const signal = AbortSignal.timeout(ANSWER_MS);
  tabs.postMessage({wanted: true});
  return new Promise(resolve => {
    signal.onabort = resolve;
    tabs.addEventListener("message", ({data}) => data.token && resolve(keepToken(data.token)), {signal});
  });
}

// takeTicket returns the ticket of a link from `spillway dashboard`, and takes it out of the address.
export function takeTicket() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (ticket) history.replaceState(null, "", "#/");
  return ticket;
}
