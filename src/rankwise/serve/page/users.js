// For a recommender: one user's or visitor's list, beside their history and the list's figures.
import { ask, byId, element, interval, lookUp, on, panel, say, showWarnings } from "./common.js";
import { itemEntry } from "./items.js";
import { trialFields, whenTrialChanges } from "./trial.js";

let diversity;
let movedTo; // undefined until the slider moves, so that the first list is the model's own

const option = (value) => Object.assign(element("option", value), { value });
const card = (label, value, remark) =>
  element("div", element("small", label), element("strong", value), element("small", remark));

async function load() {
  const user = byId("user").value || undefined;
  const trial = trialFields();
  if (!user && !trial.history) return null;
  const who = { user, history: trial.history, log: false };
  const [answer, plain, past] = await Promise.all([
    ask("recommend", { ...who, ...trial, strength: movedTo, explain: true }),
    ask("recommend", { ...who, strength: diversity ? 0 : undefined, forecast: false }),
    user && lookUp("history", { user, limit: 15 }),
  ]);
  return { user, visiting: Boolean(trial.history), answer, plain, past };
}

function show(loaded) {
  const { user, visiting, answer, plain, past } = loaded ?? {};
  const items = answer?.items ?? [];
  const unknown = answer?.unknown_user;
  say("user-note", unknown ? `No user “${user}” is known. ${visiting ? "The list follows this visit alone." : "This is the list for any newcomer."}` : "");
  say("list-title", titleOf(loaded));
  showWarnings("warnings", answer?.warnings.filter((text) => !(unknown && text.includes("like no item"))));

  const usual = new Set(plain?.items.map(({ item }) => item));
  byId("list").replaceChildren(...items.map((entry) => {
    const made = itemEntry(entry, entry.because);
    made.classList.toggle("new", !usual.has(entry.item));
    return made;
  }));
  byId("legend").hidden = !byId("list").querySelector(".new");
  const events = (past?.items ?? []).map((event) => itemEntry(event, detailOf(event)));
  byId("history").replaceChildren(...(events.length ? events : [element("li.muted", "None.")]));
  say("history-title", past?.in_order_of_time === false ? "History (the model keeps no times)" : "Recent history");
  byId("figures").hidden = !answer;
  if (answer) showFigures(answer, plain);
}

function titleOf(loaded) {
  if (!loaded) return byId("error").hidden ? "Enter a user, or build a visit, to see a list" : "No list";
  if (loaded.user && !loaded.answer.unknown_user) return `List for user ${loaded.user}`;
  return loaded.visiting ? "List for this visit" : "List for any newcomer";
}

function detailOf({ weight, time }) {
  const worth = weight === 0 ? "seen, not liked" : weight !== 1 && `weight ${Number(weight.toPrecision(3))}`;
  return [time, worth].filter(Boolean).join(" · ");
}

function showFigures(answer, plain) {
  const cards = answer.forecasts.map((each) =>
    card(`Forecast of ${each.measure}`, each.forecast.toFixed(2), `90% interval: ${interval(each)}`));
  const returning = answer.forecasts[0]?.chance_of_return;
  if (returning !== undefined) cards.push(card("Chance of coming back", `${Math.round(100 * returning)}%`, "The forecast is for a user who does"));
  if (answer.ild !== undefined) {
    const remark = plain.ild === undefined ? "" : `${plain.ild.toFixed(2)} at strength 0, with no rule`;
    cards.unshift(card("Diversity (ILD)", answer.ild.toFixed(2), remark));
  }
  byId("cards").replaceChildren(...cards);

  const counts = new Map();
  for (const tag of answer.items.flatMap(({ tags }) => tags ?? [])) counts.set(tag, (counts.get(tag) ?? 0) + 1);
  const rows = [...counts].sort((a, b) => b[1] - a[1]).slice(0, 12).map(([tag, count]) => {
    const bar = Object.assign(element("progress"), { max: answer.items.length, value: count, ariaLabel: tag });
    return element("div", element("span", tag), bar, element("small", String(count)));
  });
  byId("mix").replaceChildren(...(rows.length ? rows : [element("small", "These items have no tags.")]));
  byId("known-tags").replaceChildren(...[...counts.keys()].sort().map(option));
}

const refresh = panel({ part: "result", load, show });

async function suggestUsers() {
  // Suggestions are a convenience. If the server is at fault, the list's own request says so.
  const users = await lookUp("users", { prefix: byId("user").value }).catch(() => []);
  byId("known-users").replaceChildren(...users.map(option));
  return users;
}

function showSetting() {
  byId("setting").value = `${diversity.method} at ${Number((movedTo ?? diversity.strength).toPrecision(3))}`;
}

export async function openUsers(about) {
  diversity = about.diversity;
  byId("slider").hidden = !diversity;
  if (diversity) {
    Object.assign(byId("strength"), { max: diversity.most, value: movedTo ?? diversity.strength });
    showSetting();
  }
  byId("event").replaceChildren(...about.events.map(option));
  byId("event").hidden = !about.events.length;
  const [first = ""] = await suggestUsers();
  byId("user").value ||= first;
  await refresh();
}

whenTrialChanges(refresh);
on("user", "input", () => {
  suggestUsers();
  refresh();
});
on("strength", "input", () => {
  movedTo = byId("strength").valueAsNumber;
  showSetting();
  refresh();
});
