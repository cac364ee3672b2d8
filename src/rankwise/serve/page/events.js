// The events that came into the store last.
import { element, fill, lookUp, table } from "./common.js";

let newest = 0; // the position of the last event shown
let drawn;

// Returns the events that have come since the last call.
export async function showEvents() {
  const events = await lookUp("events", { limit: 20 });
  const rows = events.map(({ received, person, event, item, title }) => [new Date(received).toLocaleString(), person, event ?? "", title ?? item]);
  if (drawn !== JSON.stringify(rows)) {
    drawn = JSON.stringify(rows);
    fill("arrivals", [rows.length ? table(["Received", "Who", "Event", "Item"], rows) : element("p.muted", "None has come yet.")]);
  }
  const fresh = events.filter(({ position }) => position > newest);
  newest = events[0]?.position ?? 0;
  return fresh;
}
