/** The sidebar and the tab, and the commands and keys that lead to them. */

import type { JupyterFrontEnd } from "@jupyterlab/application";
import type { WidgetTracker } from "@jupyterlab/apputils";
import type { Page } from "../board/Dashboard";
import { DashboardPanel, icon, type Options } from "./panel";

export const COMMANDS = {
  sidebar: "jupyter-agents:show",
  tab: "jupyter-agents:open-tab",
  start: "jupyter-agents:new",
  settings: "jupyter-agents:settings",
  roles: "jupyter-agents:roles",
  next: "jupyter-agents:next-request",
  previous: "jupyter-agents:previous-request",
};
const KEYS = { [COMMANDS.next]: "Alt J", [COMMANDS.previous]: "Alt K" };
const PATIENCE_MS = 3000;

export class Dashboards {
  readonly sidebar: DashboardPanel;

  constructor(
    private app: JupyterFrontEnd,
    private options: Options,
    private tabs: WidgetTracker<DashboardPanel>,
  ) {
    // Notebook 7 has one document a page, and no room for a tab.
    const hasTabs = app.name !== "Jupyter Notebook";
    this.sidebar = new DashboardPanel({
      ...options,
      expand: hasTabs ? () => this.openTab() : undefined,
    });
    this.sidebar.id = "jupyter-agents-sidebar";

    app.shell.add(this.sidebar, "left", { rank: 250 });

    const add = (id: string, label: string, execute: () => unknown, isVisible = () => true) =>
      app.commands.addCommand(id, { label, execute, isVisible });
    add(COMMANDS.sidebar, "Show Agents", () => this.show());
    add(
      COMMANDS.tab,
      "Open the Agents Dashboard in a Tab",
      () => this.openTab(),
      () => hasTabs,
    );
    add(COMMANDS.start, "Start an Agent…", () => this.show({ name: "new" }));
    add(COMMANDS.settings, "Agent Settings", () => this.show({ name: "settings" }));
    add(COMMANDS.roles, "Edit Agent Roles", () => this.show({ name: "roles" }));
    add(COMMANDS.next, "Go to the Next Agent Request", () => this.stepToRequest(1));
    add(COMMANDS.previous, "Go to the Previous Agent Request", () => this.stepToRequest(-1));
    for (const [command, key] of Object.entries(KEYS)) {
      app.commands.addKeyBinding({ command, keys: [key], selector: "body" });
    }
  }

  show(page: Page = { name: "board" }, project?: string): DashboardPanel {
    this.options.projects.choose(project);
    const panel = this.tabs.find((tab) => tab.isVisible) ?? this.sidebar;
    if (!panel.isVisible) this.app.shell.activateById(panel.id);
    panel.turnTo(page);
    return panel;
  }

  private openTab(): void {
    let tab = this.tabs.find(() => true);
    if (!tab) {
      tab = new DashboardPanel(this.options);
      tab.id = "jupyter-agents-dashboard";

      Object.assign(tab.title, { label: "Agents", icon, closable: true });
      void this.tabs.add(tab);
    }
    if (!tab.isAttached) this.app.shell.add(tab, "main");
    this.app.shell.activateById(tab.id);
  }

  private async stepToRequest(by: number): Promise<void> {
    const from = document.activeElement;
    const { node } = this.show();
    const boxes = () => [...node.querySelectorAll<HTMLElement>(".ja-board .ja-request")];
    const deadline = Date.now() + PATIENCE_MS;
    do await new Promise(requestAnimationFrame);
    while (!boxes().length && Date.now() < deadline);
    const at = boxes().findIndex((box) => box.contains(from));
    boxes()
      .at(at < 0 ? Math.min(0, by) : (at + by) % boxes().length)
      ?.focus();
  }
}
