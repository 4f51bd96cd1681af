/** Draws our outputs from the record, so that they need neither a kernel nor a widget's model. */

import type { IRenderMime, IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { Panel, Widget } from "@lumino/widgets";
import { routes } from "../carriers/routes";
import type { Notebooks } from "../hooks";
import { mountSubject } from "../mount";
import type { Subject } from "../types";

export const MIME = "application/vnd.jupyter-agents+json";
const WIDGET_MIME = "application/vnd.jupyter.widget-view+json";

export interface Setting {
  /** The notebook's own, which alone can draw its widgets. */
  registry(): IRenderMimeRegistry;
  notebooks: Notebooks;
  onShown(subject: Subject): void;
  openInDashboard(subject: Subject): void;
}

export class Output extends Panel implements IRenderMime.IRenderer {
  private drawn = "";
  private renders = 0;
  private unmount?: () => void;

  constructor(private setting: Setting) {
    super();
    this.addClass("ja-output");
  }

  async renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    const subject = model.data[MIME] as unknown as Subject;
    const identity = JSON.stringify([subject, model.trusted]);
    if (identity === this.drawn) return; // only the saved HTML changed
    const turn = ++this.renders;
    const live = await isInRecord(subject);
    if (turn !== this.renders || this.isDisposed) return;
    this.clear();
    this.drawn = live || subject.spare ? identity : "";
    if (!live) return this.fallBack(model, subject.spare ? WIDGET_MIME : "text/html");
    if (subject.spare) return;

    const holder = new Widget();
    this.addWidget(holder);
    this.unmount = mountSubject(holder.node, subject, {
      carrier: routes.carrier(subject.project),
      notebooks: this.setting.notebooks,
      openElsewhere: model.trusted ? undefined : () => this.setting.openInDashboard(subject),
    });
    this.setting.onShown(subject);
  }

  dispose(): void {
    this.clear();
    super.dispose();
  }

  private clear(): void {
    this.unmount?.();
    [...this.widgets].forEach((widget) => widget.dispose());
  }

  /** The work is elsewhere: with a remote kernel, which the widget reaches, or a colleague. */
  private fallBack(model: IRenderMime.IMimeModel, mime: string): void {
    const registry = this.setting.registry();
    const usable = registry.mimeTypes.includes(mime) && (model.trusted || mime === "text/html");
    if (!usable || !model.data[mime]) return;
    const renderer = registry.createRenderer(mime);
    this.addWidget(renderer);
    void renderer.renderModel(model); // a widget's renderer waits for as long as it has no kernel
  }
}

async function isInRecord(subject: Subject): Promise<boolean> {
  if (!(await routes.serves(subject.project))) return false;
  const { data } = await routes.carrier(subject.project).call("exists", { query: subject.key });
  return data === true;
}
