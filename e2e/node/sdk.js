// Drives Resend's SDK against mailq. sdk_test.go runs it, and then checks what reached the mail server.
import assert from "node:assert/strict";
import { Resend } from "resend";
import { args, baseUrl, connect, ok } from "./common.js";

const [key] = args;
const resend = connect(key);

async function refused(call, statusCode, name, mention) {
  const { data, error } = await call;
  assert.deepEqual([data, error?.statusCode, error?.name], [null, statusCode, name]);
  assert.match(error.message, mention);
}

const to = (name, more) => ({ from: "Shop <shop@example.com>", to: `${name}@example.org`, subject: "Hello", text: "Hello there", ...more });

const bytes = Buffer.from(Array.from({ length: 256 }, (_, i) => i));
const full = await ok(resend.emails.send(to("full", {
  subject: "Grüße",
  html: '<p>Hi <img src="cid:logo"></p>',
  cc: ["cc@example.org"],
  bcc: "bcc@example.org",
  replyTo: "help@example.com",
  headers: { "X-Order": "42", "X-Mailq-Priority": "high" },
  tags: [{ name: "kind", value: "order" }],
  attachments: [
    { filename: "bytes.bin", content: bytes },
    { filename: "base64.bin", content: bytes.toString("base64") },
    { filename: "buffer.bin", content: bytes.toJSON() },
    { filename: "invite.ics", contentType: "text/calendar", content: "BEGIN:VCALENDAR\r\nEND:VCALENDAR\r\n" },
    { filename: false, contentType: "image/png", contentId: "logo", content: bytes },
  ],
})));
const got = await ok(resend.emails.get(full.id));
assert.deepEqual(
  [got.object, got.id, got.to, got.bcc, got.reply_to, got.subject, got.text, got.tags],
  ["email", full.id, ["full@example.org"], ["bcc@example.org"], ["help@example.com"], "Grüße", "Hello there", [{ name: "kind", value: "order" }]],
);

const files = await ok(resend.emails.attachments.list({ emailId: full.id, limit: 2 }));
assert.deepEqual([files.data.map((file) => file.filename), files.has_more], [["bytes.bin", "base64.bin"], true]);
const file = await ok(resend.emails.attachments.get({ emailId: full.id, id: files.data[1].id }));
assert.ok(file.download_url.startsWith(`${baseUrl}/`));
assert.deepEqual(Buffer.from(await (await fetch(file.download_url)).arrayBuffer()), bytes);
await refused(resend.broadcasts.list(), 404, "not_found", /does not support/);

await ok(resend.emails.send({ to: "template@example.org", template: { id: "login-code", variables: { code: 482913 } } }));

const once = () => ok(resend.emails.send(to("once"), { idempotencyKey: "order/42" }));
assert.deepEqual(await once(), await once());
await refused(resend.emails.send(to("never"), { idempotencyKey: "order/42" }), 409, "invalid_idempotent_request", /Idempotency-Key/);

const mixed = [to("lenient"), to("two@")];
await refused(resend.batch.send(mixed), 422, "validation_error", /emails\[1\]: to\[0\]/);
const lenient = await ok(resend.batch.send(mixed, { batchValidation: "permissive" }));
assert.deepEqual([lenient.data.length, lenient.errors.map((e) => e.index)], [1, [1]]);
const batch = await ok(resend.batch.send([to("batch1"), to("batch2")]));
const newest = await ok(resend.emails.list({ limit: 1 }));
const next = await ok(resend.emails.list({ limit: 1, after: newest.data[0].id }));
assert.deepEqual([next.data[0].id, newest.data[0].id, next.has_more], [...batch.data.map((e) => e.id), true]);

const moved = await ok(resend.emails.send(to("moved", { scheduledAt: "in 1 hour" })));
assert.equal((await ok(resend.emails.get(moved.id))).last_event, "scheduled");
assert.deepEqual(await ok(resend.emails.update({ id: moved.id, scheduledAt: new Date().toISOString() })), { object: "email", id: moved.id });
const canceled = await ok(resend.emails.send(to("never", { scheduledAt: "in 1 hour" })));
assert.deepEqual(await ok(resend.emails.cancel(canceled.id)), { object: "email", id: canceled.id });
await refused(resend.emails.update({ id: canceled.id, scheduledAt: "in 1 second" }), 409, "validation_error", /canceled/);

await refused(resend.emails.send(to("never", { subject: "" })), 422, "missing_required_field", /subject/);
await refused(resend.emails.get("unknown"), 404, "not_found", /id/);
await refused(connect("wrong").emails.send(to("never")), 403, "invalid_api_key", /not valid/);
await ok(new Resend(key, { baseUrl: `${baseUrl}/` }).emails.list());
