// The recipe's text, with each mistake under its line.

import { make } from "./live.js";

const MOST_LINES = 2000, NEAR = 5; // Of a longer file, only the start and what is near a mistake.

function listing({ lines, mistakes }) {
  const list = make("ol");
  lines.forEach((text, i) => {
    if (i >= MOST_LINES && !mistakes.some(({ line }) => Math.abs(line - i - 1) <= NEAR)) return;
    const item = make("li", { value: i + 1 }, make("code", {}, text));
    for (const mistake of mistakes.filter(({ line }) => line === i + 1)) {
      item.append(make("p", { className: "mistake" }, mistake.text));
    }
    list.append(item);
  });
  const unplaced = mistakes.filter(({ line }) => !line || line > lines.length);
  return [...unplaced.map(({ text }) => make("p", { className: "mistake" }, text)), list];
}

export function showFiles(root, [recipe, ...included]) {
  const opened = new Set([...root.querySelectorAll("[open] summary")].map((own) => own.textContent));
  root.replaceChildren(...listing(recipe), ...included.map((file) =>
    make("details", { open: file.mistakes.length > 0 || opened.has(file.name) },
      make("summary", {}, file.name), ...listing(file))));
}

export function revealMistake(root) {
  const first = root.querySelector(".mistake");
  if (first) root.scrollTop = first.offsetTop - root.clientHeight / 4;
}
