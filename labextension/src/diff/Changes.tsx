/** The files that some agents changed. */

import { useState } from "preact/hooks";
import type { Recipient } from "../agent/Instruction";
import { counted, number, toggled } from "../format";
import { useCall, useQuery } from "../hooks";
import { Button, Fold, Pending } from "../parts/controls";
import { LineCounts } from "../parts/facts";
import { Picture } from "../parts/Markdown";
import { visible } from "../parts/Visible";
import type { FileReview } from "../types";
import { useComments } from "./comments";
import { type Commenting, Patch } from "./Patch";

const OPEN_AT_FIRST = 10;
const PAGE = 100;

export function DiffBlock({ list }: { list: string }) {
  const answer = useQuery<{ ids: string[]; names: Record<string, string> }>({
    view: "diff",
    key: list,
  });
  return (
    <div class="ja-card">
      {answer.data ? (
        <div class="ja-panel">
          <Changes {...answer.data} />
        </div>
      ) : (
        <Pending answer={answer} />
      )}
    </div>
  );
}

interface Props {
  ids: string[];
  names?: Record<string, string>;
  version?: unknown;
  comments?: Recipient;
  onMerge?: (paths: string[]) => Promise<unknown>;
}

export function Changes({ ids, names, version, comments: recipient, onMerge }: Props) {
  const answer = useCall<FileReview[]>("review", { ids }, version);
  const comments = useComments(ids[0], recipient);
  const [split, setSplit] = useState(false);
  const [limit, setLimit] = useState(PAGE);
  const [picked, setPicked] = useState<string[]>([]);
  const files = answer.data;
  if (!files) return <Pending answer={answer} />;
  if (!files.length) return <div class="ja-muted">No changes.</div>;

  const sum = (side: "added" | "removed") => files.reduce((total, file) => total + file[side], 0);
  const mergePicked = async () => (await onMerge!(picked)) && setPicked([]);
  return (
    <>
      <div class="ja-line ja-wrap">
        <b>{counted(files.length, "file")} changed</b>
        <LineCounts added={sum("added")} removed={sum("removed")} />
        <span class="ja-muted ja-grow ja-roomy">
          {recipient && "Click a line number to comment."}
        </span>
        {comments.button}
        {onMerge && picked.length > 0 && (
          <Button look="primary" onClick={mergePicked}>
            Merge {counted(picked.length, "file")}
          </Button>
        )}
        <Button look="quiet" icon="columns" pressed={split} onClick={() => setSplit(!split)}>
          Side by side
        </Button>
      </div>
      {comments.refusal}
      <div class="ja-files ja-scroll" tabIndex={0}>
        {files.slice(0, limit).map((file, index) => (
          <Fold
            key={`${file.id} ${file.path}`}
            class="ja-file"
            open={index < OPEN_AT_FIRST}
            summary={
              <FileName file={file} author={ids.length > 1 ? names?.[file.id] : undefined} />
            }
            beside={
              onMerge &&
              files.length > 1 && (
                <input
                  type="checkbox"
                  title="Pick this file to merge"
                  aria-label={`Pick ${file.path} to merge`}
                  checked={picked.includes(file.path)}
                  onChange={() => setPicked(toggled(picked, file.path))}
                />
              )
            }
          >
            <FileBody file={file} split={split} commenting={comments.on} />
            {file.truncated && (
              <div class="ja-gap">Cut short here. The patch and the merge have all of it.</div>
            )}
          </Fold>
        ))}
        {files.length > limit && (
          <Button look="quiet" onClick={() => setLimit(limit + PAGE)}>
            Show more ({number(files.length - limit)} files left)
          </Button>
        )}
      </div>
    </>
  );
}

function FileName({ file, author }: { file: FileReview; author?: string }) {
  return (
    <>
      <code>{visible(file.old_path ? `${file.old_path} → ${file.path}` : file.path)}</code>
      {file.change !== "modified" && <span class="ja-tag">{file.change}</span>}
      <span class="ja-muted ja-grow">{author && visible(author)}</span>
      {!file.binary && <LineCounts added={file.added} removed={file.removed} />}
    </>
  );
}

function FileBody({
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
