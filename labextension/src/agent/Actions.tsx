/** The buttons for an agent's status, and the ways forward when one is refused. */

import { awaitsReview, counted, isBusy } from "../format";
import type { Doer } from "../hooks";
import { Button, Notice, Refusal } from "../parts/controls";
import type { Agent } from "../types";

interface Props {
  agent: Agent;
  doer: Doer;
}

export function Actions({ agent, doer }: Props) {
  const { id, status } = agent;
  const button = (label: string, op: string, args: object, look?: "primary") => (
    <Button key={label} look={look} disabled={doer.busy} onClick={() => doer.run(op, args)}>
      {label}
    </Button>
  );
  const stop = button("Stop", "cancel", { ids: [id] });
  const discard = agent.kind !== "task" && button("Discard", "discard", { id });
  if (isBusy(agent)) return stop;
  if (agent.parent) return null; // its task or run decides
  if (awaitsReview(agent))
    return (
      <>
        {discard}
        {button("Merge", "merge", { id }, "primary")}
      </>
    );
  switch (status) {
    case "planned":
      return (
        <>
          {stop}
          {button("Start", "start", { id }, "primary")}
        </>
      );
    case "interrupted":
      return (
        <>
          {stop}
          {button("Continue", "resume", { ids: [id] }, "primary")}
        </>
      );
    case "failed":
    case "blocked":
      return (
        <>
          {discard}
          {button("Retry", "retry", { id }, "primary")}
        </>
      );
    case "cancelled":
      return (
        <>
          {agent.changed > 0 && button("Restore", "restore", { id })}
          {button("Retry", "retry", { id })}
        </>
      );
    case "discarded":
      return button("Restore", "restore", { id });
    default:
      return agent.kind === "instance" && agent.isolation === "shared" && agent.changed > 0
        ? button("Undo its edits", "undo", { id })
        : null;
  }
}

export function Outcome({ agent, doer }: Props) {
  const { id } = agent;
  const merge = agent.merges.at(-1);
  const offer = (label: string, op: string, args: object, title?: string) => (
    <Button title={title} disabled={doer.busy} onClick={() => doer.run(op, args)}>
      {label}
    </Button>
  );
  const refused = doer.problem && doer.last?.op === "merge" ? doer.problem.type : "";
  return (
    <>
      <Refusal doer={doer}>
        {refused === "Overlap" &&
          offer(
            "Merge into my working files",
            "merge",
            { ...doer.last!.args, commit: false },
            "A three-way merge with your uncommitted work. Nothing is committed.",
          )}
        {refused === "MergeConflict" &&
          offer("Resolve", "resolve", { id }, "Have it redo its change on your current code.")}
      </Refusal>
      {merge && (
        <Notice
          tone="good"
          actions={!agent.parent && !isBusy(agent) && offer("Undo", "undo", { id })}
        >
          Merged {counted(merge.files, "file")}{" "}
          {merge.commit ? (
            <>
              as commit <code>{merge.commit.slice(0, 7)}</code>
            </>
          ) : (
            "into your working files"
          )}
          .
        </Notice>
      )}
    </>
  );
}
