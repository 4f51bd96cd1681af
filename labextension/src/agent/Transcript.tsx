/** What an agent was told, said and did. */

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Answer } from "../carriers/carrier";
import { Patch } from "../diff/Patch";
import { counted, isBusy, sentence } from "../format";
import { useCall } from "../hooks";
import { Button } from "../parts/buttons";
import { Code } from "../parts/Code";
import { StatusLabel } from "../parts/facts";
import { Fold } from "../parts/Fold";
import { Markdown } from "../parts/Markdown";
import { Pending } from "../parts/notices";
import { Picture } from "../parts/Picture";
import { prose, visible } from "../parts/Visible";
import type { Agent, Entry } from "../types";

const PAGE = 150;
const LANGUAGES: Record<string, string> = { command: "bash", code: "python" };
const SPEAKERS: Record<string, string> = {
  user: "You",
  check: "Check",
  teammate: "Teammate",
  task: "Its task",
  engine: "Reminder",
};

/** Only what is new is fetched. */
function useEntries({ id, rev }: Agent): Answer<Entry[]> {
  const known = useRef<Entry[]>(undefined);
  const after = useMemo(() => known.current?.at(-1)?.seq ?? 0, [rev]);
  const { data, problem } = useCall<Entry[]>("transcript", { id, after }, rev);
  known.current = useMemo(() => {
    const old = known.current ?? [];
    return data
      ? [...old, ...data.filter(({ seq }) => seq > (old.at(-1)?.seq ?? 0))]
      : known.current;
  }, [data]);
  return { data: known.current, problem };
}

export function Transcript({ agent }: { agent: Agent }) {
  const answer = useEntries(agent);
  const [limit, setLimit] = useState(PAGE);
  const box = useRef<HTMLDivElement>(null);
  const atEnd = useRef(isBusy(agent) || agent.kind === "task");
  useLayoutEffect(() => {
    if (atEnd.current && box.current) box.current.scrollTop = box.current.scrollHeight;
  }, [answer.data, agent.live, agent.activity]);
  if (!answer.data) return <Pending answer={answer} />;

  const all = answer.data;
  const results = new Map(
    all.filter((entry) => entry.kind === "result").map((entry) => [entry.call, entry]),
  );
  const delivered = all.findLast((entry) => entry.kind === "message")?.seq ?? 0;
  const entries = all.filter(
    (entry) => entry.kind !== "result" && !(entry.kind === "inbox" && entry.seq < delivered),
  );
  const hidden = Math.max(0, entries.length - limit);
  function noteScroll() {
    const { scrollHeight, scrollTop, clientHeight } = box.current!;
    atEnd.current = scrollHeight - scrollTop - clientHeight < 24;
  }
  return (
    <div ref={box} class="ja-transcript ja-scroll ja-tall" tabIndex={0} onScroll={noteScroll}>
      {hidden > 0 && (
        <Button look="quiet" onClick={() => setLimit(limit + PAGE)}>
          Show earlier steps ({hidden})
        </Button>
      )}
      {entries.slice(hidden).map((entry, index) => (
        <Line key={hidden + index} entry={entry} result={results.get(entry.call)} agent={agent} />
      ))}
      {isBusy(agent) && <Activity agent={agent} />}
    </div>
  );
}

function Line({ entry, result, agent }: { entry: Entry; result?: Entry; agent: Agent }) {
  const text = entry.text ?? "";
  switch (entry.kind) {
    case "message":
    case "inbox": {
      if (entry.source === "brief") {
        return (
          <Fold class="ja-said" summary={<span>{prose(agent.title)}</span>}>
            <div class="ja-text">{prose(text)}</div>
          </Fold>
        );
      }
      const speaker =
        SPEAKERS[entry.source ?? ""] + (entry.kind === "inbox" ? " (not read yet)" : "");
      return (
        <div class="ja-said">
          <b>{speaker}</b>
          <div class="ja-text">{prose(text)}</div>
        </div>
      );
    }
    case "reply":
      return <Markdown text={text} />;
    case "thinking":
      return (
        <Fold class="ja-step" summary={<span class="ja-muted">Thinking</span>}>
          <Markdown text={text} />
        </Fold>
      );
    case "call":
      return <Call entry={entry} result={result} />;
    case "check":
      return (
        <Fold
          class="ja-step"
          summary={
            <>
              <StatusLabel
                status={entry.failed ? "failed" : "done"}
                text={entry.failed ? "Check failed" : "Check passed"}
              />
              <code>{visible(entry.command!)}</code>
            </>
          }
        >
          <Code text={text || "No output."} />
        </Fold>
      );
    case "teammate":
      return <TeamMessage entry={entry} />;
    default:
      return <div class="ja-muted ja-text ja-note">{visible(text)}</div>;
  }
}

function Call({ entry, result }: { entry: Entry; result?: Entry }) {
  const given = Object.entries(entry.arguments!);
  const { name, outcome, path, command, pattern, code, id, question } = entry.arguments!;
  const subject = name ?? outcome ?? path ?? command ?? pattern ?? code ?? id ?? question ?? "";
  const summary = (
    <>
      <span class="ja-tool">{entry.tool}</span>
      <code>{visible(subject.split("\n")[0])}</code>
      {result?.failed && <StatusLabel status="failed" />}
    </>
  );
  return (
    <Fold class="ja-step" summary={summary}>
      {result?.diff ? (
        <Patch text={result.diff} path={path} />
      ) : (
        <>
          <dl class="ja-pairs">
            {given.map(([key, value]) => (
              <>
                <dt>{key}</dt>
                <dd>
                  <Code text={value} language={LANGUAGES[key]} />
                </dd>
              </>
            ))}
            {result?.text && (
              <>
                <dt>result</dt>
                <dd>
                  <Code text={result.text} />
                </dd>
              </>
            )}
          </dl>
          {result?.images?.map((url) => (
            <Picture url={url} alt="A figure that it drew" />
          ))}
        </>
      )}
    </Fold>
  );
}

export function TeamMessage({ entry }: { entry: Entry }) {
  return (
    <div class="ja-said">
      <b>{prose(`${entry.sender} → ${entry.to}`)}</b>{" "}
      {entry.failed && <StatusLabel status="failed" text="Refused" />}
      <div class="ja-text">{prose(entry.text!)}</div>
    </div>
  );
}

export function Activity({ agent }: { agent: Agent }) {
  const going = agent.children.filter(isBusy).length;
  const idle = {
    queued: "Waiting for a free slot",
    planned: "Waiting for the work that it depends on",
    needs_you: "Waiting for you",
  }[agent.status as string];
  const awaited =
    agent.activity.startsWith("await_agent_instance") &&
    going > 0 &&
    `Waiting on ${counted(going, "instance")}`;
  return (
    <>
      {agent.live && (
        <div class="ja-stream">
          <Markdown text={agent.live} />
        </div>
      )}
      <div class="ja-activity ja-muted">
        {prose(idle || awaited || agent.activity || sentence(agent.status))}
      </div>
    </>
  );
}
