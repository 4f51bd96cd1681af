/** What Python sends: see jupyter_agents/views/{rows,queries,sections,transcript}.py. */

export const STATUSES = [
  "planning",
  "planned",
  "blocked",
  "queued",
  "running",
  "needs_you",
  "needs_review",
  "done",
  "merged",
  "discarded",
  "failed",
  "cancelled",
  "interrupted",
] as const;
export type Status = (typeof STATUSES)[number];

export type Query =
  | { view: "agent"; id: string }
  | { view: "group"; key: string; limit?: number; status?: Status }
  | { view: "diff"; key: string }
  | { view: "board"; limit?: number; filters?: Filters; search?: string }
  | { view: "roles" | "clashes" | "alerts" };
export type Filters = Partial<Record<"status" | "team" | "pr" | "role" | "agent", string[]>>;

/** What an output or a widget shows. `key` is a query as JSON. */
export interface Subject {
  project: string;
  key: string;
  output: string;
  spare?: boolean;
}

export interface Project {
  id: string;
  name: string;
  root: string;
  path: string | null;
  holds_server: boolean;
  used: number;
}

export interface Row {
  id: string;
  kind: "instance" | "task" | "run";
  name: string;
  title: string;
  label: string;
  status: Status;
  parent: string | null;
  model: string | null;
  role: string | null;
  agent: string | null;
  team: string | null;
  scripted: boolean;
  reused: boolean;
  started: number | null;
  ended: number | null;
  cost: number | null;
  check_passed: boolean | null;
  rev: number;
  activity: string;
  gist: string;
  changed: number;
  added: number;
  removed: number;
  isolation: Work["isolation"] | null;
  pr: { state: string; url: string } | null;
  step?: string;
  wave?: number;
  children?: Row[];
}

export interface Work {
  isolation: "worktree" | "copy" | "shared" | "in_place";
  path: string | null;
  why: string | null;
  branch: string | null;
  head: string | null;
  scope: string[];
  out_of_scope: string[];
  links: string[];
  artifacts: string[];
}

export interface Step {
  id: string;
  text?: string;
  status?: "pending" | "doing" | "done";
}

export interface Agent extends Row, Waiting {
  report: string | null;
  error: string | null;
  live?: string;
  tokens: [number, number];
  total_cost: number | null;
  work: Work | null;
  artifacts: number;
  merges: { commit: string | null; files: number }[];
  children: Row[];
  graph: string | null;
  parent_kind: Row["kind"] | null;
  details: {
    unknown_outcome?: string;
    unsandboxed?: string;
    guarantees?: string;
    invalid_citations?: string[];
    drew?: string;
    resolver?: string;
    plan?: Step[];
  };
}

export interface Brief {
  outcome: string;
  goal?: string;
  sub_tasks?: string[];
  done_when?: string;
  path_scope?: string[];
  check?: string;
  after?: string[];
  data?: { name: string }[];
}

export interface Action {
  tool: string;
  kind: "read" | "edit" | "command" | "python" | "call" | "merge";
  subject: string;
  risks: string[];
  diff: string;
  note: string;
}

export interface Request {
  id: string;
  instance: string;
  name: string;
  kind: "approval" | "question" | "spend";
  summary: string;
  action: Action | null;
  choices: string[];
  grants: string[];
}

export interface Waiting {
  requests: Request[];
  waiting: number;
}

export interface Group extends Waiting {
  total: number;
  counts: Partial<Record<Status, number>>;
  cost: number | null;
  started: number | null;
  ended: number | null;
  scripted: boolean;
  reviewable: number;
  pace: { finished: number; since: number } | null;
  matching: number;
  rows: Row[];
}

export type Section = "needs_you" | "running" | "done";

export interface Board extends Waiting {
  sections: Record<Section, { total: number; rows: Row[] }>;
  empty: boolean;
  choices: Record<"team" | "role" | "agent", Record<string, string>>;
}

export interface Alerts extends Waiting {
  counts: Record<Section, number>;
  jobs: Record<string, { size: number; name: string; id: string; created: number }>;
  written: number;
}

export interface Clashes {
  clashes: { path: string; id: string; other: string; conflict: boolean }[];
  names: Record<string, string>;
}

export interface Entry {
  seq: number;
  kind:
    "message" | "inbox" | "reply" | "thinking" | "call" | "result" | "check" | "teammate" | "note";
  text?: string;
  source?: string;
  call?: string;
  tool?: string;
  arguments?: Record<string, string>;
  failed?: boolean;
  diff?: string;
  images?: string[];
  command?: string;
  sender?: string;
  to?: string;
}

export interface FileReview {
  id: string;
  path: string;
  old_path: string | null;
  change: "added" | "modified" | "deleted" | "renamed";
  added: number;
  removed: number;
  binary: boolean;
  patch?: string;
  cells?: { index: number; type: string; change: string; patch: string }[];
  before?: string | null;
  after?: string | null;
  truncated?: boolean;
}

export interface Role {
  name: string;
  description: string;
  instructions: string;
  tools: string[] | null;
  model: string | null;
  enabled: boolean;
  read_only: boolean;
}

export interface Roles {
  roles: Role[];
  problems: string[];
}
