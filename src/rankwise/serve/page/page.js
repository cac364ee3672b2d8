// Asks what the model is, opens the part of the page for it, and follows the server from then on.
import { openExperiment } from "./arms.js";
import { showCard } from "./card.js";
import { ask, byId, on, panel, poll, say } from "./common.js";
import { showEvents } from "./events.js";
import { refreshQueries } from "./queries.js";
import { refreshSearch } from "./search.js";
import { followEvents, openUsers } from "./users.js";

// By what the model serves: its part of the page, and what fills that.
const PARTS = {
  users: ["users", openUsers],
  documents: ["documents", refreshQueries],
  queries: ["text", refreshSearch],
  runs: ["runs"],
};

let shown; // what the server last said of its model

async function show(about) {
  if (!about) return;
  const sizes = Object.entries(about.summary.data ?? {})
    .filter(([name, count]) => name.endsWith("s") && typeof count === "number")
    .map(([name, count]) => `${count.toLocaleString("en")}\u00a0${name}`);
  say("about", [about.summary.model, ...sizes].join(" · "));
  say("stands-for", about.stands_for ? `A forecast stands for ${about.stands_for}.` : "");
  say("reload-error", about.reload_error ? `A newer model file could not be used. ${about.reload_error}` : "");
  showCard(about.card);
  openExperiment(about);
  byId("activity").hidden = !about.has_store;
  const [part, refresh] = PARTS[about.serves];
  byId(part).hidden = false;
  await refresh?.(about);
  shown = about;
}

async function follow() {
  if (!shown) return;
  const about = await ask("model");
  if (JSON.stringify(about) !== JSON.stringify(shown)) await show(about);
  else if (about.has_store) await followEvents(await showEvents());
}

const open = panel({ part: "about", load: () => ask("model"), show });

on("sign-in", "submit", async () => {
  await open();
  // The form is gone, and the focus with it.
  if (byId("sign-in").hidden) document.querySelector("section:not([hidden]) :is(input, textarea)")?.focus();
});
await open();
poll(follow);
