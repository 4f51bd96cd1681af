/** Everything about one instance, task or run. */

import { useState } from "preact/hooks";
import { Changes } from "../diff/Changes";
import { awaitsReview, isBusy, latestRev, money, number } from "../format";
import { useCall, useDoer, useQuery } from "../hooks";
import { Button } from "../parts/buttons";
import { Elapsed, Scripted, StatusLabel, Tags, toneOf } from "../parts/facts";
import { Markdown } from "../parts/Markdown";
import { Pending } from "../parts/notices";
import { Picture } from "../parts/Picture";
import { type Tab, Tabs } from "../parts/Tabs";
import { prose } from "../parts/Visible";
import type { Agent } from "../types";
import { Actions, Outcome } from "./Actions";
import { Artifacts } from "./Artifacts";
import { BriefPanel } from "./Brief";
import { Instruction, recipientOf } from "./Instruction";
import { Notices } from "./Notices";
import { Requests } from "./Requests";
import { Costs, Members, Messages } from "./Team";
import { Activity, Transcript } from "./Transcript";
import { Where } from "./Where";

/** `inRow`: it opens under a row, which already shows its name, status and requests. */
export function AgentCard({ id, inRow }: { id: string; inRow?: boolean }) {
  const answer = useQuery<Agent>({ view: "agent", id });
  if (!answer.data) return <Pending class="ja-card" answer={answer} />;
  return <Card agent={answer.data} inRow={inRow} />;
}

function Card({ agent, inRow }: { agent: Agent; inRow?: boolean }) {
  const doer = useDoer();
  const [following, setFollowing] = useState(false);
  const ledByTask = agent.parent_kind === "task";
  const canFollowUp = agent.kind === "instance" && !(ledByTask && inRow);
  const tabs: (Tab | false)[] = [
    mainTab(agent),
    mayHaveChanges(agent) && {
      name: "Changes",
      count: agent.kind === "task" ? 0 : agent.changed,
      content: (
        <Changes
          ids={[agent.id]}
          version={latestRev([agent])}
          comments={agent.kind === "run" ? undefined : recipientOf(agent)}
          onMerge={
            awaitsReview(agent) && !agent.parent
              ? (paths) => doer.run("merge", { id: agent.id, paths })
              : undefined
          }
        />
      ),
    },
    agent.artifacts > 0 && {
      name: "Artifacts",
      count: agent.artifacts,
      content: <Artifacts agent={agent} />,
    },
    agent.kind === "instance" && { name: "Transcript", content: <Transcript agent={agent} /> },
    (agent.kind === "run" || !!agent.team) && {
      name: "Messages",
      content: <Messages agent={agent} />,
    },
    agent.children.length > 0 && { name: "Cost", content: <Costs agent={agent} /> },
    { name: "Brief", content: <BriefPanel id={agent.id} /> },
  ];
  const beside = (
    <>
      {canFollowUp && (
        <Button look="quiet" pressed={following} onClick={() => setFollowing(!following)}>
          {ledByTask ? "Tell its task" : "Follow up"}
        </Button>
      )}
      <Actions agent={agent} doer={doer} />
    </>
  );
  return (
    <div
      class={inRow ? "ja-opened" : `ja-card ja-edged ${toneOf(agent.status)}`}
      role="group"
      aria-label={`${agent.kind} ${agent.name}`}
    >
      <div class="ja-top">
        {!inRow && <Header agent={agent} />}
        {agent.kind !== "task" && !inRow && <div class="ja-title">{prose(agent.label)}</div>}
        <Where agent={agent} withModel={inRow} />
      </div>
      {!inRow && <Requests of={agent} />}
      <Notices agent={agent} />
      <Tabs
        tabs={tabs.filter((tab) => !!tab)}
        beside={beside}
        notices={<Outcome agent={agent} doer={doer} />}
      />
      {(agent.kind === "task" || following) && (
        <Instruction agent={agent} focus={following} onSent={() => setFollowing(false)} />
      )}
      {ledByTask && inRow && (
        <div class="ja-foot ja-muted">
          It takes instructions only from its task. Use the task's instruction line.
        </div>
      )}
    </div>
  );
}

function Header({ agent }: { agent: Agent }) {
  const [read, written] = agent.tokens.map(number);
  return (
    <div class="ja-header">
      <b class="ja-name">{prose(agent.name)}</b>
      <span class="ja-id">{agent.id}</span>
      <span role="status" class="ja-line">
        <StatusLabel status={agent.status} />
      </span>
      <Tags row={agent} />
      {agent.scripted && <Scripted />}
      <span class="ja-facts">
        {agent.model && <span>{agent.model}</span>}
        <Elapsed row={agent} />
        <span title={`${read} tokens in, ${written} out`}>{money(agent.total_cost)}</span>
      </span>
    </div>
  );
}

/** Changes are counted when they are saved, but can be read before. */
function mayHaveChanges(agent: Agent): boolean {
  if (agent.kind === "task") return [agent, ...agent.children].some((row) => row.changed > 0);
  const writing = isBusy(agent) && agent.kind === "instance" && agent.isolation !== "in_place";
  return agent.changed > 0 || (writing && !!agent.work);
}

function mainTab(agent: Agent): Tab {
  if (agent.kind === "task") {
    return {
      name: "Conversation",
      content: (
        <>
          <Transcript agent={agent} />
          <Members agent={agent} />
        </>
      ),
    };
  }
  const report = agent.report && (
    <div class="ja-scroll ja-tall" tabIndex={0}>
      <Markdown text={agent.report} />
    </div>
  );
  if (agent.kind === "run")
    return {
      name: "Plan",
      content: (
        <>
          <Members agent={agent} />
          {report}
        </>
      ),
    };
  const content = (
    <>
      {isBusy(agent) ? (
        <Activity agent={agent} />
      ) : (
        report || <div class="ja-muted">No report.</div>
      )}
      {agent.details.drew && <Figures agent={agent} />}
    </>
  );
  return { name: isBusy(agent) ? "Activity" : "Report", content };
}

function Figures({ agent }: { agent: Agent }) {
  const { data } = useCall<string[]>("figures", { id: agent.id }, agent.details.drew);
  return (
    <div class="ja-figures">
      {data?.map((url, index) => (
        <Picture url={url} alt={`Figure ${index + 1} of ${agent.name}`} />
      ))}
    </div>
  );
}
