import type { ComponentChildren } from "preact";
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ConnectionEntry, ConnectionForm, TestOutcome } from "../../src/protocol/connections.ts";
import { messageOf } from "../../src/protocol/errors.ts";
import { PROVIDER_FIELDS, SIGN_INS } from "../../src/protocol/provider-fields.ts";
import { act, call } from "../bridge.ts";
import { Icon } from "../controls/icon.tsx";
import { isKey } from "../controls/keys.ts";
import { Button, Checkbox } from "../controls/toolkit.tsx";
import { current } from "../store.ts";
import { goOn, openSetup } from "./navigation.ts";

type TextName = Exclude<keyof ConnectionForm, "options">;

/** `failed` is a test that the user may overrule; `mistake` is a form that cannot be saved at all. */
type Status = { kind: "testing" | "passed" | "failed" | "mistake"; text: string };

const KEY_HINTS = {
  key: "A key is stored. Leave this empty to keep it, unless the address changes to another host.",
  "sign-in": "You are signed in. A key would replace that.",
  environment: "Credentials were found in the environment. A key would be used instead.",
};

/** The form of one provider or server. The host stores nothing of it until its test passes or the user insists. */
export function ConnectionEditor({ entry }: { entry: ConnectionEntry }) {
  const { kind, access, saved } = entry;
  const { id } = entry.form;
  const [form, setForm] = useState(entry.form);
  const [models, setModels] = useState(entry.models);
  const [status, setStatus] = useState<Status>();
  const [use, setUse] = useState(() => {
    const { setup, chat } = current();
    const isFor = (model?: string) => model?.startsWith(`${id}/`) === true;
    const ofProfile = setup?.profiles.some(({ model }) => isFor(model)) || isFor(chat.run?.profile.model);
    return !setup?.model || isFor(setup.model) || !(saved || ofProfile);
  });
  const root = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => root.current?.querySelector<HTMLElement>(saved ? "[type=password]" : "input")?.focus(), []);

  const change = (fields: Partial<ConnectionForm>) => {
    setForm({ ...form, ...fields });
    if (status?.kind !== "testing") setStatus(undefined);
  };
  const bound = (name: TextName) => ({ value: form[name], onChange: (text: string) => change({ [name]: text }) });
  const showMistake = (error: unknown) => void setStatus({ kind: "mistake", text: messageOf(error) });

  async function attempt<T extends TestOutcome>(request: () => Promise<T>): Promise<T | undefined> {
    if (status?.kind === "testing") return undefined;
    setStatus({ kind: "testing", text: "Asking the model…" });
    const outcome = await request().catch(showMistake);
    if (!outcome) return undefined;
    const { problem, model } = outcome;
    if (outcome.models.length > 0) setModels(outcome.models);
    setStatus(problem ? { kind: "failed", text: problem } : { kind: "passed", text: `${model} answered.` });
    return outcome;
  }

  async function save(insist: boolean, fields: Partial<ConnectionForm> = {}): Promise<void> {
    const outcome = await attempt(() => call("saveConnection", { form: { ...form, ...fields }, insist, use }));
    // The user may have left the page meanwhile.
    if (outcome?.id && root.current) await goOn(use ? undefined : outcome.id);
  }

  const onKeyDown = (event: KeyboardEvent) => {
    if (!isKey(event, "Enter") || event.defaultPrevented || !(event.target instanceof HTMLInputElement)) return;
    event.preventDefault();
    void save(false);
  };

  const addressFirst = kind === "server" || id === "azure";
  const example = kind === "server" ? "http://localhost:11434/v1" : "https://my-resource.openai.azure.com";
  const keyHint = access ? KEY_HINTS[access] : "Kept in VS Code's secret storage.";
  const keyIsOptional = kind === "server" || id === "amazon-bedrock" || id === "google-vertex";
  return (
    <form ref={root} class="column stack setup" aria-label={entry.name} onKeyDown={onKeyDown}>
      {SIGN_INS[id] && <SignIn id={id} onSignedIn={() => save(false, { key: "" })} onError={showMistake} />}
      {addressFirst && <Field label="Address" placeholder={example} {...bound("baseUrl")} />}
      <Field label={keyIsOptional ? "API key, if it needs one" : "API key"} hint={keyHint} secret {...bound("key")} />
      {PROVIDER_FIELDS[id]?.map(({ name, label, example }) => (
        <Field
          key={name}
          label={label}
          placeholder={example}
          value={form.options[name] ?? ""}
          onChange={(text) => change({ options: { ...form.options, [name]: text } })}
        />
      ))}
      <Field
        label="Model"
        placeholder={kind === "server" ? "The first that it lists" : undefined}
        hint="Choose one, or type any id."
        suggestions={models}
        {...bound("model")}
      />
      <Checkbox label="Use this model for chats" checked={use} onChange={setUse} />
      <details>
        <summary>More settings</summary>
        <div class="stack">
          {id === "" && <Field label="Name" hint="The first part of its models' names." {...bound("name")} />}
          {!addressFirst && <Field label="Address" hint="Only for a gateway." {...bound("baseUrl")} />}
          <Field
            label="Headers"
            placeholder="api-key: {key}"
            hint="One a line. Write {key} for the API key, since these are stored in your settings."
            lines
            {...bound("headers")}
          />
          <Field label="Sampling" placeholder="temperature: 0.2" hint="One a line." lines {...bound("sampling")} />
          <Field
            label="Models to list"
            hint={
              kind === "server"
                ? "One a line. Without these, the server is asked."
                : "One a line, besides the catalogue's."
            }
            lines
            {...bound("models")}
          />
          <Field label="Context window" hint="In tokens, where it is not known." {...bound("contextWindow")} />
        </div>
      </details>
      {status && <Outcome status={status} />}
      <div class="buttons">
        <Button primary onClick={() => save(false)}>
          Test and save
        </Button>
        <Button onClick={() => attempt(() => call("testConnection", { form }))}>Test</Button>
        {status?.kind === "failed" && <Button onClick={() => save(true)}>Save anyway</Button>}
        {saved && (
          <Button onClick={() => call("removeConnection", { id }).then((gone) => gone && openSetup(), showMistake)}>
            Remove
          </Button>
        )}
      </div>
    </form>
  );
}

