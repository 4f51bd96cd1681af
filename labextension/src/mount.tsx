/** Putting components into an element of someone else's page. */

import { type ComponentChildren, render } from "preact";
import { useErrorBoundary, useLayoutEffect, useState } from "preact/hooks";
import { AgentCard } from "./agent/Card";
import { GroupBlock } from "./agent/Group";
import { Dashboard } from "./board/Dashboard";
import { RolesEditor } from "./board/Roles";
import type { Link } from "./carriers/carrier";
import { DiffBlock } from "./diff/Changes";
import { Context, type Surroundings } from "./hooks";
import { Button } from "./parts/buttons";
import { Notice } from "./parts/notices";
import { addStyles } from "./style";
import type { Query, Subject } from "./types";

interface Options extends Surroundings {
  /** Given for an untrusted output, which could be dressed up by its neighbours: nothing acts. */
  openElsewhere?: () => void;
}

export function mount(element: HTMLElement, content: ComponentChildren, options: Options) {
  addStyles();
  render(<Root options={options}>{content}</Root>, element);
  return () => render(null, element);
}

export function mountSubject(element: HTMLElement, subject: Subject, options: Options) {
  return mount(element, <View key={subject.key} subject={subject} />, options);
}

function View({ subject }: { subject: Subject }) {
  const query: Query = JSON.parse(subject.key);
  switch (query.view) {
    case "agent":
      return <AgentCard id={query.id} />;
    case "group":
      return <GroupBlock list={query.key} />;
    case "diff":
      return <DiffBlock list={query.key} />;
    case "roles":
      return (
        <div class="ja-card">
          <RolesEditor />
        </div>
      );
    default:
      return (
        <div class="ja-card ja-in-cell">
          <Dashboard />
        </div>
      );
  }
}

function Root({ options, children }: { options: Options; children: ComponentChildren }) {
  const [link, setLink] = useState<Link>("live");
  const [error, retry] = useErrorBoundary();
  useLayoutEffect(() => options.carrier.watchLink(setLink), [options.carrier]);
  return (
    <Context.Provider value={options}>
      <div class="ja-root" onKeyDown={keepFromNotebook}>
        {link === "lost" && (
          <Notice tone="warn">Not connected. This is the last known state.</Notice>
        )}
        {link === "slow" && (
          <Notice>
            Waiting for the kernel. If a cell is running, this goes through when it ends.
          </Notice>
        )}
        {options.openElsewhere && (
          <Notice actions={<Button onClick={options.openElsewhere}>Open in the dashboard</Button>}>
            This output is not trusted, so its buttons are off.
          </Notice>
        )}
        {error ? (
          <Notice tone="error" actions={<Button onClick={retry}>Try again</Button>}>
            This view could not be drawn: {String(error)}
          </Notice>
        ) : (
          <fieldset
            class="ja-frame"
            role="none"
            disabled={link === "lost" || !!options.openElsewhere}
          >
            {children}
          </fieldset>
        )}
      </div>
    </Context.Provider>
  );
}

/** In a notebook, Enter edits the cell and D D deletes it. Our controls need those keys. */
function keepFromNotebook(event: KeyboardEvent): void {
  const typing = (event.target as Element).matches("input, textarea");
  const chord = event.ctrlKey || event.metaKey || event.altKey;
  const runsCell = event.key === "Enter" && (chord || event.shiftKey);
  if (runsCell ? typing : !chord) event.stopPropagation();
}
