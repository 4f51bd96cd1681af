/** Telling the user that something needs them, or that a long job has ended. */

import { Notification } from "@jupyterlab/apputils";
import type { Page } from "../board/Dashboard";
import { counted } from "../format";
import type { Projects } from "./projects";

const LONG_JOB_SECONDS = 30;
// Time for the request to be drawn on a card, where the user may be looking already.
const DRAWN_MS = 1500;

export function notify(projects: Projects, show: (project: string, page: Page) => void): void {
  // One for each project, however many of its agents are waiting.
  const toasts = new Map<string, string>();
  let ending = "";
  projects.onAlerts((project, now, before) => {
    const action = (label: string, page: Page) => [
      { label, callback: () => show(project.id, page) },
    ];
    const dismiss = () => toasts.has(project.id) && Notification.dismiss(toasts.get(project.id));
    if (!now.waiting) dismiss();

    const fresh = now.requests.filter(({ id }) => !before?.requests.some((old) => old.id === id));
    setTimeout(() => {
      const latest = projects.alerts.get(project.id);
      const unseen = latest?.requests.find(({ id }) => fresh.some((request) => request.id === id));
      if (!unseen || latest!.requests.some(({ id }) => isInView(id))) return;
      dismiss();
      const text =
        latest!.waiting > 1 ? `${latest!.waiting} requests need you` : `${unseen.name} needs you`;
      const options = { autoClose: false as const, actions: action("Review", { name: "board" }) };
      toasts.set(project.id, Notification.warning(`${text} in ${project.name}.`, options));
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
