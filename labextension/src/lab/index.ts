/** The extension for JupyterLab 4 and Notebook 7. */

import {
  ILayoutRestorer,
  type JupyterFrontEnd,
  type JupyterFrontEndPlugin,
} from "@jupyterlab/application";
import { ICommandPalette, WidgetTracker } from "@jupyterlab/apputils";
import { IDocumentManager, IDocumentWidgetOpener } from "@jupyterlab/docmanager";
import { INotebookTracker, type NotebookPanel } from "@jupyterlab/notebook";
import { IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { IStatusBar } from "@jupyterlab/statusbar";
import type { Notebooks } from "../hooks";
import { addStyles } from "../style";
import type { Query } from "../types";
import { COMMANDS, Dashboards } from "./dashboards";
import { guardDocuments } from "./documents";
import { newNotebook, runInNotebook } from "./launch";
import { notify } from "./notifications";
import { MIME, Output } from "./output";
import type { DashboardPanel } from "./panel";
import { Projects } from "./projects";
import { keepSaved } from "./saved";
import { statusItem } from "./status";

// Ahead of ipywidgets, whose rank is -10.
const RANK = -20;

function activate(
  app: JupyterFrontEnd,
  registry: IRenderMimeRegistry,
  notebooks: INotebookTracker,
  documents: IDocumentManager,
  opener: IDocumentWidgetOpener,
  palette: ICommandPalette | null,
  statusBar: IStatusBar | null,
  restorer: ILayoutRestorer | null,
): void {
  addStyles();
  const projects = new Projects();
  // A notebook's cards say what it works on better than its folder does.
  const carded = new WeakMap<NotebookPanel, string>();
  const projectOf = (panel: NotebookPanel | null) =>
    panel ? (carded.get(panel) ?? projects.holding(panel.context.localPath)?.id) : undefined;
  notebooks.currentChanged.connect((_, panel) => projects.choose(projectOf(panel)));

  const launcher: Notebooks = {
    current: () => notebooks.currentWidget?.title.label,
    async run(cell, inNew) {
      const panel = inNew ? await newNotebook(app, projects.current) : notebooks.currentWidget!;
      app.shell.activateById(panel.id);
      await runInNotebook(panel, cell);
    },
  };

  const tabs = new WidgetTracker<DashboardPanel>({ namespace: "jupyter-agents" });
  const dashboards = new Dashboards(app, { projects, notebooks: launcher }, tabs);
  restorer?.add(dashboards.sidebar, dashboards.sidebar.id);
  void restorer?.restore(tabs, { command: COMMANDS.tab, name: () => "dashboard" });
  for (const command of Object.values(COMMANDS)) palette?.addItem({ command, category: "Agents" });
  statusBar?.registerStatusItem("jupyter-agents:count", {
    item: statusItem(projects, () => dashboards.show()),
    align: "left",
    rank: 10,
  });
  notify(projects, (project, page) => dashboards.show(page, project));
  guardDocuments(documents, opener, projects);
  notebooks.widgetAdded.connect((_, panel) => keepSaved(panel));

  registry.addFactory(
    {
      safe: true, // an output only names work: all that is shown comes from the record
      mimeTypes: [MIME],
      createRenderer({ resolver }) {
        const notebook = () =>
          notebooks.find((panel) => panel.content.rendermime.resolver === resolver);
        return new Output({
          registry: () => notebook()?.content.rendermime ?? registry,
          notebooks: launcher,
          onShown({ project }) {
            const panel = notebook();
            if (panel) carded.set(panel, project);
            if (panel === notebooks.currentWidget) projects.choose(project);
          },
          openInDashboard({ project, key }) {
            const query: Query = JSON.parse(key);
            dashboards.show(
              query.view === "agent" ? { name: "agent", id: query.id } : undefined,
              project,
            );
          },
        });
      },
    },
    RANK,
  );
}

const plugin: JupyterFrontEndPlugin<void> = {
  id: "jupyter-agents:plugin",
  description: "Live cards and a dashboard for agents.",
  autoStart: true,
  requires: [IRenderMimeRegistry, INotebookTracker, IDocumentManager, IDocumentWidgetOpener],
  optional: [ICommandPalette, IStatusBar, ILayoutRestorer],
  activate,
};
export default plugin;
