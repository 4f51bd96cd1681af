/** The small facts that rows and cards both show. */

import { duration, isActive, number, sentence } from "../format";
import { useNow } from "../hooks";
import type { Row, Status } from "../types";
import { Icon, type IconName } from "./Icon";

const LOOKS: Record<Status, [IconName, string]> = {
  planning: ["running", "info"],
  planned: ["ring", "idle"],
  blocked: ["stopped", "idle"],
  queued: ["waiting", "idle"],
  running: ["running", "info"],
  needs_you: ["attention", "warn"],
  needs_review: ["attention", "warn"],
  done: ["done", "good"],
  merged: ["merged", "merged"],
  discarded: ["stopped", "idle"],
  failed: ["failed", "error"],
  cancelled: ["stopped", "idle"],
  interrupted: ["paused", "warn"],
};

export const toneOf = (status: Status) => `ja-tone-${LOOKS[status][1]}`;

export function StatusLabel({ status, text }: { status: Status; text?: string }) {
  return (
    <span class={`ja-status ${toneOf(status)}`}>
      <Icon name={LOOKS[status][0]} />
      {text ?? sentence(status)}
    </span>
  );
}

export function Elapsed({ row }: { row: Row }) {
  const going = isActive(row.status);
  const now = useNow(going);
  const end = going ? now : row.ended;
  return row.started && end ? <span>{duration(end - row.started)}</span> : null;
}

export function LineCounts({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="ja-line-counts">
      <span class="ja-tone-good">+{number(added)}</span>{" "}
      <span class="ja-tone-error">−{number(removed)}</span>
    </span>
  );
}

export function Scripted() {
  return (
    <span class="ja-tag" title="The model's words come from a script. Everything else is real.">
      scripted
    </span>
  );
}

export function Tags({ row }: { row: Row }) {
  return (
    <>
      {row.kind !== "instance" && <span class="ja-tag">{row.kind}</span>}
      {[
        row.role,
        row.agent,
        row.team && row.kind === "instance" && !row.parent && `team ${row.team}`,
      ].map((text) => text && <span class="ja-tag">{text}</span>)}
      {row.reused && (
        <span
          class="ja-tag"
          title="An earlier instance with the same brief. Pass fresh=True to start anew."
        >
          reused
        </span>
      )}
      {row.pr && <span class="ja-tag">PR {row.pr.state}</span>}
    </>
  );
}
