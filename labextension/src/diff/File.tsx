/** One changed file: its heading, and its lines, cells or pictures. */

import { LineCounts } from "../parts/facts";
import { Picture } from "../parts/Picture";
import { visible } from "../parts/Visible";
import type { FileReview } from "../types";
import { type Commenting, Patch } from "./Patch";

export function FileName({ file, author }: { file: FileReview; author?: string }) {
  return (
    <>
      <code>{visible(file.old_path ? `${file.old_path} → ${file.path}` : file.path)}</code>
      {file.change !== "modified" && <span class="ja-tag">{file.change}</span>}
      <span class="ja-muted ja-grow">{author && visible(author)}</span>
      {!file.binary && <LineCounts added={file.added} removed={file.removed} />}
    </>
  );
}

export function FileBody({
  file,
  split,
  commenting,
}: {
  file: FileReview;
  split: boolean;
  commenting: (place: string) => Commenting | undefined;
}) {
  if (file.cells) {
    if (!file.cells.length) return <div class="ja-gap">Only outputs or metadata changed.</div>;
    return (
      <>
        {file.cells.map(({ index, type, change, patch }) => (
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
      </>
    );
  }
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
  return (
    <Patch text={file.patch} path={file.path} split={split} commenting={commenting(file.path)} />
  );
}
