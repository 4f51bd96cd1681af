/** The instances of a task or a run: its plan, their rows, their messages and their cost. */

import { counted, isBusy, latestRev, money } from "../format";
import { useCall } from "../hooks";
import { Button } from "../parts/buttons";
import { StatusLabel } from "../parts/facts";
import { Fold } from "../parts/Fold";
import { Pending } from "../parts/notices";
import { prose } from "../parts/Visible";
import type { Agent, Entry, Row } from "../types";
import { headcount, type Opening, Rows, useOpening } from "./Rows";
import { TeamMessage } from "./Transcript";

const STEP_LOOKS = { pending: "planned", doing: "running", done: "done" } as const;

export function Members({ agent }: { agent: Agent }) {
  const opening = useOpening();
  const waves = [...Map.groupBy(agent.children, (child) => child.wave)];
  function openNode(event: MouseEvent) {
    const id = (event.target as Element).closest("[data-instance]")?.getAttribute("data-instance");
    if (id) opening.toggle(id);
  }
  return (
    <>
      {agent.kind === "task" && <Plan agent={agent} opening={opening} />}
      {/* Python draws it, and escapes the plan's text. */}
      {agent.graph && (
        <div
          class="ja-graph"
          tabIndex={0}
          onClick={openNode}
          dangerouslySetInnerHTML={{ __html: agent.graph }}
        />
      )}
      {agent.children.length > 0 && (
        <Fold open summary={<b>{headcount(agent.children)}</b>}>
          {waves.map(([wave, rows]) => (
            <div key={wave} class="ja-wave">
              {waves.length > 1 && rows.length > 1 && (
                <div class="ja-wave-head">{counted(rows.length, "instance")} started together</div>
              )}
              <Rows rows={rows} opening={opening} />
            </div>
          ))}
        </Fold>
      )}
    </>
  );
}

function Plan({ agent, opening }: { agent: Agent; opening: Opening }) {
  if (!agent.details.plan?.length) return null;
  return (
    <Fold open summary={<b>Plan</b>}>
      <ol class="ja-plan">
        {agent.details.plan.map(({ id, text = "", status = "pending" }) => (
          <li>
            <StatusLabel
              status={status === "doing" && !isBusy(agent) ? "queued" : STEP_LOOKS[status]}
              text={{ pending: "To do", doing: "Doing", done: "Done" }[status]}
            />
            <span>
              {prose(text)}
              {agent.children
                .filter((child) => child.step === id)
                .map((child) => (
                  <Button
                    look="link"
                    title={`Open ${child.name}`}
                    onClick={() => opening.toggle(child.id)}
                  >
                    <code>{child.id}</code>
                  </Button>
                ))}
            </span>
          </li>
        ))}
      </ol>
    </Fold>
  );
}

export function Messages({ agent }: { agent: Agent }) {
  return <TeamMessages teams={[agent.team ?? agent.id]} version={latestRev([agent])} />;
}

export function TeamMessages({ teams, version }: { teams: string[]; version: number }) {
  const answer = useCall<Entry[]>("messages", { teams }, version);
  if (!answer.data) return <Pending answer={answer} />;
  if (!answer.data.length) return <div class="ja-muted">No messages between teammates.</div>;
  return (
    <div class="ja-transcript ja-scroll ja-tall" tabIndex={0}>
      {answer.data.map((entry) => (
        <TeamMessage key={entry.seq} entry={entry} />
      ))}
    </div>
  );
}

export function Costs({ agent }: { agent: Agent }) {
  const members: Row[] =
    agent.kind === "task" ? [{ ...agent, role: "lead" }, ...agent.children] : agent.children;
  const total = (rows: Row[]) =>
    rows.some((row) => row.cost === null) ? null : rows.reduce((sum, row) => sum + row.cost!, 0);
  return (
    <table class="ja-table">
      <thead>
        <tr>
          <th>Role</th>
          <th>Model</th>
          <th>Agents</th>
          <th>Cost</th>
        </tr>
      </thead>
      <tbody>
        {[...Map.groupBy(members, (row) => `${row.role} ${row.model}`).values()].map((rows) => (
          <tr>
            <td>{rows[0].role ?? "none"}</td>
            <td>{rows[0].model}</td>
            <td>{rows.length}</td>
            <td>{money(total(rows))}</td>
          </tr>
        ))}
      </tbody>
      <tfoot>
        <tr>
          <th colSpan={2}>Total</th>
          <th>{members.length}</th>
          <th>{money(agent.total_cost)}</th>
        </tr>
      </tfoot>
    </table>
  );
}
