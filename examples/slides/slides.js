// A slide viewer that a rig drives. docs/kiosk.md says how to start it.
const port = Number(new URLSearchParams(location.search).get("port") ?? 8765);
const stream = new EventSource(`http://127.0.0.1:${port}/events`);
const slides = document.querySelectorAll("section");
const status = document.getElementById("status");
const HOME = { x: 0, y: 0, scale: 1 };
let number = 0, view = HOME, grasped = HOME, zoomed = false;

function show(next, nextView) {
  number = Math.min(Math.max(next, 0), slides.length - 1);
  view = nextView;
  slides.forEach((slide, i) => (slide.hidden = i !== number));
  slides[number].style.transform = `translate(${100 * view.x}vw, ${100 * view.y}vh) scale(${view.scale})`;
}

document.getElementById("reset").onclick = () => show(number, (grasped = HOME));

stream.onmessage = (message) => {
  const { event, posture, cursor } = JSON.parse(message.data);
  if (event === "start" && posture === "next") show(number + 1, HOME);
  if (event === "start" && posture === "previous") show(number - 1, HOME);
  if (event === "press") [grasped, zoomed] = [view, posture === "zoom"];
  if (event === "press" && posture === "pinch" && cursor) {
    document.elementFromPoint(cursor[0] * innerWidth, cursor[1] * innerHeight)?.click();
  }
};

stream.addEventListener("frame", (message) => {
  const { hands, zoom, awake } = JSON.parse(message.data);
  const drag = hands.find((hand) => hand.drag)?.drag;
  if (zoom) show(number, { ...grasped, scale: grasped.scale * zoom });
  else if (drag && !zoomed) show(number, { ...grasped, x: grasped.x + drag[0], y: grasped.y + drag[1] });
  status.textContent = awake === false ? "Raise an open hand to begin." : `${number + 1} of ${slides.length}`;
  document.getElementById("cursors").replaceChildren(...hands.filter((hand) => hand.cursor).map(ring));
});

function ring({ cursor: [x, y], pinch }) {
  const mark = Object.assign(document.createElement("div"), { className: "cursor" });
  Object.assign(mark.style, { left: `${100 * x}%`, top: `${100 * y}%`, background: `rgb(255 204 51 / ${pinch})` });
  return mark;
}

stream.onerror = () => {
  status.textContent = "The rig is not running.";
  document.getElementById("cursors").replaceChildren();
};
