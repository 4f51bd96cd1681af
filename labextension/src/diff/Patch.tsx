/** One patch, in one column or two. A long one is drawn a part at a time, as it is scrolled to. */

import { type ComponentChildren, Fragment } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Line, type Pair, pairUp, parse, runs } from "./lines";
import { piecesOf } from "./pieces";
import { LineRow } from "./Row";

const COLUMNS = 100; // a guess at where lines wrap
const PART_ROWS = 50;
// These are drawn unasked, one after another, so that the browser's search finds their text.
const FIRST_PARTS = 8;
const PAUSE_MS = 50;
const NEAR = { rootMargin: "600px", scrollMargin: "600px" };

export interface Commenting {
  start(line: Line): void;
  editor(line: Line): ComponentChildren;
}

interface Props {
  text: string;
  path?: string;
  split?: boolean;
  commenting?: Commenting;
}

const height = (pair: Pair) =>
  Math.ceil(Math.max(1, ...pair.map((line) => line?.text.length ?? 0)) / COLUMNS);

export function Patch({ text, path = "", split, commenting }: Props) {
  const { lines, pieces, digits, first } = useMemo(() => {
    const lines = parse(text, path);
    const last = lines.reduce((most, line) => Math.max(most, line.before ?? 0, line.after ?? 0), 0);
    const first = lines.find((line) => line.kind !== "gap");
    return { lines, pieces: piecesOf(lines), digits: String(last).length, first };
  }, [text, path]);
  const parts = useMemo(
    () => runs(split ? pairUp(lines) : lines.map((line): Pair => [line, line]), height, PART_ROWS),
    [lines, split],
  );
  const row = (pair: Pair, key: number) => (
    <LineRow
      key={key}
      pair={pair}
      split={split}
      pieces={pieces}
      tabStop={first}
      onComment={commenting?.start}
    />
  );
  return (
    <div
      class={split ? "ja-patch ja-split" : "ja-patch"}
      style={{ "--ja-digits": digits }}
      onKeyDown={stepThroughLines}
    >
      {parts.map((pairs, index) => (
        <Part
          key={`${split} ${index}`}
          pairs={pairs}
          row={row}
          editor={commenting?.editor}
          delay={index < FIRST_PARTS ? index * PAUSE_MS : undefined}
        />
      ))}
    </div>
  );
}

interface PartProps {
  pairs: Pair[];
  row: (pair: Pair, key: number) => ComponentChildren;
  editor?: Commenting["editor"];
  /** When it is drawn, if it has not come near the screen before. */
  delay?: number;
}

function Part({ pairs, row, editor, delay }: PartProps) {
  const box = useRef<HTMLDivElement>(null);
  const [drawn, setDrawn] = useState(false);
  useLayoutEffect(() => {
    if (drawn) return;
    const draw = () => setDrawn(true);
    const timer = delay === undefined ? undefined : setTimeout(draw, delay);
    const observer = new IntersectionObserver(
      (entries) => entries.some((entry) => entry.isIntersecting) && draw(),
      NEAR,
    );
    observer.observe(box.current!);
    return () => {
      clearTimeout(timer);
      observer.disconnect();
    };
  }, [drawn]);
  const guess = useMemo(() => pairs.reduce((sum, pair) => sum + height(pair), 0), [pairs]);
  // Kept between renders, so that typing a comment redraws none of them.
  const rows = useMemo(() => (drawn ? pairs.map(row) : []), [drawn, pairs, !editor]);
  const editors = (pair: Pair, index: number) =>
    [...new Set(pair)].flatMap((line) => {
      const shown = line && editor?.(line);
      return shown ? [<Fragment key={`${index} ${line.kind}`}>{shown}</Fragment>] : [];
    });
  return (
    <div ref={box} class="ja-part" style={{ "--ja-rows": guess }}>
      {rows.flatMap((cells, index) => [cells, ...editors(pairs[index], index)])}
    </div>
  );
}

/** The line numbers are one tab stop, and the arrow keys move among them. */
function stepThroughLines(event: KeyboardEvent): void {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const buttons = by
    ? [...(event.currentTarget as Element).querySelectorAll<HTMLElement>(".ja-number button")]
    : [];
  const at = buttons.indexOf(event.target as HTMLElement);
  if (at < 0) return;
  event.preventDefault();
  buttons[at + by!]?.focus();
}
