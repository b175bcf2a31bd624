// Files dropped anywhere on the page, or chosen, go into the building's folder.

import { follow, showStep } from "./page.js";
import { complain, post, unsaved } from "./server.js";

const zone = document.querySelector("#drop");
const named = (files) => files.map((file) => [file.name, file]);

/** Yields [name, File] for a dropped file, or for all in a dropped folder. */
async function* filesIn(entry) {
  if (entry.isFile) {
    yield [entry.fullPath.slice(1), await new Promise((found, failed) => entry.file(found, failed))];
    return;
  }
  const reader = entry.createReader();
  const next = () => new Promise((found, failed) => reader.readEntries(found, failed));
  for (let entries = await next(); entries.length; entries = await next()) {
    for (const child of entries) yield* filesIn(child);
  }
}

/** Not `fetch`, which tells nothing of an upload's progress. */
function put(url, file, onBytes) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.upload.onprogress = (event) => onBytes(event.loaded);
    request.onloadend = () => {
      if (request.status === 200) resolve();
      else reject(new Error(request.response?.error ?? `${file.name} could not be copied.`));
    };
    request.open("PUT", url);
    request.send(file);
  });
}

async function add(sources) {
  const batch = `/arrivals/${crypto.randomUUID()}`;
  const copying = document.createElement("i");
  unsaved.add(copying);
  try {
    const files = [];
    for (const source of sources) for await (const each of source) files.push(each);
    const total = files.reduce((sum, [, file]) => sum + file.size, 1);
    let sent = 0;
    for (const [name, file] of files) {
      await put(`${batch}?${new URLSearchParams({ name })}`, file, (bytes) =>
        showStep("Copying files", (sent + bytes) / total),
      );
      sent += file.size;
    }
    showStep(null);
    const reply = await post(batch, { place: zone.dataset.place ?? "" });
    unsaved.delete(copying);
    if (!unsaved.size) follow(reply);
  } catch (error) {
    unsaved.delete(copying);
    showStep(null);
    complain(zone, error.message);
  }
  dispatchEvent(new Event("saved"));
}

zone?.querySelector("input").addEventListener("change", ({ target }) => {
  add([named([...target.files])]);
  target.value = "";
});
addEventListener("dragover", (event) => {
  event.preventDefault();
  zone?.classList.add("over");
});
addEventListener("dragleave", () => zone?.classList.remove("over"));
addEventListener("drop", (event) => {
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  event.preventDefault();
  zone?.classList.remove("over");
  if (!zone || !items.length) return;
  const filesOf = (item, entry = item.webkitGetAsEntry()) =>
    entry ? filesIn(entry) : named([item.getAsFile()]);
  add(items.map((item) => filesOf(item)));
});
