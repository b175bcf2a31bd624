// Short sounds and vibrations, which are on time even while the voice is busy.

// Each has tones in hertz, where it comes from between the ears, and a pattern of buzzes in milliseconds.
const SIGNALS = {
  shutter: { tones: [1800, 1200], seconds: 0.04, pan: 0, buzz: [30] },
  left: { tones: [660, 440], seconds: 0.12, pan: -1, buzz: [300] },
  right: { tones: [660, 990], seconds: 0.12, pan: 1, buzz: [100, 80, 100] },
  turned: { tones: [1320], seconds: 0.1, pan: 0, buzz: [40] },
  hazard: { tones: [880, 620, 880, 620], seconds: 0.09, pan: 0, buzz: [80, 50, 80, 50, 80, 50, 80] },
  stop: { tones: [220], seconds: 0.4, pan: 0, buzz: [600] },
  arrived: { tones: [523, 659, 784, 1047], seconds: 0.12, pan: 0, buzz: [100, 80, 100, 80, 400] },
};

let audio = null;

export function play(name) {
  const { tones, seconds, pan, buzz } = SIGNALS[name];
  navigator.vibrate?.(buzz); // iOS has none.
  if (!audio) return;
  for (const [number, frequency] of tones.entries()) {
    const start = audio.currentTime + number * seconds;
    const tone = new OscillatorNode(audio, { frequency, type: "triangle" });
    const volume = new GainNode(audio);
    volume.gain.setValueAtTime(0.4, start).exponentialRampToValueAtTime(0.02, start + seconds);
    tone.connect(volume).connect(new StereoPannerNode(audio, { pan })).connect(audio.destination);
    tone.start(start);
    tone.stop(start + seconds);
  }
}

/** Sound can start only inside a tap. */
function tapped() {
  if (navigator.audioSession) navigator.audioSession.type = "playback"; // or iOS's silent switch mutes it
  audio ??= new AudioContext();
  audio.resume();
}

addEventListener("click", tapped, { capture: true });
