/** Comments on a diff's lines, which are sent together as one follow-up. */

import { useLayoutEffect, useRef } from "preact/hooks";
import type { Recipient } from "../agent/Instruction";
import { counted } from "../format";
import { useDoer, useDraft } from "../hooks";
import { Button } from "../parts/buttons";
import { Text } from "../parts/fields";
import { Refusal } from "../parts/notices";
import type { Line } from "./lines";
import type { Commenting } from "./Patch";

export function useComments(about: string, recipient?: Recipient) {
  const doer = useDoer();
  // Each is kept under the heading that the model will read: the place, and the line quoted.
  const [comments, setComments] = useDraft<Record<string, string>>(`comments ${about}`, {});
  const latest = useRef(comments);
  latest.current = comments;
  // Its box takes the focus once, and not each time that it is drawn.
  const started = useRef("");
  useLayoutEffect(() => void (started.current = ""));
  const written = Object.entries(comments).filter(([, text]) => text.trim());
  const set = (heading: string, text: string) =>
    setComments({ ...latest.current, [heading]: text });
  const remove = (heading: string) =>
    setComments(
      Object.fromEntries(Object.entries(comments).filter(([other]) => other !== heading)),
    );

  function on(place: string): Commenting | undefined {
    const headingOf = (line: Line) =>
      `${place}:${line.after ?? `${line.before} (removed)`}\n> ${line.text.slice(0, 200)}`;
    return (
      recipient && {
        start(line) {
          started.current = headingOf(line);
          set(started.current, latest.current[started.current] ?? "");
        },
        editor(line) {
          const heading = headingOf(line);
          return (
            heading in comments && (
              <div class="ja-comment ja-line">
                <Text
                  label="Your comment"
                  rows={2}
                  focus={heading === started.current}
                  value={comments[heading]}
                  onChange={(text) => set(heading, text)}
                />
                <Button
                  look="quiet"
                  icon="close"
                  title="Remove the comment"
                  onClick={() => remove(heading)}
                />
              </div>
            )
          );
        },
      }
    );
  }

  async function send() {
    const text = [recipient!.opening, ...written.map((comment) => comment.join("\n"))].join("\n\n");
    if (await doer.run("send", { id: recipient!.id, text })) setComments({});
  }

  const button = written.length > 0 && (
    <Button look="primary" disabled={doer.busy} onClick={send}>
      Send {counted(written.length, "comment")}
    </Button>
  );
  return { on, button, refusal: <Refusal doer={doer} /> };
}
