/** The dashboard as a JupyterLab widget. */

import { LabIcon } from "@jupyterlab/ui-components";
import { Widget } from "@lumino/widgets";
import { render } from "preact";
import { Dashboard, type Page } from "../board/Dashboard";
import { Launcher } from "../board/Launcher";
import { Welcome } from "../board/Welcome";
import { routes } from "../carriers/routes";
import type { Notebooks } from "../hooks";
import { mount } from "../mount";
import { Button } from "../parts/buttons";
import { Select } from "../parts/fields";
import { Notice, Pending } from "../parts/notices";
import type { Projects } from "./projects";

export const icon = new LabIcon({
  name: "jupyter-agents:agents",
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">
    <path class="jp-icon3 jp-icon-selectable" fill="#616161" d="M9 2h6v6h-2v3h8v5h2v6h-6v-6h2v-3h-6v3h2v6H9v-6h2v-3H5v3h2v6H1v-6h2v-5h8V8H9z"/>
  </svg>`,
});

export interface Options {
  projects: Projects;
  notebooks: Notebooks;
  expand?: () => void;
}

export class DashboardPanel extends Widget {
  private page?: Page;
  private stop: () => void;

  constructor(private options: Options) {
    super();
    this.addClass("ja-host");
    this.node.tabIndex = -1;
    this.node.setAttribute("role", "region");
    this.node.setAttribute("aria-label", "Agents");
    Object.assign(this.title, { icon, caption: "Agents" });
    this.stop = options.projects.onChange(() => this.draw());
  }

  turnTo(page: Page): void {
    this.page = page;
    this.draw();
  }

  dispose(): void {
    this.stop();
    render(null, this.node);
    super.dispose();
  }

  protected onActivateRequest(): void {
    if (!this.node.contains(document.activeElement)) this.node.focus();
  }

  protected onAfterShow(): void {
    this.draw();
  }

  protected onAfterAttach(): void {
    this.draw();
  }

  /** A hidden board would keep the server reading for nobody. */
  protected onAfterHide(): void {
    this.page = undefined;
    render(null, this.node);
  }

  private draw(): void {
    if (!this.isVisible) return;
    const { projects, notebooks, expand } = this.options;
    const project = projects.current;
    const names = projects.all.map(({ id, name, root }) => {
      const twins = projects.all.filter((other) => other.name === name).length > 1;
      return [id, twins ? root : name];
    });
    const content = project ? (
      <Dashboard
        turnTo={this.page}
        heading={
          names.length > 1 ? (
            <Select
              label="Project"
              value={project.id}
              options={Object.fromEntries(names)}
              onChange={(id) => projects.choose(id)}
            />
          ) : (
            <b title={project.root}>{project.name}</b>
          )
        }
        buttons={
          expand && <Button look="quiet" icon="expand" title="Open in a tab" onClick={expand} />
        }
      />
    ) : (
      this.withoutProject()
    );
    mount(this.node, content, { carrier: routes.carrier(project?.id ?? ""), notebooks });
    if (project) this.page = undefined;
  }

  private withoutProject() {
    const { problem, loaded } = this.options.projects;
    if (!loaded) return <Pending answer={{}} />;
    if (problem) {
      return (
        <Notice tone="error">
          {problem} If jupyter-agents was installed while the server ran, restart the server.
        </Notice>
      );
    }
    if (this.page?.name === "new")
      return <Launcher onStarted={() => this.turnTo({ name: "board" })} />;
    return <Welcome onNew={() => this.turnTo({ name: "new" })} />;
  }
}
