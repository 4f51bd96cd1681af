/** One patch, in one column or two. A long one is drawn a part at a time. */

import { type ComponentChildren, Fragment } from "preact";
import { useMemo, useState } from "preact/hooks";
import { number } from "../format";
import { Button } from "../parts/buttons";
import { visible } from "../parts/Visible";
import { colour, type Line, pairUp, parse } from "./lines";

const FIRST = 400;
const MORE = 2500;
const SIGNS = { added: "+", removed: "−", same: "", gap: "" };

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

export function Patch({ text, path = "", split, commenting }: Props) {
  const [limit, setLimit] = useState(FIRST);
  const all = useMemo(() => parse(text, path), [text, path]);
  const rows = useMemo(() => {
    const lines = all.slice(0, limit);
    colour(lines);
    const first = lines.find((line) => line.kind !== "gap");
    const place = (line: Line | undefined, count: number | undefined, entry = false) => (
      <span class={`ja-number ja-${line?.kind ?? "blank"}`}>
        {commenting && line && count ? (
          <button
            type="button"
            class="ja-bare"
            title={`Comment on line ${count}`}
            tabIndex={entry && line === first ? 0 : -1}
            onClick={() => commenting.start(line)}
          >
            {count}
          </button>
        ) : (
          count
        )}
      </span>
    );
    const pairs: [Line?, Line?][] = split ? pairUp(lines) : lines.map((line) => [line, line]);
    return pairs.map(([old, now]) => ({
      lines: old === now ? [old!] : [old, now].filter((line) => !!line),
      // Kept between renders, so that typing a comment redraws none of this.
      cells:
        old?.kind === "gap" ? (
          <div class="ja-gap">{visible(old.text)}</div>
        ) : (
          <div class="ja-diff-row">
            {place(old, old?.before, !now?.after)}
            {split && <Source line={old} />}
            {place(now, now?.after, true)}
            <Source line={now} />
          </div>
        ),
    }));
  }, [all, limit, split, !commenting]);
  return (
    <div class={split ? "ja-patch ja-split" : "ja-patch"} onKeyDown={stepThroughLines}>
      {rows.map(({ lines, cells }, index) => (
        <Fragment key={index}>
          {cells}
          {commenting && lines.map(commenting.editor)}
        </Fragment>
      ))}
      {all.length > limit && (
        <div class="ja-gap">
          <Button look="quiet" onClick={() => setLimit(limit + MORE)}>
            Show more ({number(all.length - limit)} lines left)
          </Button>
        </div>
      )}
    </div>
  );
}

function Source({ line }: { line?: Line }) {
  return (
    <span class={`ja-source ja-${line?.kind ?? "blank"}`} data-sign={line && SIGNS[line.kind]}>
      {line?.tokens!.map(({ text, style, marked }) => (
        <span class={marked ? `${style} ja-marked` : style}>{visible(text)}</span>
      ))}
    </span>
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
