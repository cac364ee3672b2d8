// Shows openapi.json, with a form to try each route.
import { byId, element, send, table } from "./common.js";

const api = await (await fetch("openapi.json")).json();
const objects = api.components.schemas;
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

function trial(path, body) {
  const input = element(body ? "textarea" : "input");
  if (body) input.value = JSON.stringify(body.examples?.[0] ?? {});
  const output = Object.assign(element("pre"), { hidden: true });
  const form = element("form", element("label", body ? "Body" : "Query string", input), element("button", "Send"), output);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    output.hidden = false;
    try {
      const response = await (body ? send(`.${path}`, input.value) : send(`.${path}?${input.value}`));
      output.textContent = `${response.status} ${response.statusText}\n${await response.text()}`;
    } catch (error) {
      output.textContent = error.message;
    }
  });
  return form;
}

function route(path, method, operation) {
  const posted = operation.requestBody?.content["application/json"].schema;
  const body = posted && objects[nameOf(posted)];
  const reply = operation.responses[200].content?.["application/json"].schema;
  return element(
    "details",
    element("summary", element("code", `${method.toUpperCase()} ${path}`), " ", element("span.muted", operation.description)),
    element("h3", "Takes"),
    // A request's own fields come after those that it inherits, and matter most.
    fields(body ?? queryFields(operation.parameters), (entries) => entries.reverse()),
    element("h3", `Gives ${reply ? typeOf(reply) : "text"}`),
    reply?.$ref && fields(objects[nameOf(reply)]),
    trial(path, body),
  );
}

byId("sign-in").hidden = !api.components.securitySchemes;
for (const [path, methods] of Object.entries(api.paths)) {
  byId("routes").append(...Object.entries(methods).map(([method, operation]) => route(path, method, operation)));
}
for (const [name, schema] of Object.entries(objects)) {
  byId("objects").append(element("details", element("summary", element("code", name)), fields(schema)));
}
