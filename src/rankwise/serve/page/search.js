// For search from text: a box, and its results with their reasons and the forecast.
import { showArms } from "./arms.js";
import { ask, byId, element, interval, on, panel, say, showWarnings } from "./common.js";

let query; // the last one that was sent

const search = (fields) => ask("search", { query, log: false, ...fields });

function result({ item, title, because }) {
  return element("li", title ?? item, " ", element("small", title ? item : ""), element("small.detail", because ?? ""));
}

function show(answer) {
  showWarnings("result-warnings", answer?.warnings);
  const forecasts = (answer?.forecasts ?? []).map((each) => `${each.measure} ${each.forecast.toFixed(2)} (90% interval ${interval(each)})`);
  say("result-forecast", forecasts.length ? `Forecast: ${forecasts.join("; ")}` : "");
  byId("results").replaceChildren(...(answer?.items ?? []).map(result));
  showArms(answer && search, result);
}

export const refreshSearch = panel({ part: "results", load: async () => (query === undefined ? null : search({ explain: true })), show });

on("ask", "submit", () => {
  query = byId("words").value;
  refreshSearch();
});
