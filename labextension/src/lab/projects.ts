/** The projects that the server knows, their alerts, and which one the dashboard shows. */

import { routes } from "../carriers/routes";
import type { Alerts, Project } from "../types";

const REFRESH_MS = 4000;
// Besides the chosen one, only the projects used last are watched.
const WATCHED = 8;

export class Projects {
  all: Project[] = [];
  problem = "";
  loaded = false;
  readonly alerts = new Map<string, Alerts>();
  private chosen?: string;
  private watches = new Map<string, () => void>();
  private listeners = new Set<() => void>();
  private alertListeners = new Set<(project: Project, now: Alerts, before?: Alerts) => void>();

  constructor() {
    void this.refresh();
    setInterval(() => this.refresh(), REFRESH_MS);
  }

  get current(): Project | undefined {
    return this.all.find(({ id }) => id === this.chosen) ?? this.holding("") ?? this.all[0];
  }

  choose(id?: string): void {
    if (!id || id === this.chosen) return;
    this.chosen = id;
    if (this.current?.id === id) this.update();
    else void this.refresh();
  }

  /** The innermost project around a path of the file browser. */
  holding(path: string): Project | undefined {
    const around = this.all.filter(
      (project) => project.holds_server || `${path}/`.startsWith(`${project.path}/`),
    );
    return around.sort((a, b) => b.root.length - a.root.length)[0];
  }

  onChange(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  onAlerts(listener: (project: Project, now: Alerts, before?: Alerts) => void): void {
    this.alertListeners.add(listener);
  }

  private async refresh(): Promise<void> {
    try {
      [this.all, this.problem] = [await routes.projects(), ""];
    } catch (error) {
      this.problem = (error as Error).message;
    }
    this.loaded = true;
    this.update();
  }

  private update(): void {
    const wanted = this.all.filter((project, index) => index < WATCHED || project === this.current);
    for (const [id, stop] of this.watches) {
      if (wanted.some((project) => project.id === id)) continue;
      stop();
      this.watches.delete(id);
      this.alerts.delete(id);
    }
    for (const project of wanted.filter(({ id }) => !this.watches.has(id))) {
      const hear = (now: Alerts) => {
        const before = this.alerts.get(project.id);
        this.alerts.set(project.id, now);
        this.alertListeners.forEach((listener) => listener(project, now, before));
        this.listeners.forEach((listener) => listener());
      };
      const key = JSON.stringify({ view: "alerts" });
      this.watches.set(
        project.id,
        routes.carrier(project.id).watch(key, ({ data }) => data && hear(data as Alerts)),
      );
    }
    this.listeners.forEach((listener) => listener());
  }
}
