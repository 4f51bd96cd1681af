import base from "./base.css";
import board from "./board.css";
import cards from "./cards.css";
import controls from "./controls.css";
import diff from "./diff.css";
import rows from "./rows.css";
import text from "./text.css";

export function addStyles(): void {
  if (document.getElementById("ja-styles")) return;
  const textContent = base + controls + text + cards + rows + diff + board;
  document.head.append(
    Object.assign(document.createElement("style"), { id: "ja-styles", textContent }),
  );
}
