/** The filter menus. The rules that they follow are Python's, shared with `group.where()`. */

import { useState } from "preact/hooks";
import { sentence, toggled } from "../format";
import { Button } from "../parts/buttons";
import { Check } from "../parts/fields";
import { Icon } from "../parts/Icon";
import { type Board, type Filters, STATUSES } from "../types";

type Menu = keyof Filters;

const NAMES: Record<Menu, string> = {
  status: "Status",
  team: "Team",
  pr: "Pull request",
  role: "Role",
  agent: "Agent",
};
const labelled = (values: readonly string[]) =>
  Object.fromEntries(values.map((value) => [value, sentence(value)]));

interface Props {
  choices: Board["choices"];
  filters?: Filters;
  onChange: (filters?: Filters) => void;
}

export function FilterMenus({ choices, filters = {}, onChange }: Props) {
  const [open, setOpen] = useState<Menu>();
  const options = {
    status: labelled(STATUSES),
    pr: labelled(["open", "merged", "closed", "none"]),
    ...choices,
  };
  const menus = (Object.keys(NAMES) as Menu[]).filter((menu) => Object.keys(options[menu]).length);
  function toggle(menu: Menu, value: string) {
    const next = { ...filters, [menu]: toggled(filters[menu] ?? [], value) };
    const used = Object.entries(next).filter(([, values]) => values.length);
    onChange(used.length ? Object.fromEntries(used) : undefined);
  }
  return (
    <>
      {menus.map((menu) => (
        <Button
          key={menu}
          look="quiet"
          expanded={open === menu}
          onClick={() => setOpen(open === menu ? undefined : menu)}
        >
          {NAMES[menu]}
          {filters[menu] && <span class="ja-count">{filters[menu].length}</span>}
          <Icon name="chevron" />
        </Button>
      ))}
      {open && (
        <div class="ja-menu" role="group" aria-label={NAMES[open]}>
          {Object.entries(options[open]).map(([value, label]) => (
            <Check
              key={value}
              checked={!!filters[open]?.includes(value)}
              onChange={() => toggle(open, value)}
            >
              {label}
            </Check>
          ))}
        </div>
      )}
    </>
  );
}
