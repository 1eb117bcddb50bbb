// Makes an endpoint with Resend's SDK, hears an email's event there, and changes and deletes it.
import assert from "node:assert/strict";
import { args, connect, listen, ok } from "./common.js";

const [adminKey, appKey] = args;
const { webhooks } = connect(adminKey);
const { emails } = connect(appKey);

const { endpoint, nextPost, close } = await listen();

// Sends an email, and returns what verifies its event with a secret.
async function nextEvent() {
  const { id } = await ok(emails.send({ from: "app@example.com", to: "ada@example.org", subject: "Grüße", text: "Hello" }));
  const post = await nextPost();
  return (webhookSecret) => {
    const { type, data } = webhooks.verify({ ...post, webhookSecret });
    assert.deepEqual([type, data.email_id, data.app], ["email.sent", id, "app"]);
  };
}

const made = await ok(webhooks.create({ endpoint, events: ["email.sent", "email.bounced", "contact.created"] }));
const other = await ok(webhooks.create({ endpoint, events: ["email.failed"] }));
assert.equal(made.object, "webhook");

const first = await ok(webhooks.list({ limit: 1 }));
const second = await ok(webhooks.list({ limit: 1, after: other.id }));
assert.deepEqual([first.has_more, first.data[0].id, second.has_more, second.data[0].id], [true, other.id, false, made.id]);
assert.deepEqual([second.data[0].endpoint, second.data[0].status, second.data[0].signing_secret], [endpoint, "enabled", undefined]);
assert.equal((await ok(webhooks.get(made.id))).signing_secret, made.signing_secret);

let verify = await nextEvent();
verify(made.signing_secret);
assert.throws(() => verify(other.signing_secret), /signature/);

const rotated = await ok(webhooks.rotateSigningSecret(made.id));
assert.notEqual(rotated.signing_secret, made.signing_secret);
verify = await nextEvent();
verify(rotated.signing_secret);
verify(made.signing_secret);

await ok(webhooks.update(made.id, { events: ["email.scheduled"], status: "disabled" }));
const changed = await ok(webhooks.get(made.id));
assert.deepEqual([changed.endpoint, changed.events, changed.status], [endpoint, ["email.scheduled"], "disabled"]);

assert.deepEqual(await ok(webhooks.remove(made.id)), { object: "webhook", id: made.id, deleted: true });
assert.equal((await webhooks.get(made.id)).error.name, "not_found");
close();
