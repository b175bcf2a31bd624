// The app's share of the one catalogue of sentences, which the server writes into the page.

const SENTENCES = JSON.parse(document.querySelector("#sentences").textContent);

/** An entry with a bar has one form for a `count` of 1, and another for more. */
export function words(key, values = {}) {
  const form = SENTENCES[key].split("|").at(values.count === 1 ? 0 : -1);
  return form.replace(/\{(\w+)\}/g, (_, name) => values[name]);
}
