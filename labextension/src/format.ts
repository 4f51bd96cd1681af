import type { Row, Status } from "./types";

export const isActive = (status: Status) =>
  ["planning", "queued", "running", "needs_you"].includes(status);

export const isBusy = ({ status, kind }: Row) =>
  isActive(status) || (status === "planned" && kind === "instance");

export const awaitsReview = (row: Row) =>
  ["done", "needs_review"].includes(row.status) && row.changed > 0 && row.isolation !== "shared";

/** It changes whenever one of the rows, or an instance of one, does. */
export const latestRev = (rows: Row[]): number =>
  Math.max(0, ...rows.map((row) => Math.max(row.rev, latestRev(row.children ?? []))));

const spaced = (name: string) => name.replaceAll("_", " ");

export const sentence = (name: string) => name[0].toUpperCase() + spaced(name.slice(1));

export const number = (count: number) => count.toLocaleString("en-US");

export const counted = (count: number, noun: string) =>
  `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const tally = (count: number, status: Status) =>
  `${number(count)} ${status === "needs_you" && count !== 1 ? "need you" : spaced(status)}`;

export function money(dollars: number | null): string {
  if (dollars === null) return "cost unknown";
  if (dollars > 0 && dollars < 0.005) return "<$0.01";
  return dollars.toLocaleString("en-US", { style: "currency", currency: "USD" });
}

export function duration(seconds: number): string {
  const whole = Math.max(0, Math.round(seconds));
  const minutes = Math.floor(whole / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
  return minutes ? `${minutes}m ${whole % 60}s` : `${whole}s`;
}

export const toggled = <T>(items: T[], item: T) =>
  items.includes(item) ? items.filter((other) => other !== item) : [...items, item];
