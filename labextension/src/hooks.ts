import { createContext } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Answer, Carrier, Problem } from "./carriers/carrier";
import type { Query } from "./types";

export interface Notebooks {
  /** The name of the notebook that was used last, if one is open. */
  current(): string | undefined;
  run(cell: string, inNew: boolean): Promise<void>;
}

export interface Surroundings {
  carrier: Carrier;
  /** Only the extension can add a cell to a notebook and run it. */
  notebooks?: Notebooks;
}

export const Context = createContext<Surroundings>(null!);

/** A query's latest answer. The one before stays until the next arrives, so nothing flickers. */
export function useQuery<T>(query: Query | null): Answer<T> {
  const { carrier } = useContext(Context);
  const key = query && JSON.stringify(query);
  const [answer, setAnswer] = useState<Answer>({});
  useLayoutEffect(() => (key ? carrier.watch(key, setAnswer) : setAnswer({})), [carrier, key]);
  return answer as Answer<T>;
}

// Asking again waits for as many times as long as the call took, since a diff can be large.
const REST = 3;
const LONGEST_REST_MS = 5000;

/** The answer to a call, asked again whenever `version` changes, but one call at a time. */
export function useCall<T>(op: string, args: object = {}, version: unknown = 0): Answer<T> {
  const { carrier } = useContext(Context);
  const [last, setLast] = useState<{ answer: Answer; key?: string; version?: unknown }>({
    answer: {},
  });
  const calling = useRef(false);
  const rested = useRef(0);
  const key = JSON.stringify([op, args]);
  useEffect(() => {
    if (calling.current || (last.key === key && last.version === version)) return;
    async function ask() {
      calling.current = true;
      const began = Date.now();
      const answer = await carrier.call(op, args);
      rested.current = Date.now() + Math.min(REST * (Date.now() - began), LONGEST_REST_MS);
      calling.current = false;
      setLast({ answer, key, version });
    }
    const timer = setTimeout(ask, last.key === key ? rested.current - Date.now() : 0);
    return () => clearTimeout(timer);
  }, [key, version, last]);
  return last.answer as Answer<T>;
}

export interface Doer {
  /** Resolves to null if it went wrong, and `problem` then says how. */
  run<T>(op: string, args: object): Promise<{ data: T } | null>;
  busy: boolean;
  problem?: Problem;
  last?: { op: string; args: object };
  dismiss(): void;
}

export function useDoer(): Doer {
  const { carrier } = useContext(Context);
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState<Problem>();
  const [last, setLast] = useState<Doer["last"]>();
  async function run<T>(op: string, args: object) {
    setBusy(true);
    const answer = await carrier.call(op, args);
    setBusy(false);
    setProblem(answer.problem);
    setLast({ op, args });
    return answer.problem ? null : { data: answer.data as T };
  }
  return { run, busy, problem, last, dismiss: () => setProblem(undefined) };
}

/** The time in seconds, advancing while `ticking`. */
export function useNow(ticking: boolean): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    if (!ticking) return;
    const timer = setInterval(() => setTick((tick) => tick + 1), 1000);
    return () => clearInterval(timer);
  }, [ticking]);
  return Date.now() / 1000;
}

const drafts = new Map<string, unknown>();

/** State that outlives its component, so that looking elsewhere loses nothing typed. */
export function useDraft<T>(name: string, empty: T): [T, (value: T) => void] {
  const [, setEdits] = useState(0);
  const set = (value: T) => {
    drafts.set(name, value);
    setEdits((edits) => edits + 1);
  };
  return [drafts.has(name) ? (drafts.get(name) as T) : empty, set];
}
