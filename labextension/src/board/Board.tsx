/** The three sections, as columns where there is room, or as a dense list. */

import { useState } from "preact/hooks";
import { ClashNotices } from "../agent/Notices";
import { Requests } from "../agent/Requests";
import { headcount, RowLine } from "../agent/Rows";
import { TeamMessages } from "../agent/Team";
import { latestRev, number, sentence } from "../format";
import { useQuery } from "../hooks";
import { Button, More } from "../parts/buttons";
import { Text } from "../parts/fields";
import { Fold } from "../parts/Fold";
import { Pending } from "../parts/notices";
import type { Board, Filters, Row, Section } from "../types";
import { FilterMenus } from "./Filters";
import { Welcome } from "./Welcome";

const PAGE = 50;
const QUIET: Record<Section, string> = {
  needs_you: "Nothing is waiting for you.",
  running: "Nothing is running.",
  done: "Nothing has finished yet.",
};

interface Props {
  openId?: string;
  onOpen: (id: string) => void;
  onNew?: () => void;
}

export function BoardView({ openId, onOpen, onNew }: Props) {
  const [filters, setFilters] = useState<Filters>();
  const [search, setSearch] = useState("");
  const [limit, setLimit] = useState<number>();
  const [dense, setDense] = useState(false);
  const answer = useQuery<Board>({
    view: "board",
    limit,
    filters,
    search: search.trim() || undefined,
  });
  const board = answer.data;
  if (!board) return <Pending class="ja-board" answer={answer} />;
  if (board.empty)
    return (
      <div class="ja-board">
        <Welcome onNew={onNew} />
      </div>
    );

  const sections = Object.entries(board.sections) as [Section, Board["sections"][Section]][];
  const rows = sections.flatMap(([, section]) => section.rows);
  const narrowed = !!(filters || search.trim());
  const line = (row: Row) => (
    <RowLine
      key={row.id}
      row={row}
      alone
      current={row.id === openId}
      onOpen={() => onOpen(row.id)}
    />
  );
  function clear() {
    setFilters(undefined);
    setSearch("");
  }
  return (
    <div class="ja-board">
      <div class="ja-filters">
        <span class="ja-search">
          <Text label="Search agents" value={search} onChange={setSearch} />
        </span>
        <FilterMenus choices={board.choices} filters={filters} onChange={setFilters} />
        {narrowed && (
          <Button look="quiet" onClick={clear}>
            Clear
          </Button>
        )}
        <span class="ja-layouts">
          <Button
            look="quiet"
            icon="columns"
            title="Board"
            pressed={!dense}
            onClick={() => setDense(false)}
          />
          <Button
            look="quiet"
            icon="list"
            title="List"
            pressed={dense}
            onClick={() => setDense(true)}
          />
        </span>
      </div>
      {filters?.team && (
        <Fold open class="ja-team-messages" summary={<b>Messages</b>}>
          <TeamMessages teams={filters.team} version={latestRev(rows)} />
        </Fold>
      )}
      <div class={dense ? "ja-dense" : "ja-tiles"}>
        {sections.map(([name, section]) => (
          <div key={name} class="ja-section" role="group" aria-label={sentence(name)}>
            <Fold
              open
              summary={
                <>
                  <span class="ja-section-name">{sentence(name)}</span>
                  <span class="ja-count">{number(section.total)}</span>
                </>
              }
            >
              {name === "needs_you" && (
                <>
                  <Requests of={board} all />
                  <ClashNotices rows={rows} />
                </>
              )}
              {section.rows.map((row) => (
                <div key={row.id} class="ja-item">
                  {line(row)}
                  {!!row.children?.length && (
                    <Fold open={narrowed} summary={headcount(row.children)}>
                      {row.children.map(line)}
                    </Fold>
                  )}
                </div>
              ))}
              {!section.total && (
                <div class="ja-quiet-note ja-muted">
                  {narrowed ? "Nothing matches." : QUIET[name]}
                </div>
              )}
              <More
                left={section.total - section.rows.length}
                onClick={() => setLimit(section.rows.length + PAGE)}
              />
            </Fold>
          </div>
        ))}
      </div>
    </div>
  );
}