function Outcome({ status: { kind, text } }: { status: Status }) {
  const bad = kind === "failed" || kind === "mistake";
  return (
    <div class={bad ? "callout error" : "callout"} role={bad ? "alert" : "status"}>
      {bad ? <Icon name="error" tone="bad" /> : <Icon name={kind === "testing" ? "loading" : "pass"} />}
      <p class="note">{kind === "failed" ? `${text} Nothing was saved.` : text}</p>
    </div>
  );
}

function SignIn({
  id,
  onSignedIn,
  onError,
}: {
  id: string;
  onSignedIn(): unknown;
  onError(error: unknown): undefined;
}) {
  const [url, setUrl] = useState<string>();
  const [address, setAddress] = useState("");
  // The form may have changed by the time that the browser is back.
  const latest = useRef(onSignedIn);
  latest.current = onSignedIn;
  useEffect(() => () => void call("cancelSignIn", {}), []);

  async function signIn(): Promise<void> {
    setAddress("");
    setUrl(await call("startSignIn", { id }));
    const signedIn = await call("finishSignIn", {}).finally(() => setUrl(undefined));
    if (signedIn) await latest.current();
  }

  if (!url) {
    return (
      <div class="buttons">
        <Button primary onClick={() => signIn().catch(onError)}>
          Sign in with {SIGN_INS[id]}
        </Button>
        <span class="muted">or give a key</span>
      </div>
    );
  }
  const paste = () => call("finishSignIn", { address }).catch(onError);
  const onKeyDown = (event: KeyboardEvent) => {
    if (!isKey(event, "Enter") || !(event.target instanceof HTMLInputElement)) return;
    event.preventDefault();
    if (address.trim()) void paste();
  };
  return (
    <fieldset class="callout" aria-label="Signing in" onKeyDown={onKeyDown}>
      <Icon name="loading" />
      <div class="stack">
        <p role="status">Finish signing in, in your browser.</p>
        <Field
          label="If its last page does not load, paste that page's address"
          value={address}
          onChange={setAddress}
        />
        <div class="buttons">
          <Button disabled={!address.trim()} onClick={paste}>
            Continue
          </Button>
          <Button onClick={() => act("copy", { text: url })}>Copy the link</Button>
          <Button onClick={() => act("cancelSignIn", {})}>Cancel</Button>
        </div>
      </div>
    </fieldset>
  );
}

interface FieldProps {
  label: string;
  value: string;
  onChange(text: string): void;
  placeholder?: string;
  hint?: ComponentChildren;
  secret?: boolean;
  lines?: boolean;
  suggestions?: string[];
}

function Field({ label, value, onChange, placeholder, hint, secret, lines, suggestions }: FieldProps) {
  const id = useId();
  const shared = {
    id,
    class: "field",
    value,
    placeholder,
    spellcheck: false,
    autocomplete: "off",
    "aria-describedby": hint ? `${id}-hint` : undefined,
    onInput: ({ currentTarget }: Event) => onChange((currentTarget as HTMLInputElement).value),
  };
  return (
    <div class="labelled">
      <label for={id}>{label}</label>
      {lines ? (
        <textarea {...shared} />
      ) : secret ? (
        <input {...shared} type="password" />
      ) : (
        <input {...shared} type="text" list={`${id}-list`} />
      )}
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((one) => (
            <option key={one} value={one} />
          ))}
        </datalist>
      )}
      {hint && (
        <p id={`${id}-hint`} class="muted small">
          {hint}
        </p>
      )}
    </div>
  );
}
