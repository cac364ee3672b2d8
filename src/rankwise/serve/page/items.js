// Items wherever they are listed: finding them by title, and the dialog that one opens.
import { button, byId, element, fill, focusKeeper, lookUp, on, panel, say } from "./common.js";
import { pagedList } from "./paging.js";
import { inPlainWords } from "./wording.js";

export let chosen;
export const nameOf = ({ item, title }) => title ?? item;

let refocusOpener = () => {};

export function itemEntry(entry, detail) {
  const name = button("button", nameOf(entry), entry.item, () => choose(entry));
  const tags = element("small", (entry.tags ?? []).join(", "));
  return element("li", name, " ", tags, detail ? element("small.detail", detail) : undefined);
}

// Returns the item as the model now describes it, or its bare id if the model has it no more.
export async function described({ item }) {
  const [found] = await lookUp("items", { search: item, limit: 1 });
  return found?.item === item ? found : { item };
}

function choose(entry) {
  if (!byId("item").open) refocusOpener = focusKeeper(document.activeElement.closest("[id]") ?? byId("users"));
  chosen = entry;
  say("item-title", nameOf(entry));
  say("item-tags", [`Item ${entry.item}`, ...(entry.tags ?? [])].join(" · "));
  byId("similar").replaceChildren();
  byId("item").showModal();
  byId("item-title").focus();
  showSimilar();
}

const showSimilar = panel({
  part: "similar",
  report: "similar-note",
  load: () => lookUp("similar", { item: chosen.item, n: 8, log: false }),
  show(answer) {
    if (!answer) return;
    fill("similar", answer.items.map((entry) => itemEntry(entry)));
    say("similar-note", answer.warnings.map(inPlainWords).join(" "));
  },
});

const showFound = pagedList({
  part: "found",
  empty: "No item matches.",
  entry: (entry) => itemEntry(entry),
  async load(search, offset, limit) {
    const items = await lookUp("items", { search, offset, limit: limit + 1 });
    return { items: items.slice(0, limit), hasMore: items.length > limit };
  },
});

export async function refreshItems() {
  await showFound(byId("search").value.trim());
  if (byId("item").open) choose(await described(chosen));
}

on("search", "input", refreshItems);
on("item", "close", () => refocusOpener());
