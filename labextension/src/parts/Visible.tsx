import type { ComponentChildren } from "preact";

// Controls, direction marks, and everything that looks like a space or like nothing.
const HIDDEN = /((?![ \n\t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

/** The text with its hidden characters spelled out, so that what is read is what runs. */
export function visible(text: string): ComponentChildren {
  return text.split(HIDDEN).map((part, index) => {
    if (index % 2 === 0) return part;
    const code = part.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0");
    return (
      <span class="ja-hidden" title="A hidden character">
        U+{code}
      </span>
    );
  });
}
