import { useState } from "preact/hooks";
import { BLANK_FORM, type ConnectionEntry } from "../../src/protocol/connections.ts";
import { SIGN_INS } from "../../src/protocol/provider-fields.ts";
import { useQuery } from "../bridge.ts";
import { compose } from "../composer/sending.ts";
import { Icon, IconButton } from "../controls/icon.tsx";
import { isKey } from "../controls/keys.ts";
import { usePanel } from "../store.ts";
import { ConnectionEditor } from "./connection-editor.tsx";
import { openSetup } from "./navigation.ts";

/** The rest wait behind a link. */
const PROVIDERS_AT_FIRST = 7;
const NEW_SERVER: ConnectionEntry = { name: "New server", kind: "server", saved: false, form: BLANK_FORM, models: [] };
const ACCESS = { key: "Key stored", "sign-in": "Signed in", environment: "Key from the environment" };

/** Lists providers and servers, or shows the form of one. The empty id is a new server's. */
export function SetupPage() {
  const id = usePanel((state) => state.connection);
  // The host sends this anew whenever a setting or a key changes.
  const setup = usePanel((state) => state.setup);
  const { value: entries, error } = useQuery("connections", {}, [setup]);
  const entry = id === "" ? NEW_SERVER : entries?.find(({ form }) => form.id === id);
  const back = () => (entry ? openSetup() : compose({}));
  const onKeyDown = (event: KeyboardEvent) => {
    if (!isKey(event, "Escape") || event.defaultPrevented) return;
    event.preventDefault();
    // In a field, Escape closes the list of suggestions, and must not cost what was typed.
    if (!(event.target as Element).matches("input, textarea")) back();
  };

  return (
    <main onKeyDown={onKeyDown}>
      <div class="header column">
        {entry && <IconButton icon="arrow-left" label="All providers and servers" onClick={back} />}
        <h1 class="grow ellipsis">{entry?.name ?? "Set up models"}</h1>
        <IconButton icon="close" label="Back to the chat" onClick={() => compose({})} />
      </div>
      <div class="scrolls">
        {entry ? (
          <ConnectionEditor key={id} entry={entry} />
        ) : entries ? (
          <Overview entries={entries} />
        ) : (
          <p class="column muted" role="status">
            {error ?? "Loading…"}
          </p>
        )}
      </div>
    </main>
  );
}

function Overview({ entries }: { entries: ConnectionEntry[] }) {
  const [showsAll, setShowsAll] = useState(false);
  const own = entries.filter(({ saved, access }) => saved || access);
  const others = entries.filter((entry) => !own.includes(entry));
  const server = { ...NEW_SERVER, name: "A server" };
  return (
    <div class="column stack setup">
      {own.length > 0 && <Rows title="Yours" entries={own} />}
      <Rows title="Add" entries={[server, ...(showsAll ? others : others.slice(0, PROVIDERS_AT_FIRST))]} />
      {!showsAll && (
        <button type="button" class="link" onClick={() => setShowsAll(true)}>
          Show all providers
        </button>
      )}
    </div>
  );
}

function Rows({ title, entries }: { title: string; entries: ConnectionEntry[] }) {
  return (
    <section class="stack">
      <h2>{title}</h2>
      <ul class="stack" aria-label={title}>
        {entries.map((entry) => (
          <li key={entry.form.id}>
            <button type="button" class="choice" onClick={() => openSetup(entry.form.id)}>
              <Icon name={entry.kind === "server" ? "server" : "cloud"} />
              <span class="nowrap">{entry.name}</span>
              <span class="muted small ellipsis">{detailOf(entry)}</span>
            </button>
          </li>
        ))}
      </ul>
    </section>
  );
}

function detailOf({ kind, access, saved, form }: ConnectionEntry): string {
  if (kind === "server") return form.baseUrl || "Ollama, vLLM, a gateway…";
  if (access) return ACCESS[access];
  if (saved) return "No key";
  return SIGN_INS[form.id] ? `Sign in with ${SIGN_INS[form.id]}` : "";
}
