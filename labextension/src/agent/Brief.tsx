import { useCall } from "../hooks";
import { Pending } from "../parts/notices";
import { prose, visible } from "../parts/Visible";
import type { Brief } from "../types";

export function BriefPanel({ id }: { id: string }) {
  const answer = useCall<Brief>("brief", { id });
  const brief = answer.data;
  if (!brief) return <Pending answer={answer} />;
  const parts = {
    Outcome: brief.outcome,
    Goal: brief.goal,
    "Sub-tasks": brief.sub_tasks?.map((task) => `• ${task}`).join("\n"),
    "Done when": brief.done_when,
    Scope: brief.path_scope?.join(", "),
    Check: brief.check,
    After: brief.after?.join(", "),
    Data: brief.data?.map((datum) => datum.name).join(", "),
  };
  return (
    <dl class="ja-pairs ja-scroll ja-tall" tabIndex={0}>
      {Object.entries(parts).map(
        ([name, text]) =>
          text && (
            <>
              <dt>{name}</dt>
              <dd class="ja-text">
                {name === "Check" || name === "Scope" ? visible(text) : prose(text)}
              </dd>
            </>
          ),
      )}
    </dl>
  );
}
