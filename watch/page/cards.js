// A card for each posture, pair and gesture. watch/gallery.py draws every picture.

import { ask, make, write } from "./live.js";

const DEGREES_A_PIXEL = 0.6, KEY_DEGREES = 15, PATIENCE_MS = 60_000;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const cards = new Map();
// Of a long recipe, only the cards that are in sight are drawn.
const sight = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) target.card.seen(isIntersecting);
}, { rootMargin: "200px" });

class Card {
  keys = [];
  variant = 0;
  turn = [0, 0];

  constructor({ kind, name }) {
    this.element = document.getElementById("card").content.firstElementChild.cloneNode(true);
    Object.assign(this.element, { card: this }).dataset.kind = kind;
    this.image = this.find(".turnable");
    this.slider = this.find("input");
    this.image.alt = `A hand that shows ${name}`;
    const [label, least, most] = kind === "gesture" ? ["Time", "start", "end"] : ["Range", "open", "closed"];
    this.slider.ariaLabel = `${label} of ${name}`;
    write(this.find("h2"), name);
    write(this.find(".least"), least);
    write(this.find(".most"), most);
    this.listen();
    sight.observe(this.element);
  }

  find(selector) {
    return this.element.querySelector(selector);
  }

  listen() {
    let last;
    this.image.onpointerdown = (event) => {
      this.image.setPointerCapture(event.pointerId);
      last = event;
    };
    this.image.onpointermove = (event) => {
      if (!this.image.hasPointerCapture(event.pointerId)) return;
      this.turnBy([event.clientX - last.clientX, event.clientY - last.clientY], DEGREES_A_PIXEL);
      last = event;
    };
    this.image.onkeydown = (event) => {
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      this.turnBy(ARROWS[event.key], KEY_DEGREES);
    };
    this.slider.oninput = () => this.draw();
    this.find(".face").onclick = () => this.turnBy(this.turn, -1);
    this.find(".play").onclick = () => this.play();
    this.find(".previous").onclick = () => this.choose(this.variant - 1);
    this.find(".next").onclick = () => this.choose(this.variant + 1);
  }

  turnBy(way, degrees) {
    this.turn = this.turn.map((angle, i) => angle + way[i] * degrees);
    this.find(".face").disabled = this.turn.every((angle) => angle === 0);
    this.draw();
  }

  // Takes the variants of a new version, and shows the first that is new. Gives whether one is.
  update(keys) {
    const old = new Set(this.keys), changed = keys.findIndex((key) => !old.has(key));
    this.keys = keys;
    this.choose(changed < 0 ? Math.min(this.variant, keys.length - 1) : changed);
    return changed >= 0;
  }

  choose(variant) {
    this.variant = (variant + this.keys.length) % this.keys.length;
    this.find(".variants").hidden = this.keys.length < 2;
    write(this.find(".number"), `${this.variant + 1} of ${this.keys.length}`);
    this.load();
  }

  seen(visible) {
    this.visible = visible;
    this.load();
  }

  async load() {
    const key = this.keys[this.variant];
    if (!this.visible || key === this.asked) return;
    this.asked = key;
    const facts = await ask(`variant?${key}`, PATIENCE_MS).catch(() => null);
    if (key !== this.asked) return;
    if (!facts) return void (this.asked = null);
    this.facts = { key, ...facts };
    this.find(".problem").hidden = !facts.problem;
    this.find(".drawn").hidden = Boolean(facts.problem);
    write(this.find(".problem"), facts.problem ?? "");
    if (!facts.problem) this.describe(facts);
  }

  describe({ words, steps, step, examples = [], degrees = [], views = "" }) {
    Object.assign(this.slider, { max: steps - 1, value: step });
    write(this.find(".words"), words);
    write(this.find(".views"), views);
    this.find(".examples").replaceChildren(...examples.map((src) => make("img", { src, alt: "" })));
    this.find("details").hidden = !degrees.length;
    this.find("table").replaceChildren(...degrees.map((row, y) =>
      make("tr", {}, ...row.map((cell, x) => make(x && y ? "td" : "th", {}, cell)))));
    this.turnBy([0, 0], 0);
  }

  // One picture is asked for at a time, so a quick drag skips some and never falls behind.
  async draw() {
    if (this.drawing || !this.facts?.steps) return;
    const [yaw, pitch] = this.turn.map(Math.round), { key, pitch: own = 0 } = this.facts;
    const address = `picture?key=${key}&step=${this.slider.value}&yaw=${yaw}&pitch=${pitch + own}`;
    if (address === this.image.dataset.shows) return;
    this.drawing = true;
    const source = await ask(address, PATIENCE_MS).catch(() => null);
    this.drawing = false;
    if (source) Object.assign(this.image, { src: source }).dataset.shows = address;
    if (source || key !== this.facts.key) this.draw();
  }

  play() {
    clearInterval(this.playing);
    this.slider.value = 0;
    this.playing = setInterval(() => {
      if (this.slider.value === this.slider.max) clearInterval(this.playing);
      this.slider.stepUp();
      this.draw();
    }, 1000 / this.facts.fps);
  }
}

export function showCards(root, entries) {
  const old = new Map(cards), changed = [];
  cards.clear();
  for (const entry of entries) {
    const id = `${entry.kind} ${entry.name}`, card = old.get(id) ?? new Card(entry);
    cards.set(id, Object.assign(card, { name: entry.name }));
    if (card.update(entry.variants)) changed.push(card);
  }
  for (const [id, { element }] of old) {
    if (cards.has(id)) continue;
    sight.unobserve(element);
    element.remove();
  }
  // A card that is in its place is left there, and keeps the focus.
  [...cards.values()].forEach(({ element }, i) => {
    if (root.children[i] !== element) root.insertBefore(element, root.children[i] ?? null);
  });
  if (!old.size || !changed.length) return;
  for (const card of cards.values()) card.element.classList.toggle("changed", changed.includes(card));
  changed[0].element.scrollIntoView({ block: "nearest" });
}

export function flagCards(names) {
  const flagged = new Set(names);
  for (const { element, name } of cards.values()) element.classList.toggle("flagged", flagged.has(name));
}
