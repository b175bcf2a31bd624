// Runs before the app. It shows the camera a scene, and records what a visitor would hear and feel.
// Like iOS, it drops all speech until some has been asked for inside a tap. Like Safari before 27, `cancel`
// also drops whatever is queued in the same tick.

const phone = {
  app: [],
  cut: [],
  reader: [],
  tones: [],
  buzzes: [],
  locks: 0,
  rate: 1,
  wordMs: 0,
  scene: null,
};
window.phone = phone;
let [unlocked, cancelling, talking] = [false, false, null];

speechSynthesis.speak = (utterance) => {
  unlocked ||= window.event?.type === "click" && window.event.isTrusted;
  if (!unlocked || cancelling || !utterance.text) return;
  phone.app.push(utterance.text);
  phone.rate = utterance.rate;
  utterance.dispatchEvent(new Event("start"));
  const end = () => {
    talking = null;
    utterance.dispatchEvent(new Event("end"));
  };
  talking = { text: utterance.text, timer: setTimeout(end, phone.wordMs * utterance.text.split(" ").length) };
};
speechSynthesis.cancel = () => {
  if (talking) phone.cut.push(talking.text);
  clearTimeout(talking?.timer);
  [talking, cancelling] = [null, true];
  setTimeout(() => {
    cancelling = false;
  });
};

new MutationObserver((changes) => {
  for (const { target, addedNodes } of changes) {
    const live = target.closest?.("[aria-live=polite], [aria-live=assertive], [role=status], [role=alert]");
    const isHidden = document.querySelector("dialog[open]")?.contains(target) === false;
    if (live && !isHidden) phone.reader.push(...[...addedNodes].map((node) => node.textContent));
  }
}).observe(document, { childList: true, subtree: true });

const startTone = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (when) {
  phone.tones.push(this.frequency.value);
  startTone.call(this, when);
};
navigator.vibrate = (pattern) => phone.buzzes.push(pattern);
navigator.audioSession = { type: "auto" };
navigator.wakeLock.request = async () => {
  phone.locks += 1;
  return { release: () => phone.locks-- };
};

phone.show = async (bytes) => {
  phone.scene = await createImageBitmap(
    new Blob([Uint8Array.from(atob(bytes), (byte) => byte.charCodeAt())]),
  );
};
for (const [name, side] of Object.entries({ videoWidth: "width", videoHeight: "height" })) {
  Object.defineProperty(HTMLVideoElement.prototype, name, { get: () => phone.scene?.[side] ?? 64 });
}
for (const { prototype } of [CanvasRenderingContext2D, OffscreenCanvasRenderingContext2D]) {
  const draw = prototype.drawImage;
  prototype.drawImage = function (video, ...where) {
    draw.call(this, phone.scene ?? video, ...where);
  };
}

// From a shutter until its reply, which takes real time even while the clock is frozen.
const [encode, send] = [HTMLCanvasElement.prototype.toBlob, fetch];
HTMLCanvasElement.prototype.toBlob = function (...how) {
  phone.isBusy = true;
  encode.call(this, ...how);
};
window.fetch = (...request) => {
  const reply = send(...request);
  const done = () => {
    phone.isBusy = false;
  };
  reply.then(done, done);
  return reply;
};
