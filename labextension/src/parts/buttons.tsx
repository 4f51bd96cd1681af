import type { ComponentChildren } from "preact";
import { number } from "../format";
import { Icon, type IconName } from "./Icon";

interface ButtonProps {
  children?: ComponentChildren;
  onClick?: () => unknown;
  look?: "primary" | "quiet" | "link";
  icon?: IconName;
  title?: string;
  disabled?: boolean;
  pressed?: boolean;
  expanded?: boolean;
  submit?: boolean;
}

export function Button({ children, onClick, look, icon, title, submit, ...state }: ButtonProps) {
  return (
    <button
      type={submit ? "submit" : "button"}
      class={look === "link" ? "ja-bare ja-link" : `ja-button ja-${look ?? "plain"}`}
      title={title}
      aria-label={children ? undefined : title}
      aria-pressed={state.pressed}
      aria-expanded={state.expanded}
      disabled={state.disabled}
      // The second half of a double click would land on whatever took this button's place.
      onClick={(event) => (event.detail > 1 && !icon ? event.preventDefault() : onClick?.())}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

/** The way to the rest of a list, if there is any. */
export function More({ left, onClick }: { left: number; onClick: () => void }) {
  return (
    left > 0 && (
      <Button look="quiet" onClick={onClick}>
        Show more ({number(left)})
      </Button>
    )
  );
}
