/** What a person should know before trusting or merging an agent's work. */

import { awaitsReview, counted, isActive } from "../format";
import { useQuery } from "../hooks";
import { Notice } from "../parts/notices";
import { prose, visible } from "../parts/Visible";
import type { Agent, Clashes, Row } from "../types";

const NAMED = 5;

function Paths({ paths }: { paths: string[] }) {
  return (
    <>
      {paths
        .slice(0, NAMED)
        .map((path, index) => [index ? ", " : "", <code>{visible(path)}</code>])}
      {paths.length > NAMED && ` and ${paths.length - NAMED} more`}
    </>
  );
}

export function Notices({ agent }: { agent: Agent }) {
  const { details, work } = agent;
  const invented = details.invalid_citations ?? [];
  return (
    <>
      {agent.status === "interrupted" ? (
        <Notice tone="warn">
          Its kernel went away before it finished. Its work so far is kept.
        </Notice>
      ) : (
        agent.error && (
          <Notice tone={agent.status === "failed" ? "error" : "info"}>{prose(agent.error)}</Notice>
        )
      )}
      {details.unknown_outcome && (
        <Notice tone="warn">
          <b>Outcome unknown.</b> This was cut short, and is not repeated:{" "}
          <code>{visible(details.unknown_outcome)}</code>
        </Notice>
      )}
      {invented.length > 0 && (
        <Notice tone="warn">
          <b>{counted(invented.length, "citation")} not found</b> in the files that it saw:{" "}
          <Paths paths={invented} />
        </Notice>
      )}
      {!!work?.out_of_scope.length && (
        <Notice tone="warn">
          Changed outside its scope, and never merged: <Paths paths={work.out_of_scope} />
        </Notice>
      )}
      {!!work?.links.length && (
        <Notice tone="warn">
          Links to your files, and never merged: <Paths paths={work.links} />
        </Notice>
      )}
      {details.unsandboxed && (
        <Notice>
          <b>No sandbox.</b> {details.unsandboxed}
        </Notice>
      )}
      {details.guarantees && <Notice>{details.guarantees}</Notice>}
      <ClashNotices rows={[agent]} />
    </>
  );
}

const mayClash = (row: Row) =>
  awaitsReview(row) || (isActive(row.status) && ["worktree", "copy"].includes(row.isolation ?? ""));

const conflict = (clashes: Clashes["clashes"]) => clashes.some((clash) => clash.conflict);

/** `except` is an agent whose own card is open, and tells of its clashes. */
export function ClashNotices({ rows, except = "" }: { rows: Row[]; except?: string }) {
  const ids = rows.filter(mayClash).map((row) => row.id);
  const { data } = useQuery<Clashes>(ids.length ? { view: "clashes" } : null);
  const ours = (data?.clashes ?? []).filter(
    ({ id, other }) => (ids.includes(id) || ids.includes(other)) && ![id, other].includes(except),
  );
  const pairs = [...Map.groupBy(ours, (clash) => [clash.id, clash.other].sort().join()).values()];
  pairs.sort((a, b) => +conflict(b) - +conflict(a));
  return (
    <>
      {pairs.slice(0, 2).map((clashes, index) => {
        const [one, other] = [clashes[0].id, clashes[0].other].map((id) => (
          <b>{prose(data!.names[id] ?? id)}</b>
        ));
        return (
          <Notice tone={conflict(clashes) ? "warn" : "info"}>
            {one} and {other} both change{" "}
            <Paths paths={[...new Set(clashes.map((clash) => clash.path))]} />
            {conflict(clashes) ? ", and would conflict" : ", without a conflict"}. Review one before
            merging the other.
            {index === 1 &&
              pairs.length > 2 &&
              ` ${counted(pairs.length - 2, "more pair")} overlap too.`}
          </Notice>
        );
      })}
    </>
  );
}
