/** How components reach one project, whether through the server or through a widget's comm. */

export interface Problem {
  type: string;
  message: string;
}

export interface Answer<T = unknown> {
  data?: T;
  problem?: Problem;
}

/** Whether answers arrive. "slow": a call has been waiting, most likely behind a running cell. */
export type Link = "live" | "slow" | "lost";

export interface Carrier {
  /** Hear a query's answer now and after each change, until the returned function is called. */
  watch(key: string, listener: (answer: Answer) => void): () => void;
  call(op: string, args: object): Promise<Answer>;
  watchLink(listener: (link: Link) => void): () => void;
}

/** Listeners by key, each given the latest value at once. */
export class Topics<T> {
  private listeners = new Map<string, Set<(value: T) => void>>();
  private latest = new Map<string, T>();
  private settling = false;

  constructor(private keysChanged: () => void = () => {}) {}

  get keys(): string[] {
    return [...this.listeners.keys()];
  }

  listen(key: string, listener: (value: T) => void): () => void {
    const listeners = this.listeners.get(key) ?? new Set();
    this.listeners.set(key, listeners.add(listener));
    if (this.latest.has(key)) listener(this.latest.get(key)!);
    this.settle();
    return () => {
      listeners.delete(listener);
      this.settle();
    };
  }

  publish(key: string, value: T): void {
    if (!this.listeners.has(key)) return;
    this.latest.set(key, value);
    this.listeners.get(key)!.forEach((listener) => listener(value));
  }

  /** A render adds and drops many listeners; the other end hears only the outcome. */
  private settle(): void {
    if (this.settling) return;
    this.settling = true;
    queueMicrotask(() => {
      this.settling = false;
      for (const [key, listeners] of this.listeners) {
        if (listeners.size) continue;
        this.listeners.delete(key);
        this.latest.delete(key);
      }
      this.keysChanged();
    });
  }
}
