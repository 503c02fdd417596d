// The page of `handfarm watch`. It asks watch/board.py for news a few times a second.

import { flagCards, showCards } from "./cards.js";
import { revealMistake, showFiles } from "./listing.js";
import { ask, followLive, make, write } from "./live.js";

const PERIOD_MS = 100, RETRY_MS = 1000;
const byId = (id) => document.getElementById(id);

function headline({ mistakes, model, doing }) {
  if (mistakes) {
    const running = model ? "The last good model is still in use." : "There is no model yet.";
    return ["wrong", `${mistakes} mistake${mistakes > 1 ? "s" : ""}. ${running}`];
  }
  if (model === "current") return ["ready", "The model is up to date."];
  return ["busy", `${doing?.[0] ?? "Starting"}…${model ? " An older model is in use." : ""}`];
}

function showWork(state) {
  const [kind, text] = headline(state), [, done, total] = state.doing ?? [];
  document.body.dataset.work = kind;
  write(byId("work"), text);
  Object.assign(byId("progress"), { hidden: kind !== "busy", value: done / total || 0 });
}

function showFindings({ checked, doing, mistakes }) {
  const findings = byId("findings");
  const text = checked?.text ?? (mistakes && !doing ? "Mend the mistakes first." : "Waiting for the check.");
  flagCards(checked?.flagged ?? []);
  if (findings.shown === text) return false;
  findings.shown = text;
  // Each finding begins at the margin, and the last line is the summary.
  const lines = text.split("\n"), kind = (line, i) =>
    i === lines.length - 1 ? "hint" : line.startsWith(" ") ? "advice" : "finding";
  findings.replaceChildren(...lines.map((line, i) => make("p", { className: kind(line, i) }, line.trim())));
  return true;
}

function show(state) {
  if (state.recipe) {
    write(byId("name"), state.recipe.name);
    document.title = `${state.recipe.name} – handfarm`;
    showFiles(byId("files"), state.recipe.files);
    showCards(byId("cards"), state.recipe.cards);
    byId("stale").hidden = !state.recipe.stale;
  }
  if (state.live && byId("source").hidden) {
    byId("source").hidden = false;
    followLive(byId("source"));
  }
  showWork(state);
  // The findings take their room from the text.
  if (showFindings(state) || state.recipe) revealMistake(byId("files"));
}

for (let revision = ""; ; ) {
  const state = await ask(`recipe?${revision}`).catch(() => null);
  if (state) {
    show(state);
    revision = state.revision;
  } else {
    document.body.dataset.work = "silent";
    write(byId("work"), "handfarm watch has stopped. This page no longer follows the file.");
    byId("progress").hidden = true;
  }
  await new Promise((resolve) => setTimeout(resolve, state ? PERIOD_MS : RETRY_MS));
}
