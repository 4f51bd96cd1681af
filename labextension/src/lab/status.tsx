/** The count in the status bar. */

import { Widget } from "@lumino/widgets";
import { render } from "preact";
import { number, tally } from "../format";
import { StatusLabel } from "../parts/facts";
import type { Projects } from "./projects";

export function statusItem(projects: Projects, onClick: () => void): Widget {
  const widget = new Widget();
  projects.onChange(() => {
    const counts = projects.alerts.get(projects.current?.id ?? "")?.counts;
    const { running = 0, needs_you: waiting = 0 } = counts ?? {};
    render(
      running + waiting > 0 && (
        <button
          type="button"
          class="ja-root ja-bare ja-status-item"
          title="Show agents"
          onClick={onClick}
        >
          Agents
          {running > 0 && <StatusLabel status="running" text={`${number(running)} active`} />}
          {waiting > 0 && <StatusLabel status="needs_you" text={tally(waiting, "needs_you")} />}
        </button>
      ),
      widget.node,
    );
  });
  return widget;
}
