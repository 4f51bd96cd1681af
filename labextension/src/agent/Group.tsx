/** A group as one block. It holds counts and a page of rows, however large the group is. */

import { useState } from "preact/hooks";
import { counted, duration, isActive, money, number, tally } from "../format";
import { useDoer, useNow, useQuery } from "../hooks";
import { Button, More } from "../parts/buttons";
import { Scripted, StatusLabel, toneOf } from "../parts/facts";
import { Notice, Pending, Refusal } from "../parts/notices";
import { prose, visible } from "../parts/Visible";
import type { Group, Status } from "../types";
import { ClashNotices } from "./Notices";
import { Requests } from "./Requests";
import { Rows, useOpening } from "./Rows";

const PAGE = 50;

interface MergeRow {
  id: string;
  merged: boolean;
  reason: string | null;
}

export function GroupBlock({ list }: { list: string }) {
  const [limit, setLimit] = useState<number>();
  const [status, setStatus] = useState<Status>();
  const opening = useOpening();
  const answer = useQuery<Group>({ view: "group", key: list, limit, status });
  const group = answer.data;
  if (!group) return <Pending class="ja-card" answer={answer} />;

  const counts = Object.entries({ ...(status && { [status]: 0 }), ...group.counts }) as [
    Status,
    number,
  ][];
  const left = counts.reduce(
    (sum, [name, count]) => sum + (isActive(name) || name === "planned" ? count : 0),
    0,
  );
  const hidden = group.matching - group.rows.length;
  return (
    <div class="ja-card" role="group" aria-label={counted(group.total, "instance")}>
      <div class="ja-top">
        <div class="ja-header">
          <b class="ja-name">{counted(group.total, "instance")}</b>
          {counts.map(([name, count]) => (
            <Button
              key={name}
              look="quiet"
              title="Show only these"
              pressed={status === name}
              onClick={() => setStatus(status === name ? undefined : name)}
            >
              <StatusLabel status={name} text={tally(count, name)} />
            </Button>
          ))}
          {group.scripted && <Scripted />}
          <Pace group={group} left={left} />
        </div>
        {left > 0 && (
          <div
            class="ja-progress"
            role="progressbar"
            aria-label="Finished"
            aria-valuenow={group.total - left}
            aria-valuemax={group.total}
          >
            {counts.toReversed().map(([name, count]) => (
              <span class={toneOf(name)} style={{ flexGrow: count }} />
            ))}
          </div>
        )}
      </div>
      <Requests of={group} />
      <ClashNotices rows={group.rows} except={opening.id} />
      <Rows rows={group.rows} opening={opening} />
      <Footer group={group} list={list} left={left}>
        {hidden > 0 && <More left={hidden} onClick={() => setLimit(group.rows.length + PAGE)} />}
      </Footer>
    </div>
  );
}

function Pace({ group, left }: { group: Group; left: number }) {
  const now = useNow(left > 0);
  const elapsed = group.started && (left ? now : (group.ended ?? group.started)) - group.started;
  // Rows that a re-run cell reused finished long ago, and say nothing about the pace.
  const perSecond = group.pace && group.pace.finished / Math.max(1, now - group.pace.since);
  return (
    <span class="ja-facts">
      {left > 0 && !!perSecond && group.pace!.finished >= 3 && (
        <>
          <span>
            {perSecond < 1 ? `${(perSecond * 60).toFixed(1)}/min` : `${perSecond.toFixed(1)}/s`}
          </span>
          <span>about {duration(left / perSecond)} left</span>
        </>
      )}
      {elapsed !== null && <span>{duration(elapsed)}</span>}
      <span>{money(group.cost)}</span>
    </span>
  );
}

function Footer({
  group,
  list,
  left,
  children,
}: {
  group: Group;
  list: string;
  left: number;
  children: preact.ComponentChildren;
}) {
  const doer = useDoer();
  const [unmerged, setUnmerged] = useState<MergeRow[]>([]);
  const { failed, interrupted } = group.counts;
  async function act<T>(op: string, which: string) {
    const members = await doer.run<string[]>("members", { key: list, which });
    return members && doer.run<T>(op, { ids: members.data });
  }
  async function mergeAll() {
    const table = await act<MergeRow[]>("merge_all", "reviewable");
    setUnmerged(table?.data.filter((row) => !row.merged) ?? []);
  }
  const rowOf = (id: string) => group.rows.find((row) => row.id === id);
  return (
    <>
      <Refusal doer={doer} />
      {unmerged
        .filter(({ id }) => (rowOf(id)?.status ?? "done") === "done")
        .slice(0, 10)
        .map(({ id, reason }) => (
          <Notice tone="error">
            <b>{prose(rowOf(id)?.name ?? id)}</b> was not merged. {visible(reason ?? "")}
          </Notice>
        ))}
      {!!(children || left || failed || interrupted || group.reviewable) && (
        <fieldset class="ja-foot ja-line" role="none" disabled={doer.busy}>
          <span class="ja-grow">{children}</span>
          {left > 0 && <Button onClick={() => act("cancel", "all")}>Stop all</Button>}
          {failed && (
            <Button onClick={() => act("retry", "failed")}>Retry {number(failed)} failed</Button>
          )}
          {interrupted && <Button onClick={() => act("resume", "interrupted")}>Continue</Button>}
          {group.reviewable > 0 && (
            <Button look="primary" onClick={mergeAll}>
              Merge {number(group.reviewable)} finished
            </Button>
          )}
        </fieldset>
      )}
    </>
  );
}
