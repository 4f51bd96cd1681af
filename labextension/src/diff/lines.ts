/** A unified patch as lines to draw: numbered, highlighted, and with changed words marked. */

import { diffWordsWithSpace } from "diff";
import { highlight, type Token } from "../parts/highlight";

export interface Line {
  kind: "added" | "removed" | "same" | "gap";
  text: string;
  before?: number;
  after?: number;
  language: string;
  tokens?: (Token & { marked?: boolean })[];
}

const KINDS = { "+": "added", "-": "removed", " ": "same" } as const;
const LONGEST_MARKED = 500;

const extension = (path: string) => path.slice(path.lastIndexOf(".") + 1).toLowerCase();

/** Patches may be cut short or hold several files. Without a `path`, each file is headed by its own. */
export function parse(patch: string, path: string): Line[] {
  const lines: Line[] = [];
  const unended = new Set<Line | undefined>();

  let [before, after, leftBefore, leftAfter, language] = [0, 0, 0, 0, extension(path)];
  for (const text of patch.replace(/\n$/, "").split("\n")) {
    const kind = KINDS[text[0] as keyof typeof KINDS];
    const hunk = text.match(/^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/);
    if (kind && (leftBefore > 0 || leftAfter > 0)) {
      const line: Line = { kind, text: text.slice(1), language };
      if (kind !== "added") [line.before, leftBefore] = [before++, leftBefore - 1];
      if (kind !== "removed") [line.after, leftAfter] = [after++, leftAfter - 1];
      lines.push(line);
    } else if (text.startsWith("\\ ")) {
      unended.add(lines.at(-1));
      lines.push({ kind: "gap", text: text.slice(2), language });
    } else if (hunk) {
      [before, leftBefore, after, leftAfter] = hunk.slice(1).map((count = "1") => Number(count));
      if (lines.length || before > 1) lines.push({ kind: "gap", text, language });
    } else if (text.startsWith("diff --git ")) {
      language = extension(text);
      if (!path) lines.push({ kind: "gap", text: text.replace(/^.* "?b\//, ""), language });
    } else if (
      text &&
      !/^(--- |\+\+\+ |index |(new|deleted) file mode 100644|similarity |rename )/.test(text)
    ) {
      lines.push({ kind: "gap", text, language });
    }
  }
  const code = lines.filter((line) => line.kind !== "gap");
  // Where only some lines end in CR, that is a change worth seeing.
  const ended = code.filter((line) => !unended.has(line));
  if (ended.every((line) => line.text.endsWith("\r"))) {
    for (const line of ended) line.text = line.text.replace(/\r$/, "");
  }
  return lines;
}

/** Rows for two columns, where each removed line faces the line that replaced it. */
export function pairUp(lines: Line[]): [Line?, Line?][] {
  const rows: [Line?, Line?][] = [];
  let unmatched = 0;
  for (const line of lines) {
    if (line.kind === "removed") rows.push([line, undefined]);
    else if (line.kind === "added") (rows[unmatched++] ??= [])[1] = line;
    else unmatched = rows.push([line, line]);
  }
  return rows;
}

export function colour(lines: Line[]): void {
  let start = 0;
  for (let end = 0; end <= lines.length; end++) {
    if (end < lines.length && lines[end].kind !== "gap") continue;
    for (const without of ["added", "removed"]) {
      const side = lines.slice(start, end).filter((line) => line.kind !== without);
      const tokens = highlight(
        side.map((line) => line.text),
        side[0]?.language ?? "",
      );
      side.forEach((line, index) => (line.tokens = tokens[index]));
    }
    start = end + 1;
  }
  for (const [old, now] of pairUp(lines)) if (old && now && old !== now) markWords(old, now);
}

function markWords(old: Line, now: Line): void {
  if (old.text.length + now.text.length > LONGEST_MARKED) return;
  const parts = diffWordsWithSpace(old.text, now.text);
  const kept = parts.filter((part) => !part.added && !part.removed).map((part) => part.value);
  if (kept.join("").trim().length < now.text.trim().length / 2) return; // a rewrite
  for (const [line, own, other] of [
    [old, "removed", "added"],
    [now, "added", "removed"],
  ] as const) {
    const marks = parts.flatMap((part) =>
      part[other] ? [] : Array(part.value.length).fill(part[own]),
    );
    let at = 0;
    line.tokens = line.tokens!.flatMap(({ text, style }) => {
      const pieces: NonNullable<Line["tokens"]> = [];
      for (const unit of text.split("")) {
        const marked = marks[at++];
        if (pieces.at(-1)?.marked === marked) pieces.at(-1)!.text += unit;
        else pieces.push({ text: unit, style, marked });
      }
      return pieces;
    });
  }
}
