/** A project's settings, its grants and its branch. */

import { useState } from "preact/hooks";
import { BranchPicker } from "../agent/Branches";
import { useCall, useDoer } from "../hooks";
import { Button } from "../parts/buttons";
import { Check, Field, Form, Select, Text } from "../parts/fields";
import { Notice, Pending, Refusal } from "../parts/notices";
import { visible } from "../parts/Visible";

const LIMITS = {
  max_parallel: ["Instances at once", "More wait in a queue."],
  spend_limit: ["Spend limit", "Dollars for each spawn, map, task or run."],
  daily_limit: ["Daily limit", "Dollars a day for the whole project."],
};
const MODELS = {
  model: ["Model", "middle", "A model's id, or a tier: fast, middle or strong."],
  helper_model: ["Helper model", "The task's model", "For the instances that a task starts."],
};
const ASK = {
  risky: "Before risky actions",
  always: "Before every edit and command",
  never: "Never",
};

type Values = Record<string, string | number | boolean | null>;

function parsed(name: string, value: Values[string]): Values[string] {
  if (typeof value !== "string") return value;
  const text = value.trim();
  // What is not a number goes as typed, and Python says so; NaN would lift the limit.
  return !text ? null : name in LIMITS && Number.isFinite(Number(text)) ? Number(text) : text;
}

export function SettingsForm() {
  const doer = useDoer();
  const [saves, setSaves] = useState(0);
  const [edits, setEdits] = useState<Values>({});
  const answer = useCall<Values>("settings", {}, saves);
  if (!answer.data) return <Pending answer={answer} />;
  const values = { ...answer.data, ...edits };
  const changes = Object.fromEntries(
    Object.entries(edits)
      .map(([name, value]) => [name, parsed(name, value)] as const)
      .filter(([name, value]) => value !== answer.data![name]),
  );
  const edited = Object.keys(changes).length > 0;
  const bind = (name: string) => ({
    value: String(values[name] ?? ""),
    onChange: (value: string) => setEdits({ ...edits, [name]: value }),
  });
  const save = async () => (await doer.run("configure", { changes })) && setSaves(saves + 1);
  return (
    <>
      <Form onSubmit={save}>
        <h3>Settings</h3>
        {Object.entries(LIMITS).map(([name, [label, hint]]) => (
          <Field label={label} hint={hint}>
            <Text placeholder="No limit" {...bind(name)} />
          </Field>
        ))}
        {Object.entries(MODELS).map(([name, [label, placeholder, hint]]) => (
          <Field label={label} hint={hint}>
            <Text placeholder={placeholder} {...bind(name)} />
          </Field>
        ))}
        <Field label="When to ask">
          <Select options={ASK} {...bind("ask")} />
        </Field>
        <Check checked={!!values.resume} onChange={(resume) => setEdits({ ...edits, resume })}>
          Resume interrupted work on opening
        </Check>
        <Refusal doer={doer} />
        {saves > 0 && !edited && (
          <Notice tone="good">Saved, for running kernels and later ones.</Notice>
        )}
        <div>
          <Button look="primary" submit disabled={!edited || doer.busy}>
            Save
          </Button>
        </div>
      </Form>
      <Grants />
      <div class="ja-form">
        <h3>Your branch</h3>
        <BranchPicker />
      </div>
    </>
  );
}

function Grants() {
  const doer = useDoer();
  const answer = useCall<{ rule: string; batch: string | null }[]>("grants", {}, doer.last);
  return (
    <div class="ja-form">
      <h3>Grants</h3>
      {!answer.data && <Pending answer={answer} />}
      {answer.data?.length === 0 && (
        <div class="ja-muted">What you allow for a task, or always, is listed here.</div>
      )}
      {answer.data?.map(({ rule, batch }) => (
        <div class="ja-line">
          <code class="ja-grow ja-text">{visible(rule)}</code>
          <span class="ja-tag">{batch ? "one task" : "always"}</span>
          <Button onClick={() => doer.run("revoke", { rule })}>Revoke</Button>
        </div>
      ))}
      <Refusal doer={doer} />
    </div>
  );
}
