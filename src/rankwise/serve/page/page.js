// Everything that comes from the server goes in as text nodes, never as markup.
const byId = (id) => document.getElementById(id);

function element(name, ...children) {
  const made = document.createElement(name);
  made.append(...children);
  return made;
}

// A 64-bit id does not survive as a JavaScript number, so ids keep their digits as text.
const idsAsText = (key, value, parsed) =>
  typeof value === "number" && ["item", "query"].includes(key) ? (parsed?.source ?? String(value)) : value;

async function ask(path, body) {
  const headers = { "Content-Type": "application/json" };
  if (byId("token").value) headers.Authorization = `Bearer ${byId("token").value}`;
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
  const answer = JSON.parse(await response.text(), idsAsText);
  byId("sign-in").hidden = response.status !== 401;
  if (!response.ok) throw new Error(response.status === 401 ? "Enter this server's token." : answer.detail);
  return answer;
}

function on(id, name, work) {
  byId(id).addEventListener(name, (event) => {
    event.preventDefault();
    attempt(work);
  });
}

async function attempt(work) {
  try {
    await work();
    byId("error").hidden = true;
  } catch (error) {
    byId("error").textContent = error.message;
    byId("error").hidden = false;
  }
}

const showWarnings = (warnings) => byId("warnings").replaceChildren(...warnings.map((text) => element("li", text)));
const interval = ({ low, high }) => `${low.toFixed(2)} to ${high.toFixed(2)}`;
const card = (label, value, remark) =>
  element("div", element("small", label), element("strong", value), element("small", remark));

let about;
let movedTo; // undefined until the slider moves, so that the first list is the model's own
let latest = 0;

async function showUser() {
  const user = byId("user").value;
  const turn = ++latest;
  if (!user) return;
  const [answer, plain] = await Promise.all([
    ask("recommend", { user, strength: movedTo }),
    about.diversity && ask("recommend", { user, strength: 0, forecast: false }),
  ]);
  if (turn !== latest) return;
  const before = new Set((plain || answer).items.map(({ item }) => item));
  byId("list").replaceChildren(...answer.items.map(({ item, title, tags }) => {
    const entry = element("li", `${title ?? item} `, element("small", (tags ?? []).join(", ")));
    entry.classList.toggle("new", !before.has(item));
    return entry;
  }));
  byId("legend").hidden = !byId("list").querySelector(".new");

  const cards = answer.forecasts.map((each) =>
    card(`Forecast of ${each.measure}`, each.forecast.toFixed(2), `90% interval: ${interval(each)}`));
  if (answer.ild !== undefined) {
    const remark = plain?.ild === undefined ? "" : `${plain.ild.toFixed(2)} at strength 0`;
    cards.unshift(card("Diversity (ILD)", answer.ild.toFixed(2), remark));
  }
  byId("cards").replaceChildren(...cards);
  showMix(answer.items);
  showWarnings(answer.warnings);
}

function showMix(items) {
  const counts = new Map();
  for (const tag of items.flatMap(({ tags }) => tags ?? [])) counts.set(tag, (counts.get(tag) ?? 0) + 1);
  const rows = [...counts].sort((a, b) => b[1] - a[1]).slice(0, 20).map(([tag, count]) => {
    const bar = Object.assign(element("progress"), { max: items.length, value: count, ariaLabel: tag });
    return element("div", element("span", tag), bar, element("small", String(count)));
  });
  byId("mix").replaceChildren(...(rows.length ? rows : [element("small", "These items have no tags.")]));
}

async function suggestUsers() {
  const users = await ask(`users?${new URLSearchParams({ prefix: byId("user").value })}`);
  byId("known-users").replaceChildren(...users.map((user) => Object.assign(element("option"), { value: user })));
  return users;
}

function showSetting() {
  const strength = movedTo ?? about.diversity.strength;
  byId("setting").value = `${about.diversity.method} at ${Number(strength.toPrecision(3))}`;
}

async function showQueries() {
  const { queries, warnings } = await ask("rank", { letor: byId("letor").value });
  const measures = queries[0].forecasts.map(({ measure }) => measure);
  const promise = (query) => query.forecasts[0]?.forecast ?? query.items[0].score;
  queries.sort((a, b) => promise(a) - promise(b));
  byId("order").textContent = measures.length
    ? `Weakest first, by the forecast of ${measures[0]}`
    : "Lowest top score first. Train with --forecast for a measured forecast.";
  const head = ["Query", ...measures.flatMap((name) => [name, "90% interval"]), "Documents", "Top three"];
  const rows = queries.map(({ query, items, forecasts }) => [
    query,
    ...forecasts.flatMap((each) => [each.forecast.toFixed(3), interval(each)]),
    String(items.length),
    items.slice(0, 3).map(({ item }) => item).join(", "),
  ]);
  const row = (cell) => (texts) => element("tr", ...texts.map((text) => element(cell, text)));
  byId("queries").replaceChildren(element("thead", row("th")(head)), element("tbody", ...rows.map(row("td"))));
  showWarnings(warnings);
}

async function open() {
  about = await ask("model");
  const sizes = Object.entries(about.summary.data ?? {}).filter(([name]) => name.endsWith("s"));
  byId("about").textContent = [about.summary.model, ...sizes.map(([name, n]) => `${n.toLocaleString("en")} ${name}`)].join(" · ");
  byId("stands-for").textContent = about.stands_for ? `A forecast stands for ${about.stands_for}.` : "";
  byId(about.serves).hidden = false;
  if (about.serves !== "users") return;
  if (about.diversity) {
    byId("slider").hidden = false;
    Object.assign(byId("strength"), { max: about.diversity.most, value: about.diversity.strength });
    showSetting();
  }
  byId("user").value ||= (await suggestUsers())[0];
  await showUser();
}

on("sign-in", "submit", open);
on("pick", "submit", showUser);
on("user", "input", () => Promise.all([suggestUsers(), showUser()]));
on("strength", "input", () => {
  movedTo = byId("strength").valueAsNumber;
  showSetting();
  return showUser();
});
on("paste", "submit", showQueries);
on("upload", "change", async () => {
  const [file] = byId("upload").files;
  if (!file) return;
  const packed = file.name.endsWith(".gz");
  byId("letor").value = await new Response(packed ? file.stream().pipeThrough(new DecompressionStream("gzip")) : file).text();
  await showQueries();
});
attempt(open);
