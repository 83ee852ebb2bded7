// Lists that are read a page at a time, with filters that are kept in the address.

import {call} from "./api.js";
import {button, el, number} from "./chart.js";
import {panel} from "./live.js";
import {empty} from "./widgets.js";

const PAGE = 50, TYPING_MS = 250;

// pagedList shows the items at source(), which returns a path and a query. draw takes a page's items,
// and nothing() stands in for them if there are none. The filters are made by choice and search.
export function pagedList(view, {filters, source, draw, nothing}) {
  let cursors = [];
  const turn = to => {
    cursors = to;
    items.refresh();
    if (list.getBoundingClientRect().top < 0) list.scrollIntoView();
  };
  const items = panel(view.signal, async signal => {
    const [path, query] = source();
    const page = await call(path, {query: {...query, cursor: cursors.at(-1), limit: PAGE}, signal});
    const filtered = cursors.length || Object.values(query).some(Boolean);
    const content = page.items.length ? draw(page.items) : filtered ? empty("Nothing matches", "Try another filter.") : nothing();
    return page.next || cursors.length ? [content, pager(cursors, page, turn)] : content;
  });
  const list = el("section", "card", el("div", "filters", ...filters.map(make => make(view, () => turn([])))), items);
  return list;
}

function pager(cursors, {items, next}, turn) {
  // A button that was truly disabled would lose the focus at the last page.
  const step = (text, to) => Object.assign(button("", text, () => to && turn(to)), {ariaDisabled: String(!to)});
  const before = cursors.length * PAGE;
  return el("div", "pager", el("span", "", items.length ? `${number(before + 1)} to ${number(before + items.length)}` : ""),
    step("Previous", cursors.length > 0 && cursors.slice(0, -1)), step("Next", next && [...cursors, next]));
}

// choice is a filter that is one of some values. The first stands for none being given.
export const choice = (key, title, values) => (view, changed) => {
  const options = values.map((text, i) => {
    const value = i ? text : "", checked = value === (view.query[key] ?? "");
    const onchange = () => changed(view.remember(key, value));
    return el("label", "", Object.assign(el("input"), {type: "radio", name: key, value, checked, onchange}), text);
  });
  return Object.assign(el("div", "choice", ...options), {role: "radiogroup", ariaLabel: title});
};

export const search = (key, title) => (view, changed) => {
  const input = Object.assign(el("input"), {type: "search", placeholder: title, ariaLabel: title, value: view.query[key] ?? "", spellcheck: false});
  let timer;
  input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => view.signal.aborted || changed(view.remember(key, input.value.trim())), TYPING_MS);
  };
  return input;
};
