// Makes and lists keys and domains with Resend's SDK, and prints what domains_test.go goes on with.
import assert from "node:assert/strict";
import { args, connect, ok } from "./common.js";

const [key] = args;
const resend = connect(key);

const kept = await ok(resend.apiKeys.create({ name: "shop", permission: "full_access" }));
const revoked = await ok(resend.apiKeys.create({ name: "shop" }));
await ok(resend.apiKeys.remove(revoked.id));
const keys = await ok(resend.apiKeys.list());
assert.deepEqual(keys.data.map((listed) => listed.name), ["shop", "app", "other"]);
const firstPage = await ok(resend.apiKeys.list({ limit: 1 }));
assert.deepEqual([firstPage.data[0].id, firstPage.has_more], [kept.id, true]);
assert.deepEqual((await ok(resend.apiKeys.list({ after: kept.id }))).data, keys.data.slice(1));
assert.deepEqual((await ok(resend.apiKeys.list({ before: keys.data[2].id, limit: 1 }))).data, [keys.data[1]]);
assert.equal((await connect(kept.token).apiKeys.list()).error.name, "restricted_api_key");

const domain = await ok(resend.domains.create({ name: "Shop.Example", region: "eu-west-1" }));
const removed = await ok(resend.domains.create({ name: "old.example" }));
await ok(resend.domains.remove(removed.id));
await ok(resend.domains.update({ id: domain.id, openTracking: false }));
await ok(resend.domains.verify(domain.id));
assert.equal((await ok(resend.domains.get(domain.id))).status, "pending");
assert.deepEqual((await ok(resend.domains.list())).data.map((listed) => listed.name), ["shop.example"]);

console.log(JSON.stringify({ token: kept.token, revoked: revoked.token, domain }));
