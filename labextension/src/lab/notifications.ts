/** Telling the user that something needs them, or that a long job has ended. */

import { Notification } from "@jupyterlab/apputils";
import type { Page } from "../board/Dashboard";
import { counted } from "../format";
import type { Alerts } from "../types";
import type { Projects } from "./projects";

const LONG_JOB_SECONDS = 30;
// Time for the request to be drawn on a card, where the user may be looking already.
const DRAWN_MS = 1500;

export function notify(projects: Projects, show: (project: string, page: Page) => void): void {
  // One for each project, however many of its agents are waiting.
  const toasts = new Map<string, string>();
  function dismiss(project: string) {
    if (toasts.has(project)) Notification.dismiss(toasts.get(project));
    toasts.delete(project);
  }
  const needsTelling = (alerts?: Alerts): alerts is Alerts =>
    !!alerts?.waiting && !alerts.requests.some(({ id }) => isInView(id));
  projects.onChange(() => {
    for (const project of toasts.keys()) {
      if (!needsTelling(projects.alerts.get(project))) dismiss(project);
    }
  });

  let ending = "";
  projects.onAlerts((project, now, before) => {
    const action = (label: string, page: Page) => [
      { label, callback: () => show(project.id, page) },
    ];
    const words = ({ waiting, requests }: Alerts) =>
      `${waiting > 1 ? `${waiting} requests need` : `${requests[0].name} needs`} you in ${project.name}.`;
    const toast = toasts.get(project.id);
    if (toast && now.waiting && now.waiting !== before?.waiting) {
      Notification.update({ id: toast, message: words(now) });
    }

    const fresh = now.requests.filter(({ id }) => !before?.requests.some((old) => old.id === id));
    setTimeout(() => {
      const latest = projects.alerts.get(project.id);
      const stillOpen = latest?.requests.some(({ id }) => fresh.some((each) => each.id === id));
      if (!stillOpen || !needsTelling(latest)) return;
      dismiss(project.id);
      const options = { autoClose: false as const, actions: action("Review", { name: "board" }) };
      toasts.set(project.id, Notification.warning(words(latest), options));
    }, DRAWN_MS);

    for (const [batch, job] of Object.entries(before?.jobs ?? {})) {
      if (batch in now.jobs || Date.now() / 1000 - job.created < LONG_JOB_SECONDS) continue;
      const page: Page = job.size > 1 ? { name: "board" } : { name: "agent", id: job.id };
      const text = job.size > 1 ? `${counted(job.size, "instance")} have` : `${job.name} has`;
      if (ending) Notification.dismiss(ending);
      ending = Notification.info(`${text} ended in ${project.name}.`, {
        autoClose: 15_000,
        actions: action("Open", page),
      });
    }
  });
}

function isInView(request: string): boolean {
  const boxes = [...document.querySelectorAll(`.ja-request[data-request="${request}"]`)];
  return (
    !document.hidden &&
    boxes.some((box) => {
      const { left, width, top, bottom } = box.getBoundingClientRect();
      const shows = (y: number) => box.contains(document.elementFromPoint(left + width / 2, y));
      return shows(top + 5) || shows(bottom - 5);
    })
  );
}
