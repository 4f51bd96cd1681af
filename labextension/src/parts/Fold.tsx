import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "./Icon";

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
