/** Small controls that every view is made of. */

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Answer } from "../carriers/carrier";
import type { Doer } from "../hooks";
import { Icon, type IconName } from "./Icon";
import { visible } from "./Visible";

interface ButtonProps {
  children?: ComponentChildren;
  onClick?: () => unknown;
  look?: "primary" | "quiet";
  icon?: IconName;
  title?: string;
  disabled?: boolean;
  pressed?: boolean;
  submit?: boolean;
}

export function Button({ children, onClick, look, icon, title, submit, ...state }: ButtonProps) {
  return (
    <button
      type={submit ? "submit" : "button"}
      class={`ja-button ja-${look ?? "plain"}`}
      title={title}
      aria-label={children ? undefined : title}
      aria-pressed={state.pressed}
      disabled={state.disabled}
      // The second half of a double click would land on whatever took this button's place.
      onClick={(event) => (event.detail > 1 && !icon ? event.preventDefault() : onClick?.())}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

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

/** What stands in for an answer that has no data. */
export function Pending({ answer }: { answer: Answer }) {
  if (answer.problem) return <Notice tone="error">{answer.problem.message}</Notice>;
  return (
    <div class="ja-pending" role="status">
      <Icon name="running" /> Loading…
    </div>
  );
}

interface FoldProps {
  summary: ComponentChildren;
  children: ComponentChildren;
  open?: boolean;
  beside?: ComponentChildren;
  class?: string;
}

/** Like <details>, but what is folded away is not drawn. */
export function Fold({ summary, children, open = false, beside, class: extra = "" }: FoldProps) {
  const [chosen, setChosen] = useState<boolean>();
  const shown = chosen ?? open;
  return (
    <div class={`ja-fold ${extra}`}>
      <div class="ja-fold-head">
        <button
          type="button"
          class="ja-bare"
          aria-expanded={shown}
          onClick={() => setChosen(!shown)}
        >
          <Icon name="chevron" />
          {summary}
        </button>
        {beside}
      </div>
      {shown && <div class="ja-fold-body">{children}</div>}
    </div>
  );
}

export interface Tab {
  name: string;
  count?: number;
  content: ComponentChildren;
}

/** The first tab may change its name as the work goes on, and stays chosen. */
export function Tabs({
  tabs,
  beside,
  notices,
}: { tabs: Tab[] } & Record<"beside" | "notices", ComponentChildren>) {
  const [chosen, setChosen] = useState("");
  const current = tabs.find((tab) => tab.name === chosen) ?? tabs[0];
  function step(event: KeyboardEvent) {
    const by = { ArrowRight: 1, ArrowLeft: tabs.length - 1 }[event.key];
    if (!by) return;
    const next = (tabs.indexOf(current) + by) % tabs.length;
    setChosen(tabs[next].name);
    ((event.currentTarget as Element).children[next] as HTMLElement).focus();
  }
  return (
    <>
      <div class="ja-tabbar">
        <div role="tablist" onKeyDown={step}>
          {tabs.map((tab) => (
            <button
              type="button"
              role="tab"
              class="ja-bare"
              aria-selected={tab === current}
              tabIndex={tab === current ? 0 : -1}
              onClick={() => setChosen(tab.name)}
            >
              {tab.name}
              {tab.count ? <span class="ja-count">{tab.count}</span> : null}
            </button>
          ))}
        </div>
        <div class="ja-actions">{beside}</div>
      </div>
      {notices}
      <div role="tabpanel" aria-label={current.name} class="ja-panel" key={current.name}>
        {current.content}
      </div>
    </>
  );
}
