import type { ComponentChildren } from "preact";

// Controls, direction marks, and everything that looks like a space or like nothing.
const HIDDEN = /((?![ \n\t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;
// Controls, and what reorders the text around it.
const MISLEADING = /((?![\n\r\t])[\p{Cc}\u202A-\u202E\u2066-\u2069])/u;

/** Code or a path with its hidden characters spelled out, so that what is read is what runs. */
export const visible = (text: string) => spellOut(text, HIDDEN);

/** The same for sentences, where emoji and many languages need joiners and other spaces. */
export const prose = (text: string) => spellOut(text, MISLEADING);

function spellOut(text: string, characters: RegExp): ComponentChildren {
  return text.split(characters).map((part, index) => {
    if (index % 2 === 0) return part;
    const code = part.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0");
    return (
      <span class="ja-hidden" title="A hidden character">
        U+{code}
      </span>
    );
  });
}
