// For a search model: pasted rows, and their queries with the weakest first.
import { ask, byId, interval, on, panel, say, showWarnings, table } from "./common.js";

// Where the rows come from. Null while they are being edited, since no answer is then theirs.
let readRows = null;

async function readFile(file) {
  const stream = file.name.endsWith(".gz") ? file.stream().pipeThrough(new DecompressionStream("gzip")) : file;
  byId("letor").value = "";
  byId("letor").value = await new Response(stream).text().catch(() => {
    throw new Error(`${file.name} cannot be read. Is it whole?`);
  });
  return byId("letor").value;
}

function show(answer) {
  showWarnings("query-warnings", answer?.warnings);
  say("order", "");
  byId("queries").replaceChildren();
  if (!answer) return;
  const measures = answer.queries[0].forecasts.map(({ measure }) => measure);
  const promise = (query) => query.forecasts[0]?.forecast ?? query.items[0].score;
  say("order", measures.length
    ? `Weakest first, by the forecast of ${measures[0]}`
    : "Lowest top score first. Train with --forecast for a measured forecast.");
  const headings = ["Query", ...measures.flatMap((name) => [name, "90% interval"]), "Documents", "Top three"];
  const rows = answer.queries.sort((a, b) => promise(a) - promise(b)).map(({ query, items, forecasts }) => [
    query,
    ...forecasts.flatMap((each) => [each.forecast.toFixed(3), interval(each)]),
    String(items.length),
    items.slice(0, 3).map(({ item }) => item).join(", "),
  ]);
  byId("queries").append(table(headings, rows));
}

const refresh = panel({ part: "queries", load: async () => readRows && ask("rank", { letor: await readRows(), log: false }), show });

function rank(source) {
  readRows = source;
  refresh();
}

on("letor", "input", () => rank(null));
on("paste", "submit", () => rank(() => byId("letor").value));
on("upload", "change", () => {
  const [file] = byId("upload").files;
  if (file) rank(() => readFile(file));
});
