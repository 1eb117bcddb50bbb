// What the scripts that drive Resend's SDK share. Each takes mailq's URL first, and throws on any fault.
import assert from "node:assert/strict";
import { on, once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Resend } from "resend";

export const [baseUrl, ...args] = process.argv.slice(2);
assert.match(baseUrl, /^http:\/\/127\.0\.0\.1:/); // without a base URL the SDK talks to Resend

export const connect = (key) => new Resend(key, { baseUrl });

export async function ok(call) {
  const { data, error } = await call;
  assert.equal(error, null);
  return data;
}

// listen starts an endpoint for webhooks. nextPost returns what webhooks.verify takes, but for the secret.
export async function listen() {
  const server = createServer().listen(0, "127.0.0.1");
  const posts = on(server, "request");
  await once(server, "listening");
  return {
    endpoint: `http://127.0.0.1:${server.address().port}/hooks`,
    async nextPost() {
      const [request, response] = (await posts.next()).value;
      const payload = await text(request);
      response.end();
      const headers = Object.fromEntries(["id", "timestamp", "signature"].map((name) => [name, request.headers[`svix-${name}`]]));
      return { payload, headers };
    },
    close: () => server.close().closeAllConnections(),
  };
}
