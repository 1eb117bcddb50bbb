// Comforts for the steps of a bulk send, which all work without this file.
"use strict";

const step = document.getElementById("step");

// What is typed is saved at each pause, so that the browser's Back button and a closed tab lose nothing.
let unsaved = null;
function save() {
  if (unsaved === null) return;
  clearTimeout(unsaved);
  unsaved = null;
  const body = new URLSearchParams(new FormData(step));
  body.set("quietly", "1");
  fetch(step.action, { method: "POST", body, keepalive: String(body).length < 60000 }).catch(() => {});
}
function saveSoon() {
  clearTimeout(unsaved);
  unsaved = setTimeout(save, 500);
}
if ("savesItself" in step.dataset) {
  step.addEventListener("input", saveSoon);
  step.addEventListener("submit", () => { clearTimeout(unsaved); unsaved = null; });
  addEventListener("pagehide", save);
}

step.addEventListener("change", ({ target }) => "showsAnew" in target.dataset && step.requestSubmit(document.getElementById("show")));

// A column goes in where the cursor last was.
let typingIn = step.elements.markdown;
step.addEventListener("focusin", ({ target }) => "takesColumns" in target.dataset && (typingIn = target));
for (const button of step.querySelectorAll("[name=insert]")) {
  button.type = "button";
  button.addEventListener("click", () => {
    const field = typingIn.checkVisibility() ? typingIn : step.elements.subject;
    field.setRangeText(button.value, field.selectionStart, field.selectionEnd, "end");
    field.focus();
    saveSoon();
  });
}

const { zone, at } = step.elements;
if (zone && !zone.value && !at.value) zone.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
