/** Keeping the HTML that is saved with a card up to date. */

import type { ICodeCellModel } from "@jupyterlab/cells";
import type { NotebookPanel } from "@jupyterlab/notebook";
import type { IOutputModel } from "@jupyterlab/rendermime";
import type { Subject } from "../types";
import { MIME } from "./output";

type Forms = IOutputModel["data"];

const subjectOf = (forms?: Forms) => forms?.[MIME] as Subject | undefined;

/** JupyterLab forgets which output an update is for when the page is reloaded or the cell moved. */
export function keepSaved(panel: NotebookPanel): void {
  panel.sessionContext.iopubMessage.connect((_, { header, content }) => {
    if (header.msg_type !== "update_display_data") return;
    const { data } = content as { data: Forms };
    const id = subjectOf(data)?.output;
    if (!id) return;
    for (const output of outputsOf(panel)) {
      const saved = output.toJSON().data as Forms | undefined; // `output.data` copies every image
      const subject = subjectOf(saved);
      if (subject?.output !== id || subject.spare) continue;
      if (saved!["text/html"] !== data["text/html"]) output.setData({ data });
    }
  });
}

function* outputsOf(panel: NotebookPanel): Iterable<IOutputModel> {
  for (const cell of panel.model?.cells ?? []) {
    if (cell.type !== "code") continue;
    const { outputs } = cell as ICodeCellModel;
    for (let index = 0; index < outputs.length; index++) yield outputs.get(index);
  }
}
