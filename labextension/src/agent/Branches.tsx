/** Switching to a branch, or starting one. */

import { useState } from "preact/hooks";
import { useCall, useDoer } from "../hooks";
import { Button, More } from "../parts/buttons";
import { Form, Text } from "../parts/fields";
import { Pending, Refusal } from "../parts/notices";

interface Branch {
  name: string;
  current: boolean;
  held_by: string | null;
}

const PAGE = 50;

/** Instances' branches can be many, and must not bury the user's own. */
const rank = ({ name, current }: Branch) => (current ? 0 : name.startsWith("agents/") ? 2 : 1);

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
  const [limit, setLimit] = useState(PAGE);
  if (!answer.data) return <Pending answer={answer} />;
  const branches = answer.data.toSorted((a, b) => rank(a) - rank(b));
  return (
    <div class="ja-branches ja-scroll" tabIndex={0}>
      {branches.slice(0, limit).map(({ name, current, held_by }) => (
        <Button
          look="quiet"
          icon="branch"
          disabled={current || !!held_by}
          onClick={() => onPick(name)}
        >
          {name} {current ? "(current)" : held_by && "(held by another workspace)"}
        </Button>
      ))}
      <More left={branches.length - limit} onClick={() => setLimit(limit + PAGE)} />
    </div>
  );
}
