// Sends one order mail twice, as an app does that missed the first reply, and prints both replies.
import { readFileSync } from "node:fs";
import nodemailer from "nodemailer";

const [address, caFile, key, file] = process.argv.slice(2);
const [host, port] = address.split(":");
const html = readFileSync(0, "utf8");
const transport = nodemailer.createTransport({
  host,
  port: Number(port),
  requireTLS: true,
  tls: { ca: readFileSync(caFile), servername: "localhost" },
  auth: { user: "app", pass: key },
});
for (let i = 0; i < 2; i++) {
  const { response } = await transport.sendMail({
    from: "Zoë <app@example.com>",
    to: "ana@example.org",
    bcc: "audit@example.org",
    subject: "Grüße",
    text: "Grüße",
    html,
    attachments: [{ path: file }],
    headers: { "Resend-Idempotency-Key": "order/1" },
  });
  console.log(response);
}
