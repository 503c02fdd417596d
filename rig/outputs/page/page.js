"use strict";

const PIECES = { k: "♚", q: "♛", r: "♜", b: "♝", n: "♞", p: "♟" };
const AS_TEXT = "\ufe0e"; // Without it some systems draw the pawn as an emoji.
const PERIOD_MS = 33;
const byId = (id) => document.getElementById(id);

// Users' words only ever go in as text. Unchanged text is left alone, so it can be selected.
function write(element, text) {
  const changed = element.textContent !== text;
  if (changed) element.textContent = text;
  return changed;
}

function showHands(hands) {
  const cards = byId("hands");
  while (cards.children.length > hands.length) cards.lastChild.remove();
  while (cards.children.length < hands.length) {
    cards.append(byId("hand").content.firstElementChild.cloneNode(true));
  }
  hands.forEach((hand, i) => {
    const card = cards.children[i], icon = card.querySelector("img");
    const shown = hand.candidates.find((c) => c.posture === hand.posture);
    const detail = shown ? shown.score.toFixed(2) : `nearest ${hand.candidates[0].posture}`;
    write(card.querySelector(".posture"), hand.posture ?? "–");
    write(card.querySelector(".hint"), hand.side ? `${hand.side} hand, ${detail}` : detail);
    if (!hand.icon) icon.removeAttribute("src");
    else if (icon.src !== hand.icon) icon.src = hand.icon;
  });
}

function showChess({ board, moves, spelt, note, white_to_move }) {
  const last = moves.at(-1) ?? "";
  for (const cell of byId("board").children) {
    const square = cell.id, piece = board[square];
    write(cell, piece ? PIECES[piece.toLowerCase()] + AS_TEXT : "");
    cell.classList.toggle("white", Boolean(piece) && piece < "a");
    cell.classList.toggle("last", last.includes(square));
    cell.classList.toggle("chosen", square.startsWith(spelt.slice(0, 2) || "-"));
  }
  write(byId("turn"), white_to_move ? "White to move:" : "Black to move:");
  write(byId("spelt"), spelt.padEnd(4, "·"));
  write(byId("note"), note);
  write(byId("moves"), moves.map((move, i) => (i % 2 ? move : `${i / 2 + 1}. ${move}`)).join(" "));
}

function show(state) {
  if (state.picture) Object.assign(byId("picture"), { src: state.picture, hidden: false });
  const waiting = state.frame === undefined ? "Waiting for the first frame." : "";
  write(byId("status"), state.ended ? "The source has ended." : (state.problem ?? waiting));
  write(byId("fps"), state.fps.toFixed(0));
  write(byId("events"), state.events.join("\n"));
  if (write(byId("text"), state.text)) byId("text").scrollTop = byId("text").scrollHeight;
  showHands(state.hands);
  showChess(state.chess);
}

async function follow() {
  for (let shown = "", ended = false; ; ) {
    let pause = new Promise((resolve) => setTimeout(resolve, PERIOD_MS));
    try {
      const state = await (await fetch(`state?${shown}`)).json();
      show(state);
      [shown, ended] = [state.frame ?? "", state.ended];
    } catch {
      write(byId("status"), "The rig does not answer.");
      pause = new Promise((resolve) => setTimeout(resolve, 1000));
    }
    if (ended) return;
    await pause;
  }
}

for (let rank = 8; rank >= 1; rank--) {
  [..."abcdefgh"].forEach((file, column) => {
    const cell = Object.assign(document.createElement("div"), { id: file + rank });
    cell.className = (column + rank) % 2 ? "dark" : "";
    cell.dataset.label = (rank === 1 ? file : "") + (column === 0 ? rank : "");
    byId("board").append(cell);
  });
}
for (const button of document.querySelectorAll("[data-press]")) {
  button.onclick = () => fetch(button.dataset.press, { method: "POST" });
}
follow();
