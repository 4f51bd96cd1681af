/** The files that some agents changed. */

import { useState } from "preact/hooks";
import type { Recipient } from "../agent/Instruction";
import { counted, toggled } from "../format";
import { useCall, useQuery } from "../hooks";
import { Button, More } from "../parts/buttons";
import { LineCounts } from "../parts/facts";
import { Fold } from "../parts/Fold";
import { Pending } from "../parts/notices";
import type { FileReview } from "../types";
import { useComments } from "./comments";
import { FileBody, FileName } from "./File";

const OPEN_AT_FIRST = 10;
const PAGE = 100;

export function DiffBlock({ list }: { list: string }) {
  const answer = useQuery<{ ids: string[]; names: Record<string, string> }>({
    view: "diff",
    key: list,
  });
  if (!answer.data) return <Pending class="ja-card" answer={answer} />;
  return (
    <div class="ja-card ja-panel">
      <Changes {...answer.data} />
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
        <More left={files.length - limit} onClick={() => setLimit(limit + PAGE)} />
      </div>
    </>
  );
}
