// The live source, as rig/outputs/monitor.py serves it: status, picture, hands and messages.

const HEADLINES = {
  waiting: "Waiting for the first frame.",
  live: "Live",
  asleep: "Asleep, until someone wakes it.",
  stalled: "Frames have stopped.",
  lost: "The camera is lost.",
  damaged: "This frame cannot be read.",
  silent: "The rig does not answer.",
  ended: "The run has ended.",
  failed: "The run stopped with an error.",
};
const OVER = ["ended", "failed"];
const PATIENCE_MS = 4000, RETRY_MS = 1000;
const READING_MS = 400; // Numbers that change with every frame cannot be read.

// Users' words only ever go in as text. Unchanged text is left alone, so it can be selected.
export function write(element, text) {
  const changed = element.textContent !== text;
  if (changed) element.textContent = text;
  return changed;
}

export function make(name, properties = {}, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children);
  return element;
}

export async function ask(address, patience = PATIENCE_MS) {
  return (await fetch(address, { signal: AbortSignal.timeout(patience) })).json();
}

function detail(hand) {
  const parts = hand.side ? [`${hand.side} hand`] : [];
  const confidence = `confidence ${hand.confidence.toFixed(2)}`;
  if (hand.posture) parts.push(confidence);
  else if (hand.candidates.length) {
    const short = hand.confidence < hand.threshold ? `, needs ${hand.threshold.toFixed(2)}` : "";
    parts.push(`nearest ${hand.candidates[0].posture}`, confidence + short);
  }
  return parts.join(", ");
}

function handCard() {
  const lines = ["posture", "hint", "reason"].map((className) => make("p", { className }));
  return make("div", { className: "hand" }, make("img", { alt: "" }), make("div", {}, ...lines));
}

function showHands(cards, { hands, legend }) {
  while (cards.children.length > hands.length) cards.lastChild.remove();
  while (cards.children.length < hands.length) cards.append(handCard());
  hands.forEach((hand, i) => {
    const card = cards.children[i], [icon, name, hint, reason] = card.querySelectorAll("img, p");
    const changed = write(name, hand.posture ?? "no posture");
    if (!changed && performance.now() - card.written < READING_MS) return;
    card.written = performance.now();
    card.classList.toggle("none", !hand.posture);
    write(hint, detail(hand));
    write(reason, hand.posture ? "" : hand.reasons.join("\n"));
    const shown = hand.posture ?? hand.candidates[0]?.posture;
    const source = legend.find((entry) => entry.name === shown)?.icon;
    icon.hidden = !source;
    if (source && icon.src !== source) icon.src = source;
  });
}

function showMessages(list, messages) {
  if (list.shown === JSON.stringify(messages)) return;
  list.shown = JSON.stringify(messages);
  // A long message is cut to two lines until it is opened.
  const lines = messages.map(({ kind, text, at }) =>
    make("details", { className: kind }, make("summary", {}, `${at} ${kind}: ${text}`)));
  list.replaceChildren(...lines);
}

function livePanel(root) {
  const messages = make("div", { id: "messages", role: "log" });
  const status = make("p", { id: "status", role: "status" }), fps = make("p", { id: "fps" });
  const picture = make("img", { id: "picture", alt: "The frame, with each hand's skeleton" });
  const details = make("p", { id: "details" }), hands = make("div", { id: "hands" });
  const stage = make("div", { className: "stage" },
    make("div", { className: "bar" }, status, fps),
    make("div", { className: "screen" }, picture, details), hands);
  picture.hidden = true;
  root.classList.add("live");
  root.append(messages, stage);
  return (state) => {
    stage.dataset.status = state.status;
    write(status, HEADLINES[state.status]);
    write(details, state.details);
    write(fps, state.fps === null ? "" : `${state.fps.toFixed(0)} frames a second`);
    if (state.picture) picture.src = state.picture;
    picture.hidden = state.picture === undefined;
    showHands(hands, state);
    showMessages(messages, state.messages);
  };
}

// Fill `root` and keep it current, through a run's end and into any new run on this port.
// `onState` gets each state, with the model's `legend`, and `running` while the rig answers.
export async function followLive(root, onState = () => {}) {
  const show = livePanel(root), tab = Math.random().toString(36).slice(2);
  let state = { messages: [], legend: [] };
  for (;;) {
    try {
      const shown = state.running ? state.frame : "";
      const next = await ask(`live?tab=${tab}&shown=${shown}${document.hidden ? "&hidden=1" : ""}`);
      const running = !OVER.includes(next.status), known = next.model === state.model;
      // The end is shown even if the server has gone before it could be asked for its model.
      const legend = known ? state.legend : await ask("model").catch((error) => {
        if (running) throw error;
        return [];
      });
      state = { ...next, running, legend };
    } catch {
      const silence = { status: "silent", details: "", fps: null, hands: [], picture: undefined };
      if (!OVER.includes(state.status)) state = { ...state, ...silence, running: false };
    }
    show(state);
    onState(state);
    if (!state.running) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
