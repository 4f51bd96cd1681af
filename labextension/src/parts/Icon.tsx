const RING = "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0";
const PATHS = {
  waiting: `${RING}M8 5v3.2l2 1.3`,
  running: "M14 8A6 6 0 1 1 8 2",
  attention: `${RING}M8 4.8v3.7M8 11v.2`,
  done: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  failed: `${RING}M5.9 5.9l4.2 4.2M10.1 5.9l-4.2 4.2`,
  stopped: `${RING}M5.5 8h5`,
  paused: `${RING}M6.5 5.8v4.4M9.5 5.8v4.4`,
  info: `${RING}M8 7.5v3.7M8 4.8v.2`,
  ring: RING,
  merged:
    "M4.5 5v9M6 3.5a1.5 1.5 0 1 1-3 0 1.5 1.5 0 0 1 3 0M4.5 5c0 3 3 4.5 6 4.5M13.5 9.5a1.5 1.5 0 1 1-3 0 1.5 1.5 0 0 1 3 0",
  branch:
    "M4.5 2v9M6 12.5a1.5 1.5 0 1 1-3 0 1.5 1.5 0 0 1 3 0M11.5 6c0 3-7 1.5-7 5M13 4.5a1.5 1.5 0 1 1-3 0 1.5 1.5 0 0 1 3 0",
  folder: "M2 3.5h4l1.5 1.5H14v7.5H2z",
  chevron: "M6 4l4 4-4 4",
  back: "M13 8H3M7 4L3 8l4 4",
  close: "M4 4l8 8M12 4l-8 8",
  add: "M8 3v10M3 8h10",
  list: "M2.5 4h11M2.5 8h11M2.5 12h11",
  columns: "M2 3h3v10H2zM6.5 3h3v6h-3zM11 3h3v8h-3z",
  settings: "M2 5h7M12 5h2M2 11h2M7 11h7M10.5 3v4M5.5 9v4",
  roles: "M10.5 5a2.5 2.5 0 1 1-5 0 2.5 2.5 0 0 1 5 0M3 13.5c0-5 10-5 10 0",
  expand: "M9.5 2.5h4v4M13.5 2.5L8 8M6.5 3.5h-4v10h10v-4",
};
export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`ja-icon ja-icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
