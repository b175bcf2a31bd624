// Keeps the page, so that the app opens at once and can say "no network" aloud. Never keeps answers.

const CACHE = "ipos";
const PAGE = new URL("./", location).href;

const refresh = async () => (await caches.open(CACHE)).add(PAGE);

addEventListener("install", (event) => event.waitUntil(refresh().then(() => skipWaiting())));

addEventListener("fetch", (event) => {
  if (event.request.url.split(/[?#]/)[0] !== PAGE) return;
  event.respondWith(caches.match(PAGE).then((kept) => kept ?? fetch(event.request)));
  event.waitUntil(refresh().catch(() => {})); // for the next launch
});
