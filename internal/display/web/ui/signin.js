import {el} from "./chart.js";
import {prose, sentence} from "./widgets.js";

// signInForm asks for a token. Its field has no name, so no submission could ever carry it.
export function signInForm(why, enter) {
  const input = Object.assign(el("input"), {
    type: "password", required: true, autocomplete: "current-password",
    pattern: "\\s*[!-~]+\\s*", title: "A token has no spaces or accents",
  });
  const form = el("form", "card sign-in",
    Object.assign(el("img"), {src: "ui/icon.svg", alt: "", width: 44, height: 44}),
    el("h1", "", "Sign in to Spillway"),
    prose("Run `spillway dashboard` for a link that signs you in, or paste your token."),
    el("label", "field", "Token", input),
    Object.assign(prose(why && sentence(why)), {className: "fault", role: "alert"}),
    el("button", "primary", "Sign in"));
  form.onsubmit = event => {
    event.preventDefault();
    enter(input.value);
  };
  return form;
}
