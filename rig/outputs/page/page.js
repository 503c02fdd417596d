import { followLive, make, write } from "./live.js";

const PIECES = {
  k: ["♚", "king"], q: ["♛", "queen"], r: ["♜", "rook"],
  b: ["♝", "bishop"], n: ["♞", "knight"], p: ["♟", "pawn"],
};
const FILES = [..."abcdefgh"];
const AS_TEXT = "\ufe0e"; // Without it some systems draw pawns and arrows as emoji.
const byId = (id) => document.getElementById(id);
const buttons = document.querySelectorAll("[data-press]");
let listed;

function buildBoard() {
  const rows = [8, 7, 6, 5, 4, 3, 2, 1].map((rank) => {
    const cells = FILES.map((file, column) =>
      make("td", { id: file + rank, className: (column + rank) % 2 ? "dark" : "" }));
    return make("tr", {}, make("th", { scope: "row" }, rank), ...cells);
  });
  const files = FILES.map((file) => make("th", { scope: "col" }, file));
  byId("board").append(make("tr", {}, make("td"), ...files), ...rows);
}

function showChess({ board, moves, spelt, note, white_to_move, winner }) {
  const last = moves.at(-1) ?? "";
  for (const cell of byId("board").querySelectorAll("td[id]")) {
    const square = cell.id, piece = board[square], white = Boolean(piece) && piece < "a";
    const [glyph, name] = PIECES[piece?.toLowerCase()] ?? [];
    const label = `${square}, ${piece ? `${white ? "white" : "black"} ${name}` : "empty"}`;
    if (cell.ariaLabel !== label) cell.ariaLabel = label;
    write(cell, piece ? glyph + AS_TEXT : "");
    cell.classList.toggle("white", white);
    cell.classList.toggle("last", last.includes(square));
    cell.classList.toggle("chosen", square.startsWith(spelt.slice(0, 2) || "-"));
  }
  const turn = `${white_to_move ? "White" : "Black"} to move:`;
  write(byId("turn"), winner ? `${winner} has taken the king and won.` : turn);
  write(byId("spelt"), winner ? "" : spelt.padEnd(4, "·"));
  write(byId("note"), note);
  write(byId("moves"), moves.map((move, i) => (i % 2 ? move : `${i / 2 + 1}. ${move}`)).join(" "));
}

function legendEntry({ name, icon, arrows = "", words }) {
  const signs = [...arrows].map((arrow) => arrow + AS_TEXT).join("");
  const picture = icon ? make("img", { src: icon, alt: "" }) : make("span", { ariaHidden: true }, signs);
  const text = make("div", {}, make("b", {}, name), make("p", { className: "hint" }, words));
  return make("li", {}, picture, text);
}

function showLegend({ legend, hands }) {
  if (listed !== legend) byId("legend").replaceChildren(...(listed = legend).map(legendEntry));
  legend.forEach(({ name }, i) =>
    byId("legend").children[i].classList.toggle("held", hands.some((hand) => hand.posture === name)));
}

function show(state) {
  for (const button of buttons) button.disabled = !state.running;
  if (!state.app) return; // The rig has never answered.
  write(byId("name"), state.name);
  write(document.querySelector("title"), state.name ? `${state.name} – handfarm` : "handfarm");
  byId("apps").hidden = state.apps.length < 2;
  for (const button of byId("apps").children) {
    const chosen = button.dataset.press === state.app;
    button.ariaPressed = chosen;
    byId(button.dataset.press).hidden = !chosen;
  }
  write(byId("events"), state.events.join("\n"));
  if (write(byId("text"), state.text)) byId("text").scrollTop = byId("text").scrollHeight;
  if (state.app === "chess") showChess(state.chess);
  showLegend(state);
}

buildBoard();
for (const button of buttons) {
  // If the rig has just gone, the status says so in a moment.
  button.onclick = () => fetch(button.dataset.press, { method: "POST" }).catch(() => {});
}
followLive(byId("live"), show);
