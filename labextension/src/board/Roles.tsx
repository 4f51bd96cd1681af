/** The project's roles, each of which opens as a form. */

import { useState } from "preact/hooks";
import { type Doer, useCall, useDoer } from "../hooks";
import { Button } from "../parts/buttons";
import { Check, Field, Form, Text } from "../parts/fields";
import { Icon } from "../parts/Icon";
import { Notice, Pending, Refusal } from "../parts/notices";
import type { Role, Roles } from "../types";

const BLANK: Role = {
  name: "",
  description: "",
  instructions: "",
  tools: null,
  model: null,
  enabled: true,
  read_only: false,
};

export function RolesEditor() {
  const doer = useDoer();
  const answer = useCall<Roles>("roles", {}, doer.last);
  const [editing, setEditing] = useState<string>();
  if (!answer.data) return <Pending answer={answer} />;
  const { roles, problems } = answer.data;
  function edit(name?: string) {
    doer.dismiss();
    setEditing(name);
  }
  const form = (role: Role) =>
    editing === role.name && (
      <RoleForm
        role={role}
        taken={roles.map(({ name }) => name)}
        doer={doer}
        onDone={() => edit()}
      />
    );
  return (
    <div class="ja-roles">
      <div class="ja-line ja-top">
        <h3 class="ja-grow">Roles</h3>
        <Button icon="add" onClick={() => edit("")}>
          New role
        </Button>
      </div>
      {problems.map((problem) => (
        <Notice tone="warn">{problem}</Notice>
      ))}
      {form(BLANK)}
      <div class="ja-rows">
        {roles.map((role) => (
          <div key={role.name}>
            <button
              type="button"
              class="ja-bare ja-row"
              aria-expanded={editing === role.name}
              onClick={() => edit(editing === role.name ? undefined : role.name)}
            >
              <span class="ja-row-main">
                <span class="ja-row-name">
                  <b>{role.name}</b>
                  {[!role.enabled && "disabled", role.read_only && "read-only", role.model].map(
                    (tag) => tag && <span class="ja-tag">{tag}</span>,
                  )}
                </span>
                <span class="ja-row-latest ja-muted">{role.description}</span>
              </span>
              <span class="ja-open">
                Edit
                <Icon name="chevron" />
              </span>
            </button>
            {form(role)}
          </div>
        ))}
      </div>
    </div>
  );
}

function RoleForm({
  role,
  taken,
  doer,
  onDone,
}: {
  role: Role;
  taken: string[];
  doer: Doer;
  onDone: () => void;
}) {
  const [draft, setDraft] = useState(role);
  const [tools, setTools] = useState(role.tools?.join(", ") ?? "");
  const bind = (name: "name" | "description" | "instructions" | "model") => ({
    value: draft[name] ?? "",
    onChange: (value: string) => setDraft({ ...draft, [name]: value }),
  });
  const name = draft.name.trim();
  const exists = !role.name && taken.some((other) => other.toLowerCase() === name.toLowerCase());
  async function save() {
    const listed = tools.split(/[\s,]+/).filter(Boolean);
    // A role with no tools at all also shows an empty field, and must not gain them all.
    const none = role.tools?.length === 0 ? [] : null;
    const saved = {
      ...draft,
      name,
      model: draft.model?.trim() || null,
      tools: listed.length ? listed : none,
    };
    if (await doer.run("save_role", { role: saved })) onDone();
  }
  return (
    <Form onSubmit={save}>
      {!role.name && (
        <Field
          label="Name"
          hint={exists ? "There is a role of this name: edit it below." : undefined}
        >
          <Text required focus {...bind("name")} />
        </Field>
      )}
      <Field label="Description" hint="Tells a lead when to pick this role.">
        <Text rows={2} required {...bind("description")} />
      </Field>
      <Field label="Instructions">
        <Text rows={8} {...bind("instructions")} />
      </Field>
      <Field label="Tools" hint="With commas. A role can only narrow an instance's tools.">
        <Text
          placeholder={role.tools?.length === 0 ? "None" : "All"}
          value={tools}
          onChange={setTools}
        />
      </Field>
      <Field label="Model">
        <Text placeholder="The project's" {...bind("model")} />
      </Field>
      <Check checked={draft.read_only} onChange={(read_only) => setDraft({ ...draft, read_only })}>
        Read only
      </Check>
      <Check checked={draft.enabled} onChange={(enabled) => setDraft({ ...draft, enabled })}>
        Enabled
      </Check>
      <Refusal doer={doer} />
      <div class="ja-line">
        <Button look="primary" submit disabled={doer.busy || exists}>
          Save
        </Button>
        <Button onClick={onDone}>Cancel</Button>
      </div>
    </Form>
  );
}
