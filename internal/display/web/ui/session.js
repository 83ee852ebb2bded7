// The session's token, which the service forgets when it stops. It lives as long as its tab, and
// a new tab asks the open ones for it.

const KEY = "token", ANSWER_MS = 200;
const tabs = new BroadcastChannel("session");
let onLent = null; // while this tab waits for another's token

export const token = () => sessionStorage.getItem(KEY);

export function keepToken(text) {
  onLent = null;
  sessionStorage.setItem(KEY, text);
}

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
  if (onLent && data.token) {
    const proceed = onLent;
    keepToken(data.token);
    proceed();
  }
});

// borrowToken waits a moment for another tab's token. A busy tab may answer after that, and then onLate is called.
export function borrowToken(onLate) {
  tabs.postMessage({wanted: true});
  return new Promise(resolve => {
    onLent = resolve;
    setTimeout(() => {
      onLent &&= onLate;
      resolve();
    }, ANSWER_MS);
  });
}

// takeTicket returns the ticket of a link from `spillway dashboard`, and takes it out of the address.
export function takeTicket() {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (ticket) history.replaceState(null, "", "#/");
  return ticket;
}
