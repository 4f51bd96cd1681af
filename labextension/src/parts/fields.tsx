/** Forms and their fields. */

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

interface FormProps {
  onSubmit: () => unknown;
  children: ComponentChildren;
  inline?: boolean;
}

export function Form({ onSubmit, children, inline }: FormProps) {
  function submit(event: Event) {
    event.preventDefault();
    onSubmit();
  }
  return (
    <form class={inline ? "ja-line" : "ja-form"} onSubmit={submit}>
      {children}
    </form>
  );
}

export function Field(props: { label: string; hint?: string; children: ComponentChildren }) {
  return (
    <div class="ja-field">
      <label>
        <span>{props.label}</span>
        {props.children}
      </label>
      {props.hint && <div class="ja-muted">{props.hint}</div>}
    </div>
  );
}

interface TextProps {
  value: string;
  onChange: (value: string) => void;
  /** For a field without a visible label. */
  label?: string;
  placeholder?: string;
  required?: boolean;
  pattern?: string;
  focus?: boolean;
  /** Makes it a text area. With one row it grows, Enter sends and Shift Enter adds a line. */
  rows?: number;
}

export function Text({ onChange, label, focus, rows, pattern, ...rest }: TextProps) {
  const element = useRef<HTMLInputElement & HTMLTextAreaElement>(null);
  useLayoutEffect(() => void (focus && element.current!.focus()), []);
  const shared = {
    placeholder: label,
    ...rest,
    ref: element,
    class: "ja-input",
    "aria-label": label,
    onInput: () => onChange(element.current!.value),
  };
  function sendOnEnter(event: KeyboardEvent) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.current!.form?.requestSubmit();
  }
  if (!rows) return <input type="text" pattern={pattern} {...shared} />;
  if (rows > 1) return <textarea rows={rows} {...shared} />;
  return (
    <textarea
      rows={Math.min(8, rest.value.split("\n").length)}
      onKeyDown={sendOnEnter}
      {...shared}
    />
  );
}

interface SelectProps {
  value: string;
  options: Record<string, string>;
  onChange: (value: string) => void;
  label?: string;
}

export function Select({ value, options, onChange, label }: SelectProps) {
  return (
    <select
      class="ja-input"
      aria-label={label}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value)}
    >
      {Object.entries(options).map(([option, text]) => (
        <option value={option}>{text}</option>
      ))}
    </select>
  );
}

export function Check(props: {
  checked: boolean;
  onChange: (checked: boolean) => void;
  children: ComponentChildren;
}) {
  return (
    <label class="ja-check">
      <input
        type="checkbox"
        checked={props.checked}
        onChange={(event) => props.onChange(event.currentTarget.checked)}
      />
      {props.children}
    </label>
  );
}
