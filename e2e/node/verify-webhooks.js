// Reads [{payload, id, timestamp, signature}] and prints, for each, the event's type or "refused".
import { text } from "node:stream/consumers";
import { args, connect } from "./common.js";

const [webhookSecret] = args;
const resend = connect("unused");
for (const { payload, ...headers } of JSON.parse(await text(process.stdin))) {
  try {
    console.log(resend.webhooks.verify({ payload, headers, webhookSecret }).type);
  } catch {
    console.log("refused");
  }
}
