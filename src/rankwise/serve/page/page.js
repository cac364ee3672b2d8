// Asks what the model is, and opens the part of the page for it.
import { ask, byId, on, panel, say } from "./common.js";
import "./queries.js";
import "./search.js";
import { openUsers } from "./users.js";

async function show(about) {
  if (!about) return;
  const sizes = Object.entries(about.summary.data ?? {})
    .filter(([name, count]) => name.endsWith("s") && typeof count === "number")
    .map(([name, count]) => `${count.toLocaleString("en")}\u00a0${name}`);
  say("about", [about.summary.model, ...sizes].join(" · "));
  say("stands-for", about.stands_for ? `A forecast stands for ${about.stands_for}.` : "");
  say("reload-error", about.reload_error ? `A newer model file could not be used. ${about.reload_error}` : "");
  byId(about.serves === "queries" ? "text" : about.serves).hidden = false;
  if (about.serves === "users") await openUsers(about);
}

const open = panel({ part: "about", load: () => ask("model"), show });
on("sign-in", "submit", open);
open();
