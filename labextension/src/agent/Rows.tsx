/** Agents as lines of a list. */

import { useState } from "preact/hooks";
import { awaitsReview, counted, isActive, isBusy, money } from "../format";
import { Elapsed, LineCounts, Scripted, StatusLabel, Tags } from "../parts/facts";
import { Icon } from "../parts/Icon";
import { prose } from "../parts/Visible";
import type { Row } from "../types";
import { AgentCard } from "./Card";

interface LineProps {
  row: Row;
  onOpen: () => void;
  expanded?: boolean;
  current?: boolean;
  /** No card above it says whether it is scripted. */
  alone?: boolean;
}

export function RowLine({ row, onOpen, expanded, current, alone }: LineProps) {
  const latest = isBusy(row) ? row.activity : row.gist;
  return (
    <button
      type="button"
      class="ja-bare ja-row"
      data-agent={row.id}
      aria-expanded={expanded}
      aria-current={current}
      onClick={onOpen}
    >
      <StatusLabel
        status={row.status}
        text={awaitsReview(row) && !row.parent ? "To review" : undefined}
      />
      <span class="ja-row-main">
        <span class="ja-row-name">
          <b>{prose(row.name)}</b>
          <Tags row={row} />
          <span title={row.title}>{prose(row.label)}</span>
        </span>
        {latest && <span class="ja-row-latest ja-muted">{prose(latest)}</span>}
      </span>
      <span class="ja-facts">
        {alone && row.scripted && <Scripted />}
        {row.changed > 0 && <LineCounts added={row.added} removed={row.removed} />}
        <Elapsed row={row} />
        <span>{money(row.cost)}</span>
      </span>
      <span class="ja-open">
        {expanded ? "Close" : "Open"}
        <Icon name="chevron" />
      </span>
    </button>
  );
}

export interface Opening {
  id?: string;
  toggle(id: string): void;
}

export function useOpening(): Opening {
  const [id, setId] = useState<string>();
  return { id, toggle: (next) => setId(next === id ? undefined : next) };
}

/** Each row opens its card in place. */
export function Rows({ rows, opening }: { rows: Row[]; opening: Opening }) {
  return (
    <div class="ja-rows">
      {rows.map((row) => (
        <div key={row.id}>
          <RowLine
            row={row}
            expanded={opening.id === row.id}
            onOpen={() => opening.toggle(row.id)}
          />
          {opening.id === row.id && <AgentCard id={row.id} inRow />}
        </div>
      ))}
    </div>
  );
}

export function headcount(rows: Row[]): string {
  const active = rows.filter((row) => isActive(row.status)).length;
  return counted(rows.length, "instance") + (active ? ` · ${active} active` : "");
}
