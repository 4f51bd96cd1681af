/** The carrier that goes through Jupyter Server, and so works while a kernel is busy or gone. */

import type { Project } from "../types";
import { type Answer, type Carrier, type Link, Topics } from "./carrier";

const RETRY_MS = 1500;

interface PageConfig {
  baseUrl?: string;
  wsUrl?: string;
  token?: string;
}

class Routes {
  private config: PageConfig = JSON.parse(
    document.getElementById("jupyter-config-data")?.textContent ?? "{}",
  );
  private answers = new Topics<Answer>(() => this.sendWishes());
  private link = new Topics<Link>();
  private socket?: WebSocket;
  private unsaved: string[] = [];
  private carriers = new Map<string, Carrier>();
  private known = new Set<string>();

  /** Rejects where the page has no server, or the server lacks our extension. */
  async projects(): Promise<Project[]> {
    const { projects } = (await this.fetch("projects")) as { projects: Project[] };
    this.known = new Set(projects.map((project) => project.id));
    return projects;
  }

  async serves(project: string): Promise<boolean> {
    if (!this.known.has(project) && this.config.baseUrl) await this.projects().catch(() => {});
    return this.known.has(project);
  }

  carrier(project: string): Carrier {
    if (!this.carriers.has(project)) this.carriers.set(project, this.create(project));
    return this.carriers.get(project)!;
  }

  private create(project: string): Carrier {
    return {
      watch: (key, listener) => this.answers.listen(JSON.stringify([project, key]), listener),
      watchLink: (listener) => this.link.listen("", listener),
      call: (op, args) =>
        this.fetch(`projects/${encodeURIComponent(project)}/${op}`, JSON.stringify(args)).catch(
          (error: Error) => ({
            problem: { type: "Unreachable", message: error.message },
          }),
        ),
    };
  }

  /** Merges, from anywhere, are refused while they would change one of these documents. */
  reportUnsaved(paths: string[]): void {
    this.unsaved = paths;
    this.sendWishes();
  }

  private async fetch(path: string, body?: string): Promise<object> {
    const headers = new Headers({ "Content-Type": "application/json" });
    const xsrf = document.cookie.match(/\b_xsrf=([^;]*)/);
    if (xsrf) headers.set("X-XSRFToken", xsrf[1]);
    if (this.config.token) headers.set("Authorization", `token ${this.config.token}`);
    const method = body ? "POST" : "GET";
    const url = `${this.config.baseUrl}jupyter-agents/${path}`;
    const response = await fetch(url, { method, headers, body, cache: "no-store" }).catch(() => {
      throw new Error("The Jupyter server cannot be reached.");
    });
    if (response.ok) return response.json();
    const said = await response.json().catch(() => ({}));
    throw new Error(said.message ?? `The Jupyter server answered ${response.status}.`);
  }

  private sendWishes(): void {
    const watch = this.answers.keys.map((key) => JSON.parse(key));
    if (this.socket?.readyState === WebSocket.OPEN) {
      this.socket.send(JSON.stringify({ watch, unsaved: this.unsaved }));
    } else if (!this.socket && watch.length) {
      this.connect();
    }
  }

  private connect(): void {
    const base = new URL(this.config.wsUrl || this.config.baseUrl!, location.href).href;
    const url = `${base.replace(/^http/, "ws").replace(/\/$/, "")}/jupyter-agents/feed`;
    // Cookies do not reach a socket on another host.
    const { token, wsUrl } = this.config;
    const query = token && wsUrl ? `?token=${encodeURIComponent(token)}` : "";
    const socket = (this.socket = new WebSocket(url + query));
    socket.onopen = () => {
      this.link.publish("", "live");
      this.sendWishes();
    };
    socket.onmessage = (event) => {
      const { project, key, answer } = JSON.parse(event.data);
      this.answers.publish(JSON.stringify([project, key]), answer);
    };
    socket.onclose = () => {
      this.link.publish("", "lost");
      setTimeout(() => {
        this.socket = undefined;
        this.sendWishes();
      }, RETRY_MS);
    };
  }
}

export const routes = new Routes();
