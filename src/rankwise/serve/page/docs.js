// Shows openapi.json, with a form to try each route.
import { byId, element, send, table } from "./common.js";

const api = await (await fetch("openapi.json")).json();
const objects = api.components.schemas;
const suggesters = []; // each puts its route's example into its form
const nameOf = (schema) => schema.$ref.split("/").pop();

function typeOf(schema) {
  if (schema.$ref) return nameOf(schema);
  if (schema.anyOf) return schema.anyOf.filter(({ type }) => type !== "null").map(typeOf).join(" or ");
  if (schema.type === "array") return `list of ${typeOf(schema.items)}`;
  return schema.type ?? "any";
}

function fields({ properties = {}, required = [] }, order = (entries) => entries) {
  const rows = order(Object.entries(properties)).map(([name, field]) => [
    element("code", name),
    typeOf(field),
    required.includes(name) ? "required" : (JSON.stringify(field.default) ?? ""),
    field.description ?? "",
  ]);
  return rows.length ? table(["Field", "Type", "Default", "Meaning"], rows) : element("p.muted", "Nothing.");
}

function queryFields(parameters = []) {
  return {
    properties: Object.fromEntries(parameters.map(({ name, schema }) => [name, schema])),
    required: parameters.filter(({ required }) => required).map(({ name }) => name),
  };
}

// Examples name the model's own users and items, so they need the token.
async function loadExamples() {
  const response = await send("examples").catch(() => null);
  const examples = response?.ok ? await response.json() : {};
  for (const suggest of suggesters) suggest(examples);
}

// A trial is kept out of the log, the store and the counts of lists, whatever was typed.
function sendTrial(path, isPosted, text, takesLog) {
  if (isPosted) return send(`.${path}`, takesLog ? withoutLog(text) : text);
  const query = new URLSearchParams(text);
  if (takesLog) query.set("log", false);
  return send(`.${path}?${query}`);
}

// Parsing would round a long id. Of two keys with one name, the last counts.
const withoutLog = (text) => text.replace(/(\S)\s*}\s*$/, (_, last) => `${last}${last === "{" ? "" : ","}"log":false}`);

function trial(path, isPosted, { properties }) {
  const input = element(isPosted ? "textarea" : "input");
  let isEdited = false;
  input.addEventListener("input", () => (isEdited = true));
  suggesters.push((examples) => {
    const isRefused = typeof examples[path] === "string";
    form.hidden = isRefused;
    reason.textContent = isRefused ? `This route cannot be tried here. ${examples[path]}` : "";
    const own = Object.entries(examples[path] ?? {}).filter(([name]) => name in properties);
    if (!isEdited) input.value = isPosted ? JSON.stringify(Object.fromEntries(own)) : new URLSearchParams(own);
  });
  const reason = element("p.muted");
  const output = Object.assign(element("pre"), { hidden: true, role: "status" });
  const form = element("form", element("label", isPosted ? "Body" : "Query string", input), element("button", "Send"), output);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    output.hidden = false;
    try {
      await loadExamples();
      const response = await sendTrial(path, isPosted, input.value, "log" in properties);
      output.textContent = response.status === 401 ? tokenProblem() : `${response.status} ${response.statusText}\n${await response.text()}`;
    } catch (error) {
      output.textContent = error.message;
    }
  });
  return element("div", form, reason);
}

function tokenProblem() {
  byId("token").focus();
  return byId("token").value
    ? "That token was refused. Check it in the field at the top of this page."
    : "This route needs the server's token. Enter it in the field at the top of this page.";
}

function untried(body) {
  const note = "This route changes the store, so it cannot be tried from here. A body looks like this:";
  return element("div", element("p", note), element("pre", JSON.stringify(body.examples[0])));
}

function route(path, method, operation) {
  const posted = operation.requestBody?.content["application/json"].schema;
  const takes = posted ? objects[nameOf(posted)] : queryFields(operation.parameters);
  const reply = operation.responses[200].content?.["application/json"].schema;
  return element(
    "details",
    element("summary", element("code", `${method.toUpperCase()} ${path}`), " ", element("span.muted", operation.description)),
    element("h3", "Takes"),
    // A request's own fields come after those that it inherits, and matter most.
    fields(takes, (entries) => entries.reverse()),
    element("h3", `Gives ${reply ? typeOf(reply) : "text"}`),
    reply?.$ref && fields(objects[nameOf(reply)]),
    operation.tags?.includes("writes") ? untried(takes) : trial(path, Boolean(posted), takes),
  );
}

byId("sign-in").hidden = !api.components.securitySchemes;
for (const [path, methods] of Object.entries(api.paths)) {
  byId("routes").append(...Object.entries(methods).map(([method, operation]) => route(path, method, operation)));
}
for (const [name, schema] of Object.entries(objects)) {
  byId("objects").append(element("details", element("summary", element("code", name)), fields(schema)));
}
byId("token").addEventListener("change", loadExamples);
await loadExamples();
