import { useMemo } from "preact/hooks";
import { highlight } from "./highlight";
import { visible } from "./Visible";

/** `whole` never scrolls, so that no part of it can be overlooked. */
export function Code({
  text,
  language = "",
  whole,
}: {
  text: string;
  language?: string;
  whole?: boolean;
}) {
  const content = useMemo(
    () =>
      highlight(text.split("\n"), language).map((tokens, line) => [
        line ? "\n" : "",
        tokens.map((token) => <span class={token.style}>{visible(token.text)}</span>),
      ]),
    [text, language],
  );
  return (
    <pre class={whole ? "ja-code" : "ja-code ja-scroll"} tabIndex={whole ? undefined : 0}>
      {content}
    </pre>
  );
}
