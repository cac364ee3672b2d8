// An experiment: its shares, its results so far, and the list that each arm would give.
import { ask, byId, counted, element, fill, on, panel, say } from "./common.js";

let arms = [];
let source; // how to ask for a list, and how to draw one of its entries

export function openExperiment({ experiment, has_store: hasStore }) {
  arms = Object.keys(experiment?.shares ?? {});
  byId("experiment").hidden = !experiment;
  if (!experiment) return;
  const shares = arms.map((arm) => `${Number((100 * experiment.shares[arm]).toFixed(1))}% get ${arm}`);
  say("experiment-title", `Experiment: ${experiment.name}`);
  say("experiment-shares", experiment.interleave ? `Everyone gets a mix of ${arms.join(" and ")}.` : `Of all users, ${shares.join(", ")}.`);
  byId("check-experiment").hidden = !hasStore;
  if (!hasStore) say("experiment-state", "This server stores no events, so it cannot tell which arm is ahead.");
}

const refreshArms = panel({
  part: "arms",
  report: "arms-error",
  load: () => Promise.all(source.list ? arms.map((arm) => source.list({ arm })) : []),
  show(answers) {
    const column = ({ arm, items }) => element("div", element("h3", arm), element("ol.items", ...items.map(source.entry)));
    fill("arms", (answers ?? []).map(column));
  },
});

// `list` takes some more fields for the request. With none, the lists are cleared.
export function showArms(list, entry) {
  source = { list, entry };
  refreshArms();
}

// Only on request, since the server reads its whole store for this.
on("check-experiment", "click", panel({
  part: "experiment-state",
  report: "experiment-error",
  load: () => ask("experiment"),
  show(state) {
    const sizes = Object.entries(state?.users ?? {}).map(([arm, count]) => `${counted(count, "user")} in ${arm}`);
    say("experiment-state", state ? `${state.verdict}${sizes.length ? ` So far: ${sizes.join(", ")}.` : ""}` : "");
  },
}));
