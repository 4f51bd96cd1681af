import type { ComponentChildren } from "preact";
import type { Answer } from "../carriers/carrier";
import type { Doer } from "../hooks";
import { Button } from "./buttons";
import { Icon } from "./Icon";
import { visible } from "./Visible";

const TONE_ICONS = { info: "info", good: "done", warn: "attention", error: "failed" } as const;

interface NoticeProps {
  children: ComponentChildren;
  tone?: keyof typeof TONE_ICONS;
  actions?: ComponentChildren;
}

export function Notice({ children, tone = "info", actions }: NoticeProps) {
  return (
    <div class={`ja-notice ja-tone-${tone}`} role={tone === "error" ? "alert" : undefined}>
      <Icon name={TONE_ICONS[tone]} />
      <div class="ja-notice-text">{children}</div>
      {actions && <div class="ja-actions">{actions}</div>}
    </div>
  );
}

/** Why the last action did not happen, with any way forward. */
export function Refusal({ doer, children }: { doer: Doer; children?: ComponentChildren }) {
  if (!doer.problem) return null;
  const dismiss = <Button look="quiet" icon="close" title="Dismiss" onClick={doer.dismiss} />;
  return (
    <Notice
      tone="error"
      actions={
        <>
          {children}
          {dismiss}
        </>
      }
    >
      {visible(doer.problem.message)}
    </Notice>
  );
}

/** What stands in for an answer that has no data, in a box of the class that its view has. */
export function Pending({ answer, class: box }: { answer: Answer; class?: string }) {
  const content = answer.problem ? (
    <Notice tone="error">{answer.problem.message}</Notice>
  ) : (
    <div class="ja-pending" role="status">
      <Icon name="running" /> Loading…
    </div>
  );
  return box ? <div class={box}>{content}</div> : content;
}
