import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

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
