// Keeps an app's suppressions with Resend's SDK, and verifies their events.
import assert from "node:assert/strict";
import { args, connect, listen, ok } from "./common.js";

const [adminKey, appKey] = args;
const { webhooks } = connect(adminKey);
const { emails, suppressions } = connect(appKey);

const { endpoint, nextPost, close } = await listen();
const hook = await ok(webhooks.create({ endpoint, events: ["suppression.added", "email.suppressed"] }));

async function nextEvent() {
  const post = await nextPost();
  return webhooks.verify({ ...post, webhookSecret: hook.signing_secret });
}

const email = "a/b+c%41@example.org";
const { id } = await ok(suppressions.add({ email }));
const added = await nextEvent();
assert.deepEqual([added.type, added.data.id, added.data.email, added.data.origin, added.data.source_id], ["suppression.added", id, email, "manual", null]);
assert.deepEqual(await ok(suppressions.get(email)), added.data);
assert.deepEqual(await ok(suppressions.get(id)), added.data);

const sent = await ok(emails.send({ from: "app@example.com", to: email, subject: "Hello", text: "Hello" }));
const stopped = await nextEvent();
assert.deepEqual([stopped.type, stopped.data.email_id, stopped.data.to], ["email.suppressed", sent.id, [email]]);
assert.deepEqual([stopped.data.suppressed.type, stopped.data.suppressed.message], ["OnAccountSuppressionList", "The address is on the suppression list"]);
assert.equal((await ok(emails.get(sent.id))).last_event, "suppressed");
await ok(webhooks.remove(hook.id));

const batch = (await ok(suppressions.batch.add({ emails: ["b@example.org", "c@example.org", email] }))).data.map((entry) => entry.id);
assert.equal(batch[2], id);
const first = await ok(suppressions.list({ limit: 2, origin: "manual" }));
const second = await ok(suppressions.list({ limit: 2, after: first.data[1].id }));
assert.deepEqual([first.has_more, second.has_more, [...first.data, ...second.data].map((entry) => entry.id)], [true, false, [batch[1], batch[0], id]]);
assert.deepEqual((await ok(suppressions.list({ origin: "bounce" }))).data, []);

const gone = (id) => ({ object: "suppression", id, deleted: true });
assert.deepEqual(await ok(suppressions.remove(email)), gone(id));
assert.deepEqual((await ok(suppressions.batch.remove({ ids: [batch[0], id] }))).data, [gone(batch[0])]);
assert.deepEqual((await ok(suppressions.batch.remove({ emails: ["C@example.org"] }))).data, [gone(batch[1])]);
assert.equal((await suppressions.get(email)).error.name, "not_found");
close();
