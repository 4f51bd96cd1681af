/** The buttons for an agent's status, and the ways forward when one is refused. */

import { awaitsReview, counted, isBusy } from "../format";
import type { Doer } from "../hooks";
import { Button } from "../parts/buttons";
import { Notice, Refusal } from "../parts/notices";
import type { Agent } from "../types";

interface Props {
  agent: Agent;
  doer: Doer;
}

const LABELS = {
  cancel: "Stop",
  start: "Start",
  resume: "Continue",
  retry: "Retry",
  merge: "Merge",
  discard: "Discard",
  restore: "Restore",
  undo: "Undo its edits",
};
type Op = keyof typeof LABELS;

/** What else can be done, and then the way forward if there is one. */
function offered(agent: Agent): [Op[], Op?] {
  const discard: Op[] = agent.kind === "task" ? [] : ["discard"];
  if (isBusy(agent)) return [["cancel"]];
  if (agent.parent) return [[]]; // its task or run decides
  if (awaitsReview(agent)) return [discard, "merge"];
  switch (agent.status) {
    case "planned":
      return [["cancel"], "start"];
    case "interrupted":
      return [["cancel"], "resume"];
    case "failed":
    case "blocked":
      return [discard, "retry"];
    case "cancelled":
      return [agent.changed > 0 ? ["restore", "retry"] : ["retry"]];
    case "discarded":
      return [["restore"]];
    default: {
      const edited = agent.kind === "instance" && agent.isolation === "shared" && agent.changed > 0;
      return [edited ? ["undo"] : []];
    }
  }
}

export function Actions({ agent, doer }: Props) {
  const { id } = agent;
  const [others, forward] = offered(agent);
  return (forward ? [...others, forward] : others).map((op) => (
    <Button
      key={op}
      look={op === forward ? "primary" : undefined}
      disabled={doer.busy}
      onClick={() => doer.run(op, op === "cancel" || op === "resume" ? { ids: [id] } : { id })}
    >
      {LABELS[op]}
    </Button>
  ));
}

export function Outcome({ agent, doer }: Props) {
  const { id } = agent;
  const merge = agent.merges.at(-1);
  const offer = (label: string, op: string, args: object, title?: string) => (
    <Button title={title} disabled={doer.busy} onClick={() => doer.run(op, args)}>
      {label}
    </Button>
  );
  const resolve = agent.kind === "run" ? "resolve_run" : "resolve";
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
          offer("Resolve", resolve, { id }, "Have the change redone on your current code.")}
      </Refusal>
      {agent.details.resolver && awaitsReview(agent) && (
        <Notice tone="good">
          Instance <code>{agent.details.resolver}</code> has taken this work onto your current code.
          Merge that one, from the dashboard, in place of this run.
        </Notice>
      )}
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
