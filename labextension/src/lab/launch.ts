/** Adding a cell to a notebook of the project, and running it. */

import type { JupyterFrontEnd } from "@jupyterlab/application";
import { NotebookActions, type NotebookPanel } from "@jupyterlab/notebook";
import type { Project } from "../types";

const LOAD = "%load_ext jupyter_agents";

export async function newNotebook(app: JupyterFrontEnd, project?: Project): Promise<NotebookPanel> {
  const cwd = project?.path ?? (project && !project.holds_server ? null : undefined);
  if (cwd === null)
    throw new Error(
      `Open a notebook in ${project!.root} first: it is outside this server's folder.`,
    );
  const kernelName = app.serviceManager.kernelspecs.specs?.default;
  const panel = await app.commands.execute("notebook:create-new", {
    cwd: cwd === "." ? "" : cwd,
    kernelName,
  });
  if (!panel) throw new Error("Open a notebook of the project first, and start the agent there.");
  return panel;
}

export async function runInNotebook(panel: NotebookPanel, source: string): Promise<void> {
  await Promise.all([panel.context.ready, panel.sessionContext.ready]);
  const kernel = panel.sessionContext.session?.kernel;
  if (!kernel) throw new Error(`${panel.title.label} has no kernel. Start one, then try again.`);
  const notebook = panel.content;
  const cells = notebook.model!.sharedModel;
  const loads = cells.cells.some((cell) => cell.getSource().includes(LOAD));
  // The cell that loads the magics may not have run in this kernel.
  if (loads) kernel.requestExecute({ code: LOAD, silent: true, stop_on_error: false });
  const blankLast = cells.cells.at(-1)?.getSource() === "";
  const at = cells.cells.length - Number(blankLast);
  const sources = loads ? [source] : [LOAD, source];
  cells.insertCells(
    at,
    sources.map((source) => ({ cell_type: "code", source, metadata: { trusted: true } })),
  );
  notebook.deselectAll();
  notebook.activeCellIndex = at + sources.length - 1;
  void NotebookActions.runCells(
    notebook,
    notebook.widgets.slice(at, at + sources.length),
    panel.sessionContext,
  );
  void notebook.scrollToItem(notebook.activeCellIndex, "start");
}
