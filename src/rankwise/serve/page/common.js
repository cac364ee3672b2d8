// What the pages share. Everything from the server goes in as text nodes, never as markup.
import { inPlainWords } from "./wording.js";

export const byId = (id) => document.getElementById(id);

// `spec` is a tag's name, perhaps with classes: "p.muted".
export function element(spec, ...children) {
  const [name, ...classes] = spec.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  made.append(...children.filter((child) => child !== undefined));
  return made;
}

// A table in a box that scrolls sideways. On a phone, each cell is shown under its heading instead.
export function table(headings, rows) {
  const cell = (content, at) => {
    const made = element("td", content);
    made.dataset.heading = headings[at];
    return made;
  };
  const head = element("thead", element("tr", ...headings.map((text) => element("th", text))));
  const body = element("tbody", ...rows.map((cells) => element("tr", ...cells.map(cell))));
  return element("div.scroll", element("table", head, body));
}

export function say(id, text) {
  byId(id).textContent = text;
  byId(id).hidden = !text;
}

const FOCUSABLE = "button, input, summary";

// Returns a function that puts the focus back after `part` is drawn anew: on the control with the
// same key, or else on the one that took its place, or else on the part itself.
export function focusKeeper(part) {
  const active = document.activeElement;
  if (!part.contains(active)) return () => {};
  const place = [...part.querySelectorAll(FOCUSABLE)].indexOf(active);
  return () => {
    const controls = [...part.querySelectorAll(FOCUSABLE)].filter((each) => !each.hidden);
    const same = active.isConnected && !active.hidden ? active : controls.find(({ dataset }) => dataset.key && dataset.key === active.dataset.key);
    part.tabIndex = -1;
    (same ?? controls[place] ?? controls.at(-1) ?? part).focus({ preventScroll: true });
  };
}

export function fill(id, children) {
  const refocus = focusKeeper(byId(id));
  byId(id).replaceChildren(...children);
  refocus();
}

export function button(spec, text, key, work) {
  const made = element(spec, text);
  made.dataset.key = key;
  made.addEventListener("click", work);
  return made;
}

export function send(path, body) {
  const headers = { "Content-Type": "application/json" };
  const token = byId("token").value.trim();
  // A header cannot carry other characters, and no token has them.
  if (token) headers.Authorization = `Bearer ${token.replace(/[^ -~]/g, "?")}`;
  return fetch(path, { method: body === undefined ? "GET" : "POST", headers, body }).catch(() => {
    throw new Error("The server did not answer. Is it still running?");
  });
}

// A 64-bit id does not survive as a JavaScript number, so ids keep their digits as text.
const idsAsText = (key, value, parsed) =>
  typeof value === "number" && ["item", "query"].includes(key) ? (parsed?.source ?? String(value)) : value;

export async function ask(path, fields) {
  const response = await send(path, JSON.stringify(fields));
  byId("sign-in").hidden = response.status !== 401;
  if (response.status === 401) {
    throw new Error(byId("token").value ? "That token was refused. Check it, and try again." : "Enter this server's token.");
  }
  if (!response.headers.get("Content-Type")?.includes("json")) throw new Error(`The server answered with status ${response.status}.`);
  const answer = JSON.parse(await response.text(), idsAsText);
  if (!response.ok) throw Object.assign(new Error(inPlainWords(answer.detail)), { status: response.status });
  return answer;
}

export const lookUp = (path, fields) => ask(`${path}?${new URLSearchParams(fields)}`);

// Runs `work` every two seconds while the page is in view, and never two at a time.
export async function poll(work) {
  for (;;) {
    if (!document.hidden) await work().then(() => say("offline", ""), (error) => say("offline", error.message));
    await new Promise((resolve) => setTimeout(resolve, 2000));
  }
}

// Returns a function that fills one part of the page. The part shows the latest answer or nothing:
// an earlier answer that comes late is dropped, and a failure clears it. `show` gets null to clear.
export function panel({ part, load, show, report = "error" }) {
  let latest = 0;
  return async () => {
    const turn = ++latest;
    byId(part).ariaBusy = true;
    const [answer, problem] = await load().then((loaded) => [loaded, ""], (error) => [null, error.message]);
    if (turn !== latest) return;
    byId(part).ariaBusy = false;
    say(report, problem);
    await show(answer);
  };
}

export function on(id, name, work) {
  byId(id).addEventListener(name, (event) => {
    event.preventDefault();
    work();
  });
}

export function showWarnings(id, warnings = [], own = []) {
  byId(id).replaceChildren(...[...own, ...warnings.map(inPlainWords)].map((text) => element("li", text)));
  byId(id).hidden = !byId(id).hasChildNodes();
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const interval = ({ low, high }) => `${low.toFixed(2)} to ${high.toFixed(2)}`;
