/** Approvals, questions and requests to spend more. */

import { useRef, useState } from "preact/hooks";
import { Patch } from "../diff/Patch";
import { counted } from "../format";
import { useDoer, useDraft } from "../hooks";
import { Button } from "../parts/buttons";
import { Code } from "../parts/Code";
import { Form, Text } from "../parts/fields";
import { Icon } from "../parts/Icon";
import { Refusal } from "../parts/notices";
import { prose, visible } from "../parts/Visible";
import type { Action, Request, Waiting } from "../types";

const SHOWN = 3;
const WISHES: Record<Action["kind"], string> = {
  read: "wants to read",
  edit: "wants to edit",
  command: "wants to run a command",
  python: "wants to run Python",
  call: "wants to call",
  merge: "wants to merge",
};
const LANGUAGES: Record<string, string> = { command: "bash", python: "python" };
const RISKS: Record<string, string> = {
  unsandboxed: "no sandbox",
  leave_sandbox: "outside the sandbox",
  network: "uses the network",
  project: "changes your files",
  outside: "outside the project",
  secret: "may hold secrets",
  external: "acts through another program",
};

type Reply = (approved: boolean, text?: string, scope?: string) => Promise<void>;
interface Props {
  request: Request;
  reply: Reply;
}

export function Requests({ of, all }: { of: Waiting; all?: boolean }) {
  const shown = all ? of.requests : of.requests.slice(0, SHOWN);
  if (!shown.length) return null;
  return (
    <div class="ja-requests">
      {shown.map((request) => (
        <RequestBox key={request.id} request={request} />
      ))}
      {of.waiting > shown.length && (
        <div class="ja-muted">{counted(of.waiting - shown.length, "more request")} after these</div>
      )}
    </div>
  );
}

function RequestBox({ request }: { request: Request }) {
  const doer = useDoer();
  const box = useRef<HTMLDivElement>(null);
  const { action } = request;
  const reply: Reply = async (approved, text = "", scope = "once") => {
    // The keyboard's place would be lost with this box.
    const next = box.current!.nextElementSibling;
    if (next instanceof HTMLElement && box.current!.querySelector(":focus-visible")) next.focus();
    await doer.run("answer", { request: request.id, approved, text, scope });
  };
  const Body = { approval: Approval, question: Question, spend: Spend }[request.kind];
  const wish = action
    ? WISHES[action.kind] + (action.kind === "call" ? ` ${action.tool}` : "")
    : request.kind === "spend"
      ? "has reached a spend limit"
      : "has a question";
  return (
    <div
      ref={box}
      class="ja-request ja-tone-warn"
      role="group"
      tabIndex={-1}
      aria-label={`${request.name} ${wish}`}
      data-request={request.id}
    >
      <div class="ja-request-head">
        <Icon name="attention" />
        <div>
          <span>
            <b>{prose(request.name)}</b> {wish}
          </span>
          {action?.risks.map((risk) => (
            <span class="ja-tag ja-risk">{RISKS[risk] ?? risk}</span>
          ))}
        </div>
      </div>
      <fieldset class="ja-stack" role="none" disabled={doer.busy}>
        <Body request={request} reply={reply} />
      </fieldset>
      <Refusal doer={doer} />
    </div>
  );
}

function Approval({ request, reply }: Props) {
  const [note, setNote] = useDraft(request.id, "");
  const { action } = request;
  const rules = request.grants.join("\n");
  return (
    <>
      {action?.kind !== "merge" && (
        <Code
          whole
          text={action?.subject ?? request.summary}
          language={LANGUAGES[action?.kind ?? ""]}
        />
      )}
      {action?.diff && (
        <Patch text={action.diff} path={action.kind === "edit" ? action.subject : ""} />
      )}
      {action?.note && <div class="ja-muted ja-text">{visible(action.note)}</div>}
      <div class="ja-choices">
        <Button look="primary" onClick={() => reply(true)}>
          Approve
        </Button>
        {rules && (
          <>
            <Button
              title={`Until this work ends, allow:\n${rules}`}
              onClick={() => reply(true, "", "task")}
            >
              Allow for this task
            </Button>
            <Button
              title={`In this project, allow:\n${rules}`}
              onClick={() => reply(true, "", "always")}
            >
              Always allow
            </Button>
          </>
        )}
        <Form inline onSubmit={() => reply(false, note)}>
          <Text label="Why not, or what to do instead" value={note} onChange={setNote} />
          <Button submit>Deny</Button>
        </Form>
      </div>
    </>
  );
}

function Question({ request, reply }: Props) {
  const [text, setText] = useDraft(request.id, "");
  return (
    <>
      <div class="ja-text">{prose(request.summary)}</div>
      <div class="ja-choices">
        {request.choices.map((choice) => (
          <Button onClick={() => reply(true, choice)}>{prose(choice)}</Button>
        ))}
        <Form inline onSubmit={() => reply(true, text)}>
          <Text label="Your answer" rows={1} required value={text} onChange={setText} />
          <Button look="primary" submit>
            Answer
          </Button>
          <Button onClick={() => reply(false)}>Decline</Button>
        </Form>
      </div>
    </>
  );
}

function Spend({ request, reply }: Props) {
  const [limit, setLimit] = useState(request.choices[0] ?? "");
  return (
    <>
      <div class="ja-text">{request.summary}</div>
      <Form inline onSubmit={() => reply(true, limit)}>
        <span class="ja-short">
          <Text label="New limit" value={limit} onChange={setLimit} />
        </span>
        <Button look="primary" submit>
          Raise the limit
        </Button>
        <Button onClick={() => reply(false)}>Deny</Button>
      </Form>
    </>
  );
}
