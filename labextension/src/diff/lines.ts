/** A unified patch as lines to draw, each with its numbers. */

export interface Line {
  kind: "added" | "removed" | "same" | "gap";
  text: string;
  before?: number;
  after?: number;
  language: string;
}

/** What one row shows: a line in both places, or a removed line and the one that replaced it. */
export type Pair = [Line?, Line?];

const KINDS = { "+": "added", "-": "removed", " ": "same" } as const;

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
export function pairUp(lines: Line[]): Pair[] {
  const rows: Pair[] = [];
  let unmatched = 0;
  for (const line of lines) {
    if (line.kind === "removed") rows.push([line, undefined]);
    else if (line.kind === "added") (rows[unmatched++] ??= [])[1] = line;
    else unmatched = rows.push([line, line]);
  }
  return rows;
}

/** Neighbours in runs, each of which weighs at most `most` or is a single item. */
export function runs<T>(items: T[], weight: (item: T) => number, most: number): T[][] {
  const found: T[][] = [];
  let total = Infinity;
  for (const item of items) {
    total += weight(item);
    if (total > most) {
      found.push([]);
      total = weight(item);
    }
    found.at(-1)!.push(item);
  }
  return found;
}
