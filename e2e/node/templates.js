// Takes a template through its life with Resend's SDK, and sends with it.
import assert from "node:assert/strict";
import { args, connect, ok } from "./common.js";

const [adminKey, appKey] = args;
const { templates } = connect(adminKey);
const { emails } = connect(appKey);

const { id } = await ok(templates.create({
  name: "Order", alias: "order", from: "Shop <shop@example.com>", replyTo: "help@example.com", subject: "Your {{{PRODUCT}}}",
  html: "<p>{{{PRODUCT}}} for {{{PRICE}}}{{{NOTE}}}</p>",
  variables: [{ key: "PRODUCT", type: "string" }, { key: "PRICE", type: "number", fallbackValue: 25 }, { key: "NOTE", type: "string", fallbackValue: "" }],
}).publish());
await ok(templates.update("order", { html: "<p>A draft</p>" }));
await ok(emails.send({ to: "ada@example.org", template: { id, variables: { PRODUCT: "<b>Tea</b> & cake" } } }));
assert.match((await emails.send({ to: "ada@example.org", template: { id: "order" } })).error.message, /needs the variable "PRODUCT"/);

const got = await ok(templates.get("order"));
assert.deepEqual([got.id, got.status, got.has_unpublished_versions, got.html, got.reply_to], [id, "published", true, "<p>A draft</p>", ["help@example.com"]]);
assert.deepEqual(got.variables.map((v) => [v.key, v.type, v.fallback_value]), [["PRODUCT", "string", null], ["PRICE", "number", 25], ["NOTE", "string", ""]]);

const copy = await ok(templates.duplicate(id));
assert.match((await emails.send({ to: "ada@example.org", template: { id: copy.id } })).error.message, /publish it first/);
assert.deepEqual((await ok(templates.list())).data.map((t) => [t.name, t.status]), [["Order (copy)", "draft"], ["Order", "published"]]);
assert.deepEqual((await ok(templates.list({ limit: 1, after: copy.id }))).data.map((t) => t.alias), ["order"]);
assert.deepEqual(await ok(templates.remove("order")), { object: "template", id, deleted: true });
assert.equal((await templates.get(id)).error.name, "not_found");
