// patch gives an element new children by changing only what differs, so that focus, selected text
// and scrolling outlast an update.
export function patch(parent, children) {
  children.forEach((fresh, i) => {
    const old = parent.childNodes[i];
    if (old === fresh) return;
    if (!old) parent.append(fresh);
    else if (old.nodeName !== fresh.nodeName || isKept(old) || isKept(fresh)) old.replaceWith(fresh);
    else if (old.nodeType !== Node.TEXT_NODE) patchElement(old, fresh);
    else if (old.data !== fresh.data) old.data = fresh.data;
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

const kept = new WeakSet();
const isKept = node => kept.has(node);

// keep marks an element that has a life of its own, such as a chart. It goes in or out whole.
export function keep(element) {
  kept.add(element);
  return element;
}

function patchElement(old, fresh) {
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const {name, value} of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  old.onclick = fresh.onclick;
  patch(old, [...fresh.childNodes]);
}
