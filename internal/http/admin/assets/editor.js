// The template editor's live preview, and its memory of what is not saved. The editor works without this file.
"use strict";

const editor = () => document.getElementById("editor");
const typed = () => new URLSearchParams(new FormData(editor()));
const part = (id) => document.getElementById(id);

// What is typed is kept in the tab until it is saved, so it outlasts Back, Reload and signing in again.
const query = new URLSearchParams(location.search);
const keptAs = ["editor", location.pathname, query.get("copy"), query.get("version")].join(" ");
let unsaved = false;

function keep() {
  unsaved = true;
  part("unsaved").hidden = false;
  document.querySelector(".notice")?.classList.add("outdated");
  try {
    sessionStorage.setItem(keptAs, typed());
  } catch {
    addEventListener("beforeunload", (event) => unsaved && event.preventDefault()); // it is too large to keep
  }
}

function leaveFor(url) {
  unsaved = false;
  sessionStorage.removeItem(keptAs);
  location.replace(url);
}

// ask posts the form, and returns the editor of the answer. If there is none, it says why and leaves the form alone.
async function ask(fields, button) {
  fields.set("do", button);
  const request = { method: "POST", body: fields, headers: { "X-Keeps-Current": "1" }, signal: AbortSignal.timeout(30000) };
  const answer = await fetch(editor().getAttribute("action"), request).catch(() => null);
  if (answer?.redirected) return leaveFor(answer.url);
  const page = new DOMParser().parseFromString((await answer?.text().catch(() => "")) ?? "", "text/html");
  showLocalTimes(page);
  if (page.getElementById("editor")) return page.getElementById("editor");
  const cause = answer?.status === 401 ? "You were signed out: reload the page to sign in." : page.querySelector("main .empty p")?.textContent;
  const text = `${cause ?? "mailq does not answer."} What you typed is still here.`;
  part("answer").replaceChildren(Object.assign(document.createElement("p"), { className: "callout bad trouble", role: "alert", textContent: text }));
}

// showPreview loads a new frame behind the old one, which neither flickers nor adds to the browser's history.
let previews = 0;
function showPreview() {
  if (!part("problems").hidden) return;
  const screen = part("screen");
  const frame = screen.firstElementChild.cloneNode();
  frame.removeAttribute("src");
  frame.name = `preview-${++previews}`;
  screen.append(frame);
  frame.addEventListener("load", () => { while (frame.previousSibling) frame.previousSibling.remove(); });
  const action = editor().getAttribute("action") + "/preview" + (editor().elements.remote.checked ? "?remote=1" : "");
  const form = Object.assign(document.createElement("form"), { method: "post", target: frame.name, action, hidden: true });
  for (const [name, value] of typed()) form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
  document.body.append(form);
  form.submit();
  form.remove();
}

// fitPreview shrinks a desktop's width to the room that there is.
function fitPreview() {
  const width = editor().elements.view.value === "phone" ? 375 : 720;
  part("screen").style.setProperty("--scale", Math.min(1, part("screen").clientWidth / width));
}

// check brings all that is not typed up to date.
let edits = 0;
let checkTimer;
async function check() {
  const at = edits;
  const fresh = await ask(typed(), "check");
  if (!fresh || at !== edits) return;
  part("answer").querySelector(".trouble")?.remove();
  for (const old of all("[data-fresh]")) swap(old, fresh.querySelector(`#${old.id}`));
  part("remote").hidden = fresh.querySelector("#remote").hidden;
  if (part("problems").hidden) {
    // A row that goes leaves its values in the document. Those that stay are not touched, since one may have the focus.
    editor().elements.document.value = fresh.elements.document.value;
    const rows = all("#variables li", fresh);
    for (const old of all("#variables li")) if (!rows.some((row) => row.id === old.id)) old.remove();
    rows.forEach((row, i) => part(row.id) ?? part("variables").insertBefore(row, part("variables").children[i]));
  }
  showPreview();
}

function onInput({ target }) {
  if (target.name === "view") return fitPreview();
  if (target.name === "remote") return showPreview();
  if (["to", "new_language"].includes(target.name)) return;
  keep();
  edits++;
  clearTimeout(checkTimer);
  checkTimer = setTimeout(check, 300);
}

// press replaces the whole form, which is inert meanwhile so that nothing can be typed into the old one.
async function press(fields, button) {
  const old = editor();
  const focused = document.activeElement;
  edits++;
  clearTimeout(checkTimer);
  old.inert = true;
  const fresh = await ask(fields, button);
  old.inert = false;
  if (fresh) {
    fresh.elements.view.value = old.elements.view.value;
    fresh.elements.remote.checked = old.elements.remote.checked;
    fresh.querySelector("iframe").removeAttribute("src");
    old.replaceWith(fresh);
    if (unsaved || /translate$/.test(button)) keep();
    enhance();
    showPreview();
  }
  const same = all("button, input", editor()).find((e) => e.name === focused.name && e.value === focused.value);
  (part("answer").querySelector("[role]") ? part("answer") : same)?.focus();
}

function onSubmit(event) {
  if (event.target !== editor()) return;
  event.preventDefault();
  event.stopPropagation(); // the form is inert while it is posted, so the other pages' guard against repeats is not needed
  press(typed(), event.submitter.value);
}

let writingIn = "html";
function insert({ before, sample = "", after = "" }) {
  const field = editor().elements[writingIn];
  const { selectionStart: start, selectionEnd: end } = field;
  const inner = sample && (field.value.slice(start, end) || sample);
  field.focus();
  document.execCommand("insertText", false, before + inner + after); // unlike setRangeText, this can be undone
  field.setSelectionRange(start + before.length, start + before.length + inner.length);
}

function goToLine({ field: name, line }) {
  const field = editor().elements[name];
  const lines = field.value.split("\n");
  const start = lines.slice(0, Math.max(line - 1, 0)).reduce((sum, text) => sum + text.length + 1, 0);
  field.closest("details")?.setAttribute("open", "");
  field.setSelectionRange(start, start); // focusing scrolls to a caret, but not to a selection
  field.focus();
  field.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
}

function onClick({ target }) {
  const { id, dataset = {} } = target.closest("button") ?? {};
  if (dataset.before) insert(dataset);
  if (dataset.field) goToLine(dataset);
  if (id === "discard") leaveFor(location.href);
}

function enhance() {
  const { html } = editor().elements;
  const end = html.value.lastIndexOf("</p>");
  if (end >= 0) html.setSelectionRange(end, end); // so that a first insertion lands in the text
  editor().querySelector(".tools").hidden = false;
  fitPreview();
}

document.addEventListener("input", onInput);
document.addEventListener("submit", onSubmit, true);
document.addEventListener("click", onClick);
document.addEventListener("focusin", ({ target }) => ["subject", "html", "text"].includes(target.name) && (writingIn = target.name));
addEventListener("resize", fitPreview);

if (innerWidth < 720) editor().elements.view.value = "phone";
enhance();
if (sessionStorage.getItem(keptAs)) {
  unsaved = true;
  part("kept").hidden = false;
  press(new URLSearchParams(sessionStorage.getItem(keptAs)), "check");
}
