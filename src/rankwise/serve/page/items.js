// Items wherever they are listed: finding them by title, and the dialog that one opens.
import { byId, element, lookUp, on, panel, say } from "./common.js";

export let chosen;
export const nameOf = ({ item, title }) => title ?? item;

export function itemEntry(entry, detail) {
  const button = element("button", nameOf(entry));
  button.addEventListener("click", () => choose(entry));
  const tags = element("small", (entry.tags ?? []).join(", "));
  return element("li", button, " ", tags, detail ? element("small.detail", detail) : undefined);
}

function choose(entry) {
  chosen = entry;
  say("item-title", nameOf(entry));
  say("item-tags", [`Item ${entry.item}`, ...(entry.tags ?? [])].join(" · "));
  byId("similar").replaceChildren();
  byId("item").showModal();
  showSimilar();
}

const showSimilar = panel({
  part: "similar",
  report: "similar-note",
  load: () => lookUp("similar", { item: chosen.item, n: 8, log: false }),
  show(answer) {
    if (!answer) return;
    byId("similar").replaceChildren(...answer.items.map((entry) => itemEntry(entry)));
    say("similar-note", answer.warnings.join(" "));
  },
});

export const showFound = panel({
  part: "found",
  async load() {
    const search = byId("search").value.trim();
    return search ? lookUp("items", { search }) : null;
  },
  show(found) {
    const entries = (found ?? []).map((entry) => itemEntry(entry));
    byId("found").replaceChildren(...(entries.length ? entries : [element("li.muted", "No item matches.")]));
    byId("found").hidden = !found;
  },
});

on("search", "input", showFound);
