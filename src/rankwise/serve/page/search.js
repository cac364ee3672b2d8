// For search from text: a box, and its results with their reasons and the forecast.
import { ask, byId, element, interval, on, panel, say, showWarnings } from "./common.js";

function result({ item, title, because }) {
  return element("li", title ?? item, " ", element("small", title ? item : ""), element("small.detail", because ?? ""));
}

function show(answer) {
  showWarnings("result-warnings", answer?.warnings);
  const forecasts = (answer?.forecasts ?? []).map((each) => `${each.measure} ${each.forecast.toFixed(2)} (90% interval ${interval(each)})`);
  say("result-forecast", forecasts.length ? `Forecast: ${forecasts.join("; ")}` : "");
  byId("results").replaceChildren(...(answer?.items ?? []).map(result));
}

const load = () => ask("search", { query: byId("words").value, explain: true, log: false });
on("ask", "submit", panel({ part: "results", load, show }));
