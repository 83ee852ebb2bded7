// Cancel, retry and amend, each behind a dialog.

import {call, jobPath} from "./api.js";
import {button, el, money} from "./chart.js";
import {announce} from "./live.js";
import {isLive, nameOf} from "./standing.js";
import {clock} from "./time.js";
import {note, sentence} from "./widgets.js";

export function actions(view, job) {
  if (isLive(job)) return [button("", "Change terms", () => amend(view, job)), button("danger", "Cancel job", () => cancel(view, job))];
  return job.state === "done" ? [] : [button("primary", "Retry", () => retry(view, job))];
}

function cancel(view, job) {
  ask(view, {
    title: `Cancel ${nameOf(job)}?`, about: "Its running tasks are stopped. What is done is kept, and a retry runs the rest.",
    confirm: el("button", "danger", "Cancel job"), act: () => call(jobPath(job.id, "/cancel"), {method: "POST"}),
  });
}

function amend(view, job) {
  const {fields, changes} = termFields(job);
  ask(view, {
    title: `Change the terms of ${nameOf(job)}`, about: "The job is planned again. What you leave empty stays as it is.", fields,
    confirm: el("button", "primary", "Change terms"), act: () => call(jobPath(job.id), {method: "PATCH", body: changes()}),
  });
}

function retry(view, job) {
  const {fields, changes} = termFields(job);
  ask(view, {
    title: `Retry ${nameOf(job)}`, about: "Only tasks that are not done are run. What you leave empty stays as it is.", fields,
    confirm: el("button", "primary", "Retry"),
    act: async () => {
      const {state, why} = await call(jobPath(job.id, "/retry"), {method: "POST", body: changes()});
      if (state === "refused") throw new Error(why);
    },
  });
}

// A budget is typed as text, since a number field may read 1,50 as 150.
function termFields(job) {
  const deadline = Object.assign(el("input"), {name: "deadline", autocomplete: "off"});
  const budget = Object.assign(el("input"), {
    name: "budget", autocomplete: "off", inputMode: "decimal", pattern: "\\s*(\\d+\\.?\\d*|\\.\\d+)\\s*", title: "An amount such as 12.50",
  });
  return {
    fields: [
      el("label", "field", "Deadline", deadline, note(...job.deadline ? ["It is set to ", clock(job.deadline)] : ["It has none"],
        ". Write a span from now such as 2h, a time such as 2030-01-31 17:00 UTC, or none.")),
      el("label", "field", "Budget", budget,
        note(job.budget === undefined ? "It has none" : `It is set to ${money(job.budget)}`, ". A budget includes what has been spent.")),
    ],
    changes: () => ({deadline: deadline.value.trim() || undefined, budget: budget.value ? Number(budget.value) : undefined}),
  };
}

// ask opens a dialog, whose confirm button calls act.
export function ask(view, {title, about, fields = [], confirm, act}) {
  const fault = Object.assign(el("p", "fault"), {role: "alert"});
  const form = el("form", "", el("h2", "", title), el("p", "", about), ...fields, fault,
    el("div", "actions", button("", "Back", () => dialog.close()), confirm));
  const dialog = Object.assign(el("dialog", "card", form), {ariaLabel: title, onclose: () => dialog.remove()});
  form.onsubmit = async event => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await act();
      dialog.close();
    } catch (failure) {
      fault.textContent = sentence(failure.message);
    }
    confirm.disabled = false;
    announce();
  };
  view.signal.addEventListener("abort", () => dialog.close());
  document.body.append(dialog);
  dialog.showModal();
}
