import type { ComponentChildren } from "preact";
import type { Trouble } from "../src/protocol/messages.ts";
import { act, useQuery } from "./bridge.ts";
import { compose } from "./composer/sending.ts";
import { Icon } from "./controls/icon.tsx";
import { Button } from "./controls/toolkit.tsx";
import { ChatList } from "./history.tsx";
import { openSetup, selectModel } from "./setup/navigation.ts";
import { update, usePanel } from "./store.ts";

const RECENT_CHATS = 3;

const STARTERS = [
  { icon: "telescope", label: "Explain this project", text: "Explain how this project is organised.", profile: "ask" },
  { icon: "checklist", label: "Plan a change", profile: "plan" },
  { icon: "git-compare", label: "Review my changes", text: "Review my uncommitted changes.", profile: "review" },
];

/** What an empty chat shows. */
export function Welcome() {
  const loaded = usePanel(({ setup }) => setup !== undefined);
  const model = usePanel(({ setup }) => setup?.model);
  const version = usePanel((state) => state.chatsVersion);
  const chats = useQuery("chats", { query: "" }, [version]).value ?? [];
  return (
    <div class="scrolls welcome">
      {loaded && (model ? <Starters /> : <ChooseModel />)}
      {chats.length > 0 && (
        <div class="column recent">
          <div class="line">
            <h2 class="grow">Recent chats</h2>
            <button type="button" class="link small" onClick={() => update({ page: "history" })}>
              Show all
            </button>
          </div>
          <ChatList chats={chats.slice(0, RECENT_CHATS)} />
        </div>
      )}
    </div>
  );
}

function Starters() {
  return (
    <Hero icon="git-pull-request-draft" title="What shall we build?" hasTour>
      <p class="muted">
        Drydock edits and tests in a draft, so your files change only with a commit that you can undo.
      </p>
      <div class="starters">
        {STARTERS.map(({ icon, label, text, profile }) => (
          <button key={label} type="button" class="choice" onClick={() => compose({ text, profile })}>
            <Icon name={icon} />
            {label}
          </button>
        ))}
      </div>
    </Hero>
  );
}

function ChooseModel() {
  return (
    <Hero icon="plug" title="Choose a model to begin" hasTour>
      <p class="muted">Sign in with ChatGPT or OpenRouter, or give a provider's key or a server's address.</p>
      <Button primary onClick={() => openSetup()}>
        Set up a provider
      </Button>
      <button type="button" class="link" onClick={selectModel}>
        Use Copilot or a model on this machine
      </button>
    </Hero>
  );
}

/** Takes the whole panel while there can be no chat. */
export function Blocked({ trouble: { code, message } }: { trouble: Trouble }) {
  const noFolder = code === "workspace.none";
  return (
    <main class="welcome">
      <Hero
        icon={noFolder ? "folder-opened" : "error"}
        title={noFolder ? "Open a folder to begin" : "Drydock cannot start"}
      >
        <p class="muted">{message}</p>
        <Button primary onClick={() => act("act", { action: noFolder ? "openFolder" : "showLog" })}>
          {noFolder ? "Open folder" : "Show log"}
        </Button>
      </Hero>
    </main>
  );
}

interface HeroProps {
  icon: string;
  title: string;
  hasTour?: boolean;
  children: ComponentChildren;
}

function Hero({ icon, title, hasTour, children }: HeroProps) {
  return (
    <div class="hero">
      <Icon name={icon} />
      <h1>{title}</h1>
      {children}
      {hasTour && (
        <button type="button" class="link small" onClick={() => act("act", { action: "openWalkthrough" })}>
          New to Drydock? Take the tour
        </button>
      )}
    </div>
  );
}
