// Keeps the review up to date, and makes a key for the poster.

import "./page.js";
import { complain, post, unsaved } from "./server.js";

function reviewIfDue() {
  if (!unsaved.size) document.querySelector("form[data-due]")?.requestSubmit();
}

addEventListener("refreshed", reviewIfDue);
post("/publish/review"); // Others may have published since the last one.

document.querySelector("#poster").addEventListener("click", async ({ target }) => {
  if (target.id !== "new-key") return;
  try {
    target.form.elements.key.value = (await post("/poster/key")).key;
    complain(target.parentElement, null);
  } catch (error) {
    complain(target.parentElement, `${error.message} Only administrators can make keys.`);
  }
});
