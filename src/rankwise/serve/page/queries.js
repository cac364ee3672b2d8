// For a search model: pasted rows, and their queries with the weakest first.
import { ask, byId, interval, on, panel, say, showWarnings, table } from "./common.js";

// Gives the request's rows. Null while they are being edited, since no answer is then theirs.
let readRows = null;

// The server unpacks and decodes a file, with the code that the commands use.
function inBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Choose it again.`));
    reader.readAsDataURL(file);
  });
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
    : "Lowest top score first, since this model makes no forecast");
  const headings = ["Query", ...measures.flatMap((name) => [name, "90% interval"]), "Documents", "Top three"];
  const rows = answer.queries.sort((a, b) => promise(a) - promise(b)).map(({ query, items, forecasts }) => [
    query,
    ...forecasts.flatMap((each) => [each.forecast.toFixed(3), interval(each)]),
    String(items.length),
    items.slice(0, 3).map(({ item }) => item).join(", "),
  ]);
  byId("queries").append(table(headings, rows));
}

export const refreshQueries = panel({
  part: "queries",
  load: async () => readRows && ask("rank", { ...(await readRows()), log: false }),
  show,
});

function rank(source, fileName = "") {
  readRows = source;
  say("file-name", fileName && `From ${fileName}`);
  refreshQueries();
}

on("letor", "input", () => rank(null));
on("paste", "submit", () => {
  if (readRows && !byId("letor").value) refreshQueries();
  else rank(() => ({ letor: byId("letor").value }));
});
on("upload", "change", () => {
  const [file] = byId("upload").files;
  if (!file) return;
  byId("upload").value = byId("letor").value = ""; // or choosing the same file again is no change
  const content = inBase64(file);
  rank(async () => ({ letor_file: await content }), file.name);
});
