import { useEffect } from "preact/hooks";
import { Announcer } from "./announcer.tsx";
import { BackgroundBar } from "./bars/background-bar.tsx";
import { DiscardedBar, DraftBar, VerdictBar } from "./bars/draft-bar.tsx";
import { Header } from "./bars/header.tsx";
import { JobsBar } from "./bars/jobs-bar.tsx";
import { PlanBar } from "./bars/plan-bar.tsx";
import { QueueBar } from "./bars/queue-bar.tsx";
import { TroubleBar } from "./bars/trouble-bar.tsx";
import { act } from "./bridge.ts";
import { Composer } from "./composer/composer.tsx";
import { useDrop } from "./composer/files.ts";
import { isKey } from "./controls/keys.ts";
import { History } from "./history.tsx";
import { SetupPage } from "./setup/setup-page.tsx";
import { current, isRunning, usePanel } from "./store.ts";
import { Transcript } from "./transcript/transcript.tsx";
import { Blocked, Welcome } from "./welcome.tsx";

export function App() {
  const blocked = usePanel(({ setup }) => setup?.blocked);
  const page = usePanel((state) => state.page);
  const chatId = usePanel(({ chat }) => chat.id);
  const empty = usePanel((state) => state.chat.items.length === 0 && !isRunning(state));
  const dragging = useDrop();

  useEffect(() => {
    document.addEventListener("keydown", stopOnEscape);
    document.addEventListener("keydown", finishChord, true);
  }, []);

  if (page === "models") return <SetupPage />;
  if (blocked) return <Blocked trouble={blocked} />;
  if (!chatId) return <main aria-busy="true" />;
  if (page === "history") return <History />;
  return (
    <main class={dragging ? "dragging" : undefined}>
      {!empty && <Header />}
      {empty ? <Welcome /> : <Transcript key={chatId} />}
      <div class="dock column">
        <TroubleBar />
        <div class="bars">
          <PlanBar />
          <JobsBar />
          <BackgroundBar />
          <QueueBar />
          <DiscardedBar />
          <DraftBar />
        </div>
        <VerdictBar />
        <Composer />
      </div>
      <Announcer />
    </main>
  );
}

/** Whatever else closes on Escape claims the key by preventing its default. */
function stopOnEscape(event: KeyboardEvent): void {
  if (isKey(event, "Escape") && !event.defaultPrevented && isRunning(current())) void act("stop", {});
}

let inChord = false;

/** The key after Ctrl+K ends one of the editor's chords. The editor gets it either way, but it must not be typed here. */
function finishChord(event: KeyboardEvent): void {
  if (event.key.length > 1) {
    inChord &&= ["Shift", "Control", "Meta", "Alt"].includes(event.key);
    return;
  }
  if (inChord) event.preventDefault();
  inChord = !inChord && event.key === "k" && (navigator.userAgent.includes("Mac") ? event.metaKey : event.ctrlKey);
}
