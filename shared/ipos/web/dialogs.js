// The list to choose from, and the settings.

import { preferences, remember } from "./preferences.js";
import * as voice from "./voice.js";
import { words } from "./words.js";

const SEARCH_ABOVE = 12; // choices
const TYPING_MS = 800;
// Letters that are not a plain one plus an accent.
const PLAIN = { ø: "o", æ: "ae", œ: "oe", ß: "ss", ł: "l", đ: "d", ð: "d", þ: "th", ı: "i" };

const chooser = document.querySelector("#chooser");
const choices = document.querySelector("#choices");
const search = document.querySelector("#search");
const matches = document.querySelector("#matches");
const settings = document.querySelector("#settings");
let typing = null;

/** `options` are {label, pick}, and `also` for more words to be found by. `pick` runs inside the tap. */
export function offer(title, options) {
  document.querySelector("#chooser-title").textContent = words(title);
  document.querySelector("#search-field").hidden = options.length <= SEARCH_ABOVE;
  search.value = matches.textContent = "";
  choices.replaceChildren(...options.map(itemFor));
  chooser.showModal();
  (options.length > SEARCH_ABOVE ? search : choices.querySelector("button")).focus();
}

/** Options for the places of a building. Those that share a name are told apart by their floor. */
export function placeOptions(destinations, pick) {
  const uses = new Map();
  for (const { say } of destinations) uses.set(say, uses.has(say));
  return destinations
    .map(({ place, say, within, kind }) => {
      const label = uses.get(say) ? `${say}, ${within ?? place}` : say;
      return { label, also: [place, within, kind].join(" "), pick: () => pick({ place, say: label }) };
    })
    .sort((one, other) => one.label.localeCompare(other.label, "en", { numeric: true }));
}

/** `changed` is called whenever the user changes a preference. */
export function openSettings(changed) {
  for (const input of settings.querySelectorAll("input")) {
    input.checked = preferences[input.name] === input.value;
  }
  settings.onchange = ({ target }) => {
    remember(() => ({ [target.name]: target.value }));
    changed(target);
  };
  settings.showModal();
}

function itemFor({ label, also = "", pick }) {
  const item = document.createElement("li");
  const button = item.appendChild(document.createElement("button"));
  item.dataset.words = simplified(`${label} ${also}`);
  button.textContent = label;
  button.onclick = () => {
    chooser.close();
    pick();
  };
  return item;
}

/** Every word must be there, in any order. "7" does not find 17. */
function filter() {
  const wanted = simplified(search.value).split(" ");
  const patterns = wanted.map((word) => new RegExp(/^\d/.test(word) ? `(^|\\D)${word}` : word));
  for (const item of choices.children) item.hidden = !patterns.every((each) => each.test(item.dataset.words));
  const count = choices.querySelectorAll("li:not([hidden])").length;
  matches.textContent = words(count ? "matches" : "no_matches", { count });
  clearTimeout(typing);
  typing = setTimeout(() => chooser.open && voice.say(matches.textContent, { unseen: true }), TYPING_MS);
}

function simplified(text) {
  const plain = [...text.toLowerCase().normalize("NFKD")].map((letter) => PLAIN[letter] ?? letter).join("");
  return plain.replace(/[\s/_]+/g, " ").replace(/[^\p{Letter}\p{Number} ]|ʼ/gu, "");
}

search.oninput = filter;
for (const button of document.querySelectorAll(".close")) {
  button.onclick = () => button.closest("dialog").close();
}
