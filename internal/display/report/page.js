// What every report needs.

async function unpack(base64) {
  const binary = atob(base64), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const byId = id => document.getElementById(id);
const verdict = (good, text) => el("span", good ? "good" : "bad", text);
const figure = (name, value, note) => el("div", "figure", el("h2", "", name), el("strong", "", value), el("p", "", note));

// openPage returns the report's data, and shows the page that is to be filled with it.
async function openPage() {
  const data = await unpack(byId("data").textContent);
  document.querySelector("main").hidden = false;
  return data;
}

