/** A patch's lines highlighted, and with their changed words marked. */

import { type ChangeObject, diffWordsWithSpace } from "diff";
import { highlight, type Token } from "../parts/highlight";
import { type Line, runs } from "./lines";

export type Piece = Token & { marked?: boolean };

// In characters. A string or a comment is recognised only within one passage.
const LONGEST_PASSAGE = 50_000;
const LONGEST_MARKED = 500;

/** Gives any line's pieces, working out only the passage that it is in. */
export function piecesOf(lines: Line[]): (line: Line) => Piece[] {
  const weight = (line: Line) => (line.kind === "gap" ? Infinity : line.text.length + 1);
  const passages = new Map<Line, Line[]>();
  for (const passage of runs(lines, weight, LONGEST_PASSAGE)) {
    for (const line of passage) passages.set(line, passage);
  }
  const pieces = new Map<Line, Piece[]>();
  return (line) => {
    if (!pieces.has(line)) colour(passages.get(line)!, pieces);
    return pieces.get(line)!;
  };
}

function colour(passage: Line[], pieces: Map<Line, Piece[]>): void {
  for (const without of ["added", "removed"]) {
    const side = passage.filter((line) => line.kind !== without);
    const texts = side.map((line) => line.text);
    const tokens = highlight(texts, passage[0].language);
    side.forEach((line, index) => pieces.set(line, tokens[index]));
  }
  for (const [old, now] of replacements(passage)) {
    if (old.text.length + now.text.length > LONGEST_MARKED) continue;
    const words = diffWordsWithSpace(old.text, now.text);
    const kept = words.map((word) => (word.added || word.removed ? "" : word.value)).join("");
    if (kept.trim().length < now.text.trim().length / 2) continue; // a rewrite
    pieces.set(
      old,
      mark(
        pieces.get(old)!,
        words.filter((word) => !word.added),
      ),
    );
    pieces.set(
      now,
      mark(
        pieces.get(now)!,
        words.filter((word) => !word.removed),
      ),
    );
  }
}

/** Only where as many lines came as went is it known which became which. */
function replacements(passage: Line[]): [Line, Line][] {
  const changes = runs(passage, (line) => (line.kind === "same" ? Infinity : 0), 0);
  return changes.flatMap((change) => {
    const { removed = [], added = [] } = Object.groupBy(change, (line) => line.kind);
    if (removed.length !== added.length) return [];
    return removed.map((old, index): [Line, Line] => [old, added[index]]);
  });
}

function mark(tokens: Token[], words: ChangeObject<string>[]): Piece[] {
  const marks = words.flatMap((word) => Array(word.value.length).fill(word.added || word.removed));
  let at = 0;
  return tokens.flatMap(({ text, style }) => {
    const pieces: Piece[] = [];
    for (const unit of text.split("")) {
      const marked = marks[at++];
      if (pieces.at(-1)?.marked === marked) pieces.at(-1)!.text += unit;
      else pieces.push({ text: unit, style, marked });
    }
    return pieces;
  });
}
