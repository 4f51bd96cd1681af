/** One changed file: its heading, and its lines, cells or pictures. */

import { useState } from "preact/hooks";
import { More } from "../parts/buttons";
import { LineCounts } from "../parts/facts";
import { Picture } from "../parts/Picture";
import { prose, visible } from "../parts/Visible";
import type { FileReview } from "../types";
import { type Commenting, Patch } from "./Patch";

const CELLS = 30;

export function FileName({ file, author }: { file: FileReview; author?: string }) {
  const whole = file.old_path ? `${file.old_path} → ${file.path}` : file.path;
  const start = whole.length - file.path.split("/").at(-1)!.length;
  return (
    <>
      <span class="ja-path" title={whole}>
        <code>{visible(whole.slice(0, start))}</code>
        <code>{visible(whole.slice(start))}</code>
      </span>
      {file.change !== "modified" && <span class="ja-tag">{file.change}</span>}
      <span class="ja-muted ja-grow ja-author">{author && prose(author)}</span>
      {!file.binary && <LineCounts added={file.added} removed={file.removed} />}
    </>
  );
}

interface Props {
  file: FileReview;
  split: boolean;
  commenting: (place: string) => Commenting | undefined;
}

export function FileBody({ file, split, commenting }: Props) {
  if (file.cells) return <Cells file={file} split={split} commenting={commenting} />;
  if (file.before || file.after) {
    const sides = Object.entries({ Before: file.before, After: file.after });
    return (
      <div class="ja-figures ja-pictures">
        {sides.map(
          ([side, url]) =>
            url && (
              <figure>
                <figcaption>{side}</figcaption>
                <Picture url={url} alt={`${file.path}: ${side}`} />
              </figure>
            ),
        )}
      </div>
    );
  }
  if (file.binary) return <div class="ja-gap">A binary file.</div>;
  if (!file.patch || !/^(@@|old mode) /m.test(file.patch)) {
    return file.truncated ? null : (
      <div class="ja-gap">{file.change === "added" ? "An empty file." : "No lines changed."}</div>
    );
  }
  const twoSides = file.change !== "added" && file.change !== "deleted";
  return (
    <Patch
      text={file.patch}
      path={file.path}
      split={split && twoSides}
      commenting={commenting(file.path)}
    />
  );
}
function Cells({ file, split, commenting }: Props) {
  const [limit, setLimit] = useState(CELLS);
  const cells = file.cells!;
  if (!cells.length) return <div class="ja-gap">Only outputs or metadata changed.</div>;
  return (
    <>
      {cells.slice(0, limit).map(({ index, type, change, patch }) => (
        <>
          <div class="ja-gap">
            Cell {index + 1} · {type} · {change}
          </div>
          <Patch
            text={patch}
            path={type === "code" ? ".py" : ".md"}
            split={split}
            commenting={commenting(`${file.path} cell ${index + 1}`)}
          />
        </>
      ))}
      <More left={cells.length - limit} onClick={() => setLimit(limit + 2 * CELLS)} />
    </>
  );
}
