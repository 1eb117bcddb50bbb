// Comforts only: every page works without this file.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

// showLocalTimes rewrites the full form of each time, which a relative one has in its title.
function showLocalTimes(root) {
  for (const time of all("time", root)) {
    time[time.title ? "title" : "textContent"] = localTime.format(new Date(time.dateTime));
  }
}

// swap replaces a part of the page, and keeps focus and scroll position. It spares a part in which the reader has
// selected text, or that holds live parts of its own,
// unless the value of data-live says that the part is now about something else.
function swap(old, fresh) {
  if (!fresh || !old.isConnected || old.isEqualNode(fresh)) return;
  const selection = getSelection();
  const spared = "holdsLive" in old.dataset || (!selection.isCollapsed && old.contains(selection.anchorNode));
  if (spared && old.dataset.live === fresh.dataset.live) return;
  const focused = old.contains(document.activeElement) && document.activeElement;
  const { scrollTop, scrollLeft } = old;
  old.replaceWith(fresh);
  fresh.scrollTo(scrollLeft, scrollTop);
  if (focused) all("a, button", fresh).find((e) => e.id === focused.id && e.href === focused.href)?.focus({ preventScroll: true });
}

// keepCurrent fetches the page again, for as long as it asks for that, and swaps in the parts marked data-live.
async function keepCurrent() {
  let goOn = true;
  if (!document.hidden) {
    const answer = await fetch(location.href, { headers: { "X-Keeps-Current": "1" }, signal: AbortSignal.timeout(10000) }).catch(() => null);
    if (answer?.status === 401 || answer?.status === 404) return location.reload();
    const html = answer?.ok && (await answer.text().catch(() => null));
    document.getElementById("stale").hidden = Boolean(html);
    if (html) {
      const fresh = new DOMParser().parseFromString(html, "text/html");
      showLocalTimes(fresh);
      for (const old of all("[data-live]")) swap(old, fresh.getElementById(old.id));
      goOn = "keepsCurrent" in fresh.body.dataset;
    }
  }
  if (goOn) setTimeout(keepCurrent, 2000);
}

function enableTickAll(master) {
  const boxes = all("[name=id]", master.form);
  master.hidden = false;
  master.form.addEventListener("change", ({ target }) => {
    if (target === master) for (const box of boxes) box.checked = master.checked;
    master.checked = boxes.every((box) => box.checked);
    master.indeterminate = !master.checked && boxes.some((box) => box.checked);
  });
}

// Keys: / searches, j and k move through rows, x ticks one, and r retries the ticked. Enter on a tick box opens its
// row, and in a field presses the button that the field names.
function onKey(event) {
  const { key, target } = event;
  if (key === "Enter" && (target.dataset.enterClicks || (event.repeat && target.matches("button")))) {
    event.preventDefault();
    if (!event.repeat) document.getElementById(target.dataset.enterClicks).click();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("textarea, select, input:not([type=checkbox])")) return;
  const rows = all("[data-row]");
  const row = target.closest("tr, li");
  const at = rows.indexOf(row?.querySelector("[data-row]"));
  const next = { "/": document.querySelector("[type=search]"), j: rows[at + 1], k: rows[at - 1] }[key];
  if (next) {
    event.preventDefault();
    next.focus();
  } else if (key === "x") {
    row?.querySelector("[name=id]")?.click();
  } else if (key === "r" && document.querySelector("[name=id]:checked")) {
    document.getElementById("retry-selected")?.focus();
  } else if (key === "Enter" && target.matches("[type=checkbox]")) {
    event.preventDefault();
    rows[at]?.click();
  }
}

// The second half of a double click must do nothing, even if the answer to the first has put another button under it.
function dropSecondClick(event) {
  if (!event.detail) return; // a key, or a script
  const click = { x: event.clientX, y: event.clientY, at: Date.now() };
  const last = JSON.parse(sessionStorage.getItem("posted"));
  if (last && click.at - last.at < 500 && Math.hypot(click.x - last.x, click.y - last.y) < 8) return event.preventDefault();
  const button = event.target.closest("button");
  if (button?.form && (button.formMethod || button.form.method) === "post") {
    if (event.detail > 1) return event.preventDefault();
    sessionStorage.setItem("posted", JSON.stringify(click));
  }
}

// A page posts once. It may again after a while, since the answer may have been a download, or never have come.
let postedAt = -Infinity;
function postOnce(event) {
  if (event.timeStamp - postedAt < 5000) return event.preventDefault();
  if ((event.submitter?.formMethod || event.target.method) === "post") postedAt = event.timeStamp;
}

// carryFields has a link take along what was typed into the form that it names.
function carryFields({ target }) {
  const link = target.closest("a[data-carries]");
  if (!link) return;
  const url = new URL(link.href);
  for (const field of all("textarea, input:not([type=hidden])", document.getElementById(link.dataset.carries))) {
    if (field.value !== field.defaultValue) url.searchParams.set(field.name, field.value);
  }
  link.href = url;
}

// These listen before the page is drawn.
document.addEventListener("click", dropSecondClick);
document.addEventListener("click", carryFields);
document.addEventListener("submit", postOnce);
document.addEventListener("keydown", onKey);
addEventListener("pageshow", ({ persisted }) => persisted && (postedAt = -Infinity));

document.addEventListener("DOMContentLoaded", () => {
  const { dataset } = document.body;
  showLocalTimes(document);
  all("[data-ticks-all]").forEach(enableTickAll);
  if (dataset.postedFrom) history.replaceState(null, "", dataset.postedFrom);
  if ("keepsCurrent" in dataset) {
    setTimeout(keepCurrent, 500);
    setTimeout(() => document.querySelector(".notice")?.remove(), 8000); // the page has moved on from it
  }
});
