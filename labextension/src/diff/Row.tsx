/** One row of a patch: its line numbers and its source. */

import { useState } from "preact/hooks";
import { More } from "../parts/buttons";
import { visible } from "../parts/Visible";
import type { Line, Pair } from "./lines";
import type { Piece } from "./pieces";

const SIGNS = { added: "+", removed: "−", same: "", gap: "" };
// Characters of one line that are shown at first.
const PAGE = 10_000;

interface Props {
  pair: Pair;
  split?: boolean;
  pieces: (line: Line) => Piece[];
  tabStop?: Line;
  onComment?: (line: Line) => void;
}

export function LineRow({ pair: [old, now], split, pieces, tabStop, onComment }: Props) {
  if (old?.kind === "gap") return <div class="ja-gap">{visible(old.text)}</div>;
  const number = (line: Line | undefined, count: number | undefined, mayStop: boolean) => (
    <span class={`ja-number ja-${line?.kind ?? "blank"}`}>
      {onComment && line && count ? (
        <button
          type="button"
          class="ja-bare"
          title={`Comment on line ${count}`}
          tabIndex={mayStop && line === tabStop ? 0 : -1}
          onClick={() => onComment(line)}
        >
          {count}
        </button>
      ) : (
        count
      )}
    </span>
  );
  const source = (line?: Line) => (
    <span class={`ja-source ja-${line?.kind ?? "blank"}`} data-sign={line && SIGNS[line.kind]}>
      {line && (line.text.length > PAGE ? <Long text={line.text} /> : pieces(line).map(piece))}
    </span>
  );
  return (
    <div class="ja-diff-row">
      {number(old, old?.before, old !== now || !now?.after)}
      {split && source(old)}
      {number(now, now?.after, true)}
      {source(now)}
    </div>
  );
}

function piece({ text, style, marked }: Piece) {
  if (!style && !marked) return visible(text);
  return <span class={marked ? `${style} ja-marked` : style}>{visible(text)}</span>;
}

function Long({ text }: { text: string }) {
  const [limit, setLimit] = useState(PAGE);
  return (
    <>
      {visible(text.slice(0, limit))}
      <More left={text.length - limit} onClick={() => setLimit(2 * limit)} />
    </>
  );
}
