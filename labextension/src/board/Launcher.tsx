/** A form that writes a magic cell and runs it, so that the notebook stays the record. */

import { useContext, useState } from "preact/hooks";
import { Context, useDraft } from "../hooks";
import { Button } from "../parts/buttons";
import { Code } from "../parts/Code";
import { Check, Field, Form, Select, Text } from "../parts/fields";
import { Notice } from "../parts/notices";

const VERBS = {
  spawn: "One instance",
  task: "A task: a lead that delegates",
  coordinate: "A run: a planned team, one diff",
};
const STRATEGIES = { balanced: "Balanced", economy: "Economy", quality: "Quality" };
const BLANK = {
  verb: "spawn",
  outcome: "",
  name: "",
  scope: "",
  check: "",
  role: "",
  model: "",
  readOnly: false,
  strategy: "balanced",
};

/** One word, as Python's shlex reads it. */
const quote = (word: string) =>
  /^[\w./:@+=-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`;

function cellFor(form: typeof BLANK): string {
  const [instance, run] = [form.verb === "spawn", form.verb === "coordinate"];
  const options = {
    "-o": [form.name],
    "--scope": instance ? form.scope.split(",") : [],
    "--check": form.verb === "task" ? [] : [form.check],
    "--role": instance ? [form.role] : [],
    "--model": run ? [] : [form.model],
    "--strategy": run ? [form.strategy] : [],
  };
  const words = Object.entries(options).flatMap(([option, values]) => {
    const given = values.map((value) => value.trim()).filter(Boolean);
    return given.length ? [option, ...given.map(quote)] : [];
  });
  if (form.readOnly && !run) words.push("--read-only");
  return `${["%%agents", form.verb, ...words].join(" ")}\n${form.outcome.trim()}`;
}

export function Launcher({ onStarted }: { onStarted: () => void }) {
  const { notebooks } = useContext(Context);
  const [form, setForm] = useDraft("launcher", BLANK);
  const current = notebooks!.current();
  const [place, setPlace] = useState("current");
  const [problem, setProblem] = useState("");
  const [starting, setStarting] = useState(false);
  const bind = (name: Exclude<keyof typeof BLANK, "readOnly">) => ({
    value: form[name],
    onChange: (value: string) => setForm({ ...form, [name]: value }),
  });
  async function start() {
    setStarting(true);
    try {
      await notebooks!.run(cellFor(form), !current || place === "new");
      setForm({ ...form, outcome: "", name: "" });
      onStarted();
    } catch (error) {
      setProblem((error as Error).message);
    }
    setStarting(false);
  }
  const [instance, run] = [form.verb === "spawn", form.verb === "coordinate"];
  return (
    <Form onSubmit={start}>
      <h3>New agent</h3>
      <Field label="Kind">
        <Select options={VERBS} {...bind("verb")} />
      </Field>
      <Field label="What should be done">
        <Text rows={5} required focus {...bind("outcome")} />
      </Field>
      <Field label="Variable">
        <Text placeholder="fix" pattern="[\p{L}_][\p{L}\p{N}_]*" {...bind("name")} />
      </Field>
      {instance && (
        <Field label="Scope">
          <Text placeholder="src/io, tests/io" {...bind("scope")} />
        </Field>
      )}
      {form.verb !== "task" && (
        <Field label="Check">
          <Text placeholder="pytest -q" {...bind("check")} />
        </Field>
      )}
      {instance && (
        <Field label="Role">
          <Text placeholder="implement" {...bind("role")} />
        </Field>
      )}
      {run ? (
        <Field label="Strategy">
          <Select options={STRATEGIES} {...bind("strategy")} />
        </Field>
      ) : (
        <>
          <Field label="Model">
            <Text placeholder="The project's" {...bind("model")} />
          </Field>
          <Check checked={form.readOnly} onChange={(readOnly) => setForm({ ...form, readOnly })}>
            Read only
          </Check>
        </>
      )}
      {current && (
        <Field label="Notebook" hint="The agent works on its notebook's project.">
          <Select
            options={{ current, new: "A new notebook in this project" }}
            value={place}
            onChange={setPlace}
          />
        </Field>
      )}
      <Code whole text={cellFor(form)} />
      {problem && <Notice tone="error">{problem}</Notice>}
      <div>
        <Button look="primary" submit disabled={starting}>
          Add the cell and run it
        </Button>
      </div>
    </Form>
  );
}
