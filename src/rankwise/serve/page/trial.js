// What the person is trying out: a visit and some rules, as the fields of a request.
import { button, byId, fill, on, say } from "./common.js";
import { chosen, described, nameOf } from "./items.js";

// The fields that hold one value, with the input that sets each and the label of its choice.
const LIMITS = {
  max_per_group: ["max-per-group", (value) => `At most ${value} from one group`],
  min_distance: ["min-distance", (value) => `A distance of at least ${value}`],
};

// A choice has a request's `field`, a `value` for it, perhaps an item's `entry`, and a `label` made
// from that item's name. A new one replaces another with its field and `key`.
let choices = [];
let accepted = choices; // the last ones that gave a list
let refresh;

export function whenTrialChanges(work) {
  refresh = work;
}

function fieldsOf(some) {
  const fields = {};
  for (const { field, value } of some) {
    if (field in LIMITS || field === "keep_seen") fields[field] = value;
    else (fields[field] ??= []).push(value);
  }
  return fields;
}

// Returns what `load` makes of the trial's fields. If the server refuses the last change, that
// change is taken back and the list stays.
export async function withTrial(load) {
  const tried = choices;
  try {
    const loaded = await load(fieldsOf(tried));
    if (choices === tried) accepted = tried;
    return loaded;
  } catch (error) {
    if (error.status !== 422 || !tried.length) throw error;
    const earlier = tried === accepted ? [] : accepted; // the former only for another model
    const loaded = await load(fieldsOf(earlier));
    if (choices === tried) {
      say("refusal", `${error.message} ${tried === accepted ? "The visit and rules were cleared." : "The list is as it was."}`);
      draw((accepted = earlier));
      syncInputs();
    }
    return loaded;
  }
}

// Returns a sentence for each pinned item that the list lacks.
export async function whyPinsAreMissing(trial, answer, listWithSeen) {
  const holds = ({ items }, item) => items.some((entry) => entry.item === item);
  const missing = choices.filter(({ field, value }) => field === "pin" && trial.pin?.includes(value) && !holds(answer, value.item));
  const withSeen = missing.length ? await listWithSeen().catch(() => answer) : answer;
  const banned = (trial.exclude_tags ?? []).map((tag) => tag.toLowerCase());
  function why({ item, position }, { tags = [] }) {
    const tag = tags.find((each) => banned.includes(each.toLowerCase()));
    if (trial.exclude?.includes(item)) return "it is also excluded";
    if (tag) return `its tag ${tag} is excluded`;
    if (holds(withSeen, item)) return "this person has seen it. To list it, tick “List seen items too” under “Try a rule”";
    if (position > answer.items.length) return `the list has only ${answer.items.length} places`;
    return "it is out of stock, retired, or unknown to the model";
  }
  return missing.map(({ value, entry }) => `${nameOf(entry)} is pinned but not listed, because ${why(value, entry)}.`);
}

// Takes the chosen items' titles and tags from the model that now serves.
export async function relabelTrial() {
  const named = choices.filter(({ entry }) => entry);
  await Promise.all(named.map(async (choice) => (choice.entry = await described(choice.entry))));
  draw(choices);
}

function draw(next) {
  choices = next;
  function chip(choice) {
    const label = choice.label(choice.entry && nameOf(choice.entry));
    const made = button("button.chip", `${label}\u00a0×`, label, () => {
      change(choices.filter((other) => other !== choice));
      syncInputs();
    });
    return Object.assign(made, { ariaLabel: `Remove: ${label}` });
  }
  fill("visit", choices.filter(({ field }) => field === "history").map(chip));
  fill("rules", choices.filter(({ field }) => field !== "history").map(chip));
  byId("visit-hint").hidden = byId("visit").hasChildNodes();
}

function syncInputs() {
  const fields = fieldsOf(choices);
  for (const [field, [id]] of Object.entries(LIMITS)) byId(id).value = fields[field] ?? "";
  byId("keep-seen").checked = Boolean(fields.keep_seen);
}

function change(next) {
  say("refusal", "");
  draw(next);
  refresh();
}

// A choice with no value only removes the one that it replaces.
function add(choice) {
  const others = choices.filter(({ field, key }) => field !== choice.field || key !== choice.key);
  change(choice.value ? [...others, choice] : others);
}

const areValid = (ids) => ids.every((id) => byId(id).reportValidity());

function onItem(id, inputs, work) {
  on(id, "click", () => {
    if (!areValid(inputs)) return;
    byId("item").close();
    work(chosen.item, { key: `item ${chosen.item}`, entry: chosen });
  });
}

function onTag(id, inputs, work) {
  on(id, "click", () => {
    const tag = (byId("tag").value = byId("tag").value.trim());
    if (!areValid(["tag", ...inputs])) return;
    byId("tag").value = "";
    work(tag, { key: `tag ${tag.toLowerCase()}` });
  });
}

onItem("add-to-visit", [], (item, about) => {
  const event = byId("event").value || undefined;
  add({ ...about, key: Symbol(), field: "history", value: { item, event }, label: (name) => (event ? `${name} (${event})` : name) });
});
onItem("exclude-item", [], (item, about) => add({ ...about, field: "exclude", value: item, label: (name) => `Exclude ${name}` }));
onItem("pin-item", ["place"], (item, about) => {
  const position = byId("place").valueAsNumber;
  const holder = choices.find(({ field, value }) => field === "pin" && value.position === position && value.item !== item);
  if (holder) say("refusal", `${nameOf(holder.entry)} is already pinned at place ${position}. Remove that pin, or choose another place.`);
  else add({ ...about, field: "pin", value: { item, position }, label: (name) => `Pin ${name} at ${position}` });
});
onItem("boost-item", ["amount"], (item, about) => {
  const amount = byId("amount").valueAsNumber;
  add({ ...about, field: "boost", value: { item, amount }, label: (name) => `Boost ${name} by ${amount}` });
});
onTag("exclude-tag", [], (tag, about) => add({ ...about, field: "exclude_tags", value: tag, label: () => `Exclude tag ${tag}` }));
onTag("boost-tag", ["tag-amount"], (tag, about) => {
  const amount = byId("tag-amount").valueAsNumber;
  add({ ...about, field: "boost", value: { tag, amount }, label: () => `Boost tag ${tag} by ${amount}` });
});
for (const [field, [id, label]] of Object.entries(LIMITS)) {
  on(id, "input", () => {
    const value = byId(id).valueAsNumber;
    if (areValid([id])) add({ field, value, label: () => label(value) });
  });
}
on("keep-seen", "change", () => add({ field: "keep_seen", value: byId("keep-seen").checked, label: () => "List seen items too" }));
