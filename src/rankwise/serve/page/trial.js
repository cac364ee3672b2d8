// What the person is trying out: a visit and some rules, as the fields of a request.
import { byId, element, on } from "./common.js";
import { chosen, nameOf, showFound } from "./items.js";

// Each is one value in one of the request's lists. A new one replaces another with its key.
let choices = [];

export function trialFields() {
  const fields = {};
  for (const { field, value } of choices) (fields[field] ??= []).push(value);
  if (byId("max-per-group").value) fields.max_per_group = byId("max-per-group").valueAsNumber;
  if (byId("min-distance").valueAsNumber) fields.min_distance = byId("min-distance").valueAsNumber;
  return fields;
}

export function whenTrialChanges(refresh) {
  function update(next) {
    choices = next;
    const chip = (choice) => {
      const button = Object.assign(element("button.chip", `${choice.label}\u00a0×`), { ariaLabel: `Remove: ${choice.label}` });
      button.addEventListener("click", () => update(choices.filter((other) => other !== choice)));
      return button;
    };
    byId("visit").replaceChildren(...choices.filter(({ field }) => field === "history").map(chip));
    byId("rules").replaceChildren(...choices.filter(({ field }) => field !== "history").map(chip));
    byId("visit-hint").hidden = byId("visit").hasChildNodes();
    refresh();
  }

  function add(field, key, value, label) {
    update([...choices.filter((other) => other.field !== field || other.key !== key), { field, key, value, label }]);
  }

  function onItem(id, work) {
    on(id, "click", () => {
      byId("item").close();
      byId("search").value = "";
      showFound();
      work(chosen.item, nameOf(chosen));
    });
  }

  function onTag(id, work) {
    on(id, "click", () => {
      const tag = byId("tag").value.trim();
      byId("tag").value = "";
      if (tag) work(tag);
      else byId("tag").focus();
    });
  }

  onItem("add-to-visit", (item, name) => {
    const event = byId("event").value || undefined;
    add("history", Symbol(), { item, event }, event ? `${name} (${event})` : name);
  });
  onItem("exclude-item", (item, name) => add("exclude", item, item, `Exclude ${name}`));
  onItem("pin-item", (item, name) => {
    const position = byId("place").valueAsNumber;
    add("pin", item, { item, position }, `Pin ${name} at ${position}`);
  });
  onItem("boost-item", (item, name) => {
    const amount = byId("amount").valueAsNumber;
    add("boost", `item ${item}`, { item, amount }, `Boost ${name} by ${amount}`);
  });
  onTag("exclude-tag", (tag) => add("exclude_tags", tag, tag, `Exclude tag ${tag}`));
  onTag("boost-tag", (tag) => {
    const amount = byId("tag-amount").valueAsNumber;
    add("boost", `tag ${tag}`, { tag, amount }, `Boost tag ${tag} by ${amount}`);
  });
  on("max-per-group", "input", refresh);
  on("min-distance", "input", refresh);
}
