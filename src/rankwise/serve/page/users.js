// For a recommender: one user's or visitor's list, beside their history and the list's figures.
import { showArms } from "./arms.js";
import { ask, button, byId, counted, element, fill, interval, lookUp, on, panel, say, showWarnings } from "./common.js";
import { itemEntry, refreshItems } from "./items.js";
import { pagedList } from "./paging.js";
import { relabelTrial, whenTrialChanges, whyPinsAreMissing, withTrial } from "./trial.js";

const FIRST_TAGS = 12;

let diversity;
let movedTo; // undefined until the slider moves, so that the first list is the model's own
let showsAllTags = false;

const option = (value) => Object.assign(element("option", value), { value });
const card = (label, value, remark) =>
  element("div", element("small", label), element("strong", value), element("small", remark));

async function load(trial) {
  const user = byId("user").value || undefined;
  if (!user && !trial.history) return null;
  const who = { user, history: trial.history, log: false };
  const list = (fields) => ask("recommend", { ...who, forecast: false, ...fields });
  const ruled = (fields) => list({ ...trial, ...fields });
  const [answer, plain] = await Promise.all([
    ruled({ strength: movedTo, explain: true, forecast: true }),
    list({ strength: diversity ? 0 : undefined }),
  ]);
  const missing = await whyPinsAreMissing(trial, answer, () => ruled({ keep_seen: true }));
  return { user, visiting: Boolean(trial.history), answer, plain, missing, ruled };
}

function show(loaded) {
  const { user, visiting, answer, plain, missing, ruled } = loaded ?? {};
  const items = answer?.items ?? [];
  const unknown = answer?.unknown_user;
  say("user-note", unknown ? `No user “${user}” is known. ${visiting ? "The list follows this visit alone." : "This is the list for any newcomer."}` : "");
  say("list-title", titleOf(loaded) + (answer?.arm ? ` (${answer.arm})` : ""));
  const isSaid = (text) => text.startsWith("--pin") || (unknown && text.includes("like no item"));
  showWarnings("warnings", answer?.warnings.filter((text) => !isSaid(text)), missing);

  const usual = new Set(plain?.items.map(({ item }) => item));
  fill("list", items.map((entry) => {
    const made = itemEntry(entry, entry.because);
    made.classList.toggle("new", !usual.has(entry.item));
    return made;
  }));
  byId("legend").hidden = !byId("list").querySelector(".new");
  byId("figures").hidden = !answer;
  if (answer) showFigures(answer, plain);
  showArms(ruled, (entry) => itemEntry(entry));
}

function titleOf(loaded) {
  if (!loaded) return byId("error").hidden ? "Enter a user, or build a visit, to see a list" : "No list";
  if (loaded.user && !loaded.answer.unknown_user) return `List for user ${loaded.user}`;
  return loaded.visiting ? "List for this visit" : "List for any newcomer";
}

function detailOf({ weight, time, event }) {
  const worth = weight === 0 ? "seen, not liked" : weight !== 1 && `weight ${Number(weight.toPrecision(3))}`;
  return [time, event, worth].filter(Boolean).join(" · ");
}

function showFigures(answer, plain) {
  const cards = answer.forecasts.map((each) =>
    card(`Forecast of ${each.measure}`, each.forecast.toFixed(2), `90% interval: ${interval(each)}`));
  const returning = answer.forecasts[0]?.chance_of_return;
  if (returning !== undefined) cards.push(card("Chance of coming back", `${Math.round(100 * returning)}%`, "The forecast is for a user who does"));
  if (answer.ild !== undefined) {
    const remark = plain.ild === undefined ? "" : `${plain.ild.toFixed(2)} with no diversity or rule`;
    cards.unshift(card("Variety (ILD), from 0 to 1", answer.ild.toFixed(2), remark));
  }
  byId("cards").replaceChildren(...cards);
  showTagMix(answer.items);
}

function showTagMix(items) {
  const counts = new Map();
  for (const tag of items.flatMap(({ tags }) => tags ?? [])) counts.set(tag, (counts.get(tag) ?? 0) + 1);
  const rows = [...counts].sort((a, b) => b[1] - a[1]).map(([tag, count]) => {
    const bar = Object.assign(element("progress"), { max: items.length, value: count, ariaLabel: tag });
    return element("div", element("span", tag), bar, element("small", String(count)));
  });
  const shown = showsAllTags ? rows : rows.slice(0, FIRST_TAGS);
  const toggle = button("button.quiet", showsAllTags ? "Show fewer tags" : "Show all tags", "toggle", () => {
    showsAllTags = !showsAllTags;
    showTagMix(items);
  });
  const rest = element("p.actions", element("small", `${shown.length} of ${counted(rows.length, "tag")}`), toggle);
  fill("mix", rows.length ? [...shown, ...(rows.length > FIRST_TAGS ? [rest] : [])] : [element("small", "These items have no tags.")]);
  byId("known-tags").replaceChildren(...[...counts.keys()].sort().map(option));
}

const refresh = panel({ part: "result", load: () => withTrial(load), show });

const showHistory = pagedList({
  part: "history",
  empty: "None.",
  entry: (event) => itemEntry(event, detailOf(event)),
  async load(user, offset, limit) {
    const { items, total, in_order_of_time: isTimed } = await lookUp("history", { user, offset, limit });
    say("history-title", isTimed ? "Recent history" : "History (the model keeps no times)");
    return { items, total, hasMore: offset + items.length < total };
  },
});

const showUser = () => Promise.all([refresh(), showHistory(byId("user").value)]);

export async function followEvents(events) {
  if (events.some(({ person }) => person === byId("user").value)) await showUser();
}

async function suggestUsers() {
  // Suggestions are a convenience. If the server is at fault, the list's own request says so.
  const users = await lookUp("users", { prefix: byId("user").value }).catch(() => []);
  byId("known-users").replaceChildren(...users.map(option));
  return users;
}

function showSetting() {
  const setting = `${diversity.method} at ${Number((movedTo ?? diversity.strength).toPrecision(3))}`;
  byId("setting").textContent = byId("strength").ariaValueText = setting;
}

// Runs again whenever another model takes over.
export async function openUsers(about) {
  const isFirst = diversity === undefined;
  if (about.diversity?.method !== diversity?.method || movedTo > about.diversity?.most) movedTo = undefined;
  diversity = about.diversity;
  byId("slider").hidden = !diversity;
  if (diversity) {
    // With no step of its own, Firefox moves the slider by 1 for each arrow key.
    Object.assign(byId("strength"), { max: diversity.most, step: diversity.most / 100, value: movedTo ?? diversity.strength });
    showSetting();
  }
  byId("event").replaceChildren(...about.events.map(option));
  byId("event").hidden = !about.events.length;
  const [first = ""] = await suggestUsers();
  if (isFirst) byId("user").value ||= first;
  await relabelTrial();
  await Promise.all([showUser(), refreshItems()]);
}

whenTrialChanges(refresh);
on("user", "input", () => {
  suggestUsers();
  showUser();
});
on("strength", "input", () => {
  movedTo = byId("strength").valueAsNumber;
  showSetting();
  refresh();
});
