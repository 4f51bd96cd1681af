/** Every agent of a project, with its settings and roles: in a sidebar, a tab or a cell. */

import type { ComponentChildren } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { AgentCard } from "../agent/Card";
import { Context } from "../hooks";
import { Button } from "../parts/buttons";
import { BoardView } from "./Board";
import { Launcher } from "./Launcher";
import { RolesEditor } from "./Roles";
import { SettingsForm } from "./Settings";

export type Page = { name: "board" | "new" | "settings" | "roles" } | { name: "agent"; id: string };

const TITLES = { new: "New agent", settings: "Settings", roles: "Roles", agent: "Agent" };

interface Props {
  heading?: ComponentChildren;
  buttons?: ComponentChildren;
  /** Each new object turns to that page. */
  turnTo?: Page;
}

export function Dashboard({ heading, buttons, turnTo }: Props) {
  const { carrier, notebooks } = useContext(Context);
  const [page, setPage] = useState<Page>({ name: "board" });
  const detail = useRef<HTMLDivElement>(null);
  const opener = useRef<Element | null>(null);
  const home = () => setPage({ name: "board" });
  function open(next: Page) {
    opener.current = document.activeElement;
    setPage(next);
  }
  // The project follows the notebook, which must not close a form that is being filled in.
  useLayoutEffect(() => void (page.name === "agent" && home()), [carrier]);
  useLayoutEffect(() => turnTo && setPage(turnTo), [turnTo]);
  useLayoutEffect(() => {
    if (page.name === "board") (opener.current as HTMLElement | null)?.focus();
    else if (!detail.current!.contains(document.activeElement)) detail.current!.focus();
    if (page.name === "board") opener.current = null;
  }, [page]);
  const button = (name: "new" | "settings" | "roles") => (
    <Button
      look="quiet"
      icon={name === "new" ? "add" : name}
      title={TITLES[name]}
      pressed={page.name === name}
      onClick={() => (page.name === name ? home() : open({ name }))}
    />
  );
  return (
    <div class="ja-dashboard">
      <div class="ja-toolbar">
        <span class="ja-grow">{heading ?? <b>Agents</b>}</span>
        {notebooks && button("new")}
        {button("roles")}
        {button("settings")}
        {buttons}
      </div>
      <div class={page.name === "board" ? "ja-panes" : "ja-panes ja-has-detail"}>
        <BoardView
          key={carrier}
          openId={page.name === "agent" ? page.id : undefined}
          onOpen={(id) => open({ name: "agent", id })}
          onNew={notebooks && (() => open({ name: "new" }))}
        />
        {page.name !== "board" && (
          <div
            ref={detail}
            class="ja-detail"
            role="group"
            aria-label={TITLES[page.name]}
            tabIndex={-1}
            onKeyDown={(event) => event.key === "Escape" && home()}
          >
            <div class="ja-line ja-detail-head">
              <Button look="quiet" icon="back" onClick={home}>
                All agents
              </Button>
            </div>
            {page.name === "agent" && <AgentCard key={page.id} id={page.id} />}
            {page.name === "new" && <Launcher onStarted={home} />}
            {page.name === "settings" && <SettingsForm key={carrier} />}
            {page.name === "roles" && <RolesEditor key={carrier} />}
          </div>
        )}
      </div>
    </div>
  );
}
