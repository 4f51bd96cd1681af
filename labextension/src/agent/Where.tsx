/** An agent's workspace, branch and scope, and its pull request. */

import { useState } from "preact/hooks";
import { awaitsReview } from "../format";
import { useDoer } from "../hooks";
import { Button } from "../parts/buttons";
import { StatusLabel } from "../parts/facts";
import { Icon } from "../parts/Icon";
import { Notice, Refusal } from "../parts/notices";
import { visible } from "../parts/Visible";
import type { Agent } from "../types";
import { BranchPicker } from "./Branches";

const PLACES = {
  worktree: "worktree",
  copy: "managed copy",
  shared: "in the project folder",
  in_place: "read-only, in the project folder",
};

export function Where({ agent, withModel }: { agent: Agent; withModel?: boolean }) {
  const [changing, setChanging] = useState(false);
  const [proposing, setProposing] = useState(false);
  const { work, pr } = agent;
  const inProject = work?.isolation === "shared" || work?.isolation === "in_place";
  return (
    <>
      <div class="ja-where">
        {withModel && (
          <>
            <span class="ja-id">{agent.id}</span>
            {agent.model && <span>{agent.model}</span>}
          </>
        )}
        {work && (
          <span title={work.path ?? undefined}>
            <Icon name="folder" /> {PLACES[work.isolation]}
            {work.why && ` (${work.why})`}
          </span>
        )}
        {(work?.branch || inProject) && (
          <Button
            look="link"
            title="Change the branch"
            expanded={changing}
            onClick={() => setChanging(!changing)}
          >
            <Icon name="branch" /> {work?.branch ?? "change branch"}
          </Button>
        )}
        {!!work?.scope.length && (
          <span>
            scope <code>{visible(work.scope.join(", "))}</code>
          </span>
        )}
        {agent.check_passed !== null && (
          <StatusLabel
            status={agent.check_passed ? "done" : "failed"}
            text={agent.check_passed ? "check passed" : "check failed"}
          />
        )}
        {!pr &&
          awaitsReview(agent) &&
          agent.kind !== "task" &&
          agent.parent_kind !== "run" &&
          work?.isolation === "worktree" && (
            <Button look="link" expanded={proposing} onClick={() => setProposing(!proposing)}>
              open a pull request
            </Button>
          )}
        {pr && /^https?:\/\//.test(pr.url) && (
          <a href={pr.url} target="_blank" rel="noopener noreferrer">
            pull request ({pr.state})
          </a>
        )}
      </div>
      {proposing && !pr && <Proposal id={agent.id} />}
      {changing && (
        <BranchPicker id={inProject ? undefined : agent.id} onDone={() => setChanging(false)} />
      )}
    </>
  );
}

/** It publishes, so it takes a second click. */
function Proposal({ id }: { id: string }) {
  const doer = useDoer();
  return (
    <div class="ja-stack ja-inset">
      <Notice
        actions={
          <Button
            look="primary"
            disabled={doer.busy}
            onClick={() => doer.run("pull_request", { id })}
          >
            Push and open
          </Button>
        }
      >
        This pushes its changes to your remote, with its brief as the description.
      </Notice>
      <Refusal doer={doer} />
    </div>
  );
}
