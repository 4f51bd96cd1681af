import { useState } from "preact/hooks";
import { counted, number } from "../format";
import { useDoer } from "../hooks";
import { Button } from "../parts/buttons";
import { Notice, Refusal } from "../parts/notices";
import { visible } from "../parts/Visible";
import type { Agent } from "../types";

export function Artifacts({ agent }: { agent: Agent }) {
  const doer = useDoer();
  const [fetched, setFetched] = useState<string[]>();
  const { artifacts, path } = agent.work!;
  const fetch = async () => setFetched((await doer.run<string[]>("fetch", { id: agent.id }))?.data);
  return (
    <>
      <div class="ja-line">
        <span class="ja-muted ja-grow">New files that git ignores. A merge leaves them here.</span>
        <Button disabled={doer.busy} title="Nothing of yours is overwritten." onClick={fetch}>
          Copy to the project
        </Button>
      </div>
      <Refusal doer={doer} />
      {fetched && <Notice tone="good">Copied {counted(fetched.length, "file")}.</Notice>}
      <pre class="ja-code ja-scroll" tabIndex={0}>
        {visible(artifacts.map((file) => file.replace(`${path}/`, "")).join("\n"))}
        {agent.artifacts > artifacts.length &&
          `\n… and ${number(agent.artifacts - artifacts.length)} more`}
      </pre>
    </>
  );
}
