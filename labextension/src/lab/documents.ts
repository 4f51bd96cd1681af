/** Open documents and merges: unsaved edits stop a merge, and what a merge changed reloads. */

import { Notification } from "@jupyterlab/apputils";
import type { IDocumentManager, IDocumentWidgetOpener } from "@jupyterlab/docmanager";
import type { DocumentRegistry } from "@jupyterlab/docregistry";
import { routes } from "../carriers/routes";
import type { Projects } from "./projects";

export function guardDocuments(
  manager: IDocumentManager,
  opener: IDocumentWidgetOpener,
  projects: Projects,
): void {
  const open = new Set<DocumentRegistry.Context>();
  const { contents } = manager.services;
  const report = () =>
    routes.reportUnsaved(
      [...open].filter(({ model }) => model.dirty).map(({ localPath }) => localPath),
    );

  opener.opened.connect((_, { context }) => {
    if (open.has(context)) return;
    open.add(context);
    context.model.stateChanged.connect((_, { name }) => name === "dirty" && report());
    context.pathChanged.connect(report);
    context.disposed.connect(() => open.delete(context) && report());
  });

  const warned = new WeakMap<DocumentRegistry.Context, string>();
  async function reloadIfChanged(context: DocumentRegistry.Context) {
    const onDisk = await contents.get(context.path, { content: false }).catch(() => null);
    const loaded = context.contentsModel?.last_modified;
    if (!onDisk || !loaded || onDisk.last_modified === loaded || context.isDisposed) return;
    if (!context.model.dirty) return context.revert();
    // Edited since the merge began. JupyterLab asks before a save overwrites the newer file.
    if (warned.get(context) === onDisk.last_modified) return;
    warned.set(context, onDisk.last_modified);
    Notification.warning(`${onDisk.name} changed on disk, and has unsaved edits here.`, {
      autoClose: false,
      actions: [{ label: "Drop my edits and reload", callback: () => void context.revert() }],
    });
  }

  projects.onAlerts((project, now, before) => {
    if (!before || now.written === before.written) return;
    for (const context of open) {
      if (projects.holding(context.localPath)?.id === project.id) void reloadIfChanged(context);
    }
  });
}
