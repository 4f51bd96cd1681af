import { useDoer, useDraft } from "../hooks";
import { Button } from "../parts/buttons";
import { Form, Text } from "../parts/fields";
import { Refusal } from "../parts/notices";
import type { Agent } from "../types";

export interface Recipient {
  id: string;
  opening: string;
}

/** A task's instance takes instructions only from the task, so words about it go there. */
export function recipientOf(agent: Agent): Recipient {
  return agent.parent_kind === "task"
    ? { id: agent.parent!, opening: `Comments on the changes of instance ${agent.id}:` }
    : { id: agent.id, opening: "Comments on your changes:" };
}

export function Instruction({
  agent,
  focus,
  onSent,
}: {
  agent: Agent;
  focus: boolean;
  onSent: () => void;
}) {
  const doer = useDoer();
  const [text, setText] = useDraft(`instruction ${agent.id}`, "");
  const toTask = agent.parent_kind === "task";
  async function send() {
    const about = toTask ? `About instance ${agent.id}: ` : "";
    if (doer.busy || !(await doer.run("send", { id: recipientOf(agent).id, text: about + text })))
      return;
    setText("");
    onSent();
  }
  const label = toTask
    ? "Tell its task what to do about it"
    : agent.kind === "task"
      ? "Add an instruction"
      : "What should it do next?";
  return (
    <div class="ja-foot ja-stack">
      <Form inline onSubmit={send}>
        <Text label={label} rows={1} required focus={focus} value={text} onChange={setText} />
        <Button submit disabled={doer.busy}>
          Send
        </Button>
      </Form>
      <Refusal doer={doer} />
    </div>
  );
}
