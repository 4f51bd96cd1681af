/** An agent's workspace, branch and scope, and changing the branch. */

import { useState } from "preact/hooks";
import { awaitsReview } from "../format";
import { useCall, useDoer } from "../hooks";
import { Button, Notice, Pending, Refusal } from "../parts/controls";
import { StatusLabel } from "../parts/facts";
import { Form, Text } from "../parts/fields";
import { Icon } from "../parts/Icon";
import { visible } from "../parts/Visible";
import type { Agent } from "../types";

const PLACES = {
  worktree: "worktree",
  copy: "managed copy",
  shared: "in the project folder",
  in_place: "read-only, in the project folder",
};

interface Branch {
  name: string;
  current: boolean;
  held_by: string | null;
}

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
          <button
            type="button"
            class="ja-bare ja-link"
            title="Change the branch"
            aria-expanded={changing}
            onClick={() => setChanging(!changing)}
          >
            <Icon name="branch" /> {work?.branch ?? "change branch"}
          </button>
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
            <button
              type="button"
              class="ja-bare ja-link"
              aria-expanded={proposing}
              onClick={() => setProposing(!proposing)}
            >
              open a pull request
            </button>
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

/** With an id it is that agent's workspace, which can only start a branch; else the project's. */
export function BranchPicker({ id, onDone }: { id?: string; onDone?: () => void }) {
  const doer = useDoer();
  const [name, setName] = useState("");
  async function go(branch: string, create: boolean) {
    if (!(await doer.run("switch", { branch, create, id }))) return;
    setName("");
    onDone?.();
  }
  return (
    <div class="ja-stack ja-inset">
      {!id && <Branches version={doer.last} onPick={(branch) => go(branch, false)} />}
      <Form inline onSubmit={() => go(name.trim(), true)}>
        <Text label="New branch's name" required focus={!!onDone} value={name} onChange={setName} />
        <Button submit disabled={doer.busy}>
          Create branch
        </Button>
      </Form>
      <Refusal doer={doer} />
    </div>
  );
}

function Branches({ version, onPick }: { version: unknown; onPick: (branch: string) => void }) {
  const answer = useCall<Branch[]>("branches", {}, version);
  if (!answer.data) return <Pending answer={answer} />;
  return (
    <div class="ja-branches ja-scroll" tabIndex={0}>
      {answer.data.map(({ name, current, held_by }) => (
        <Button
          look="quiet"
          icon="branch"
          disabled={current || !!held_by}
          onClick={() => onPick(name)}
        >
          {name} {current ? "(current)" : held_by && "(held by another workspace)"}
        </Button>
      ))}
    </div>
  );
}
