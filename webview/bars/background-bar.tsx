import { type BackgroundCommand, type ServerPort, stateOf } from "../../src/protocol/background.ts";
import { act } from "../bridge.ts";
import { Output } from "../cards/output.tsx";
import { Fold } from "../controls/fold.tsx";
import { Icon, IconButton } from "../controls/icon.tsx";
import { usePanel } from "../store.ts";

/** The chat's background commands, each with its output, its ports and Stop. */
export function BackgroundBar() {
  const commands = usePanel(({ chat }) => chat.background);
  if (commands.length === 0) return null;
  return (
    <section class="bar" aria-label="Background commands">
      {commands.map((command) => (
        <Docked key={command.id} {...command} />
      ))}
    </section>
  );
}

function Docked({ id, command, onDraft, exitCode, output, ports }: BackgroundCommand) {
  const isRunning = exitCode === undefined;
  const state = isRunning ? (onDraft ? "on the draft" : "on your files") : stateOf({ exitCode }).replace("was ", "");
  const summary = (
    <>
      {exitCode ? <Icon name="error" tone="bad" /> : <Icon name={isRunning ? "server-process" : "circle-slash"} />}
      <span class="ellipsis subject-text">{command}</span>
      <span class="nowrap">{state}</span>
    </>
  );
  const close = (
    <IconButton
      icon={isRunning ? "stop-circle" : "close"}
      label={`${isRunning ? "Stop" : "Dismiss"} ${command}`}
      hint={isRunning ? "Stop" : "Dismiss"}
      onClick={() => act("closeBackground", { id })}
    />
  );
  return (
    <>
      <Fold name={`background:${id}`} summary={summary} title={command} aside={close}>
        <Output text={output || "(no output yet)"} follow />
      </Fold>
      {ports.map((server) => (
        <Port key={server.port} {...server} />
      ))}
    </>
  );
}

function Port({ local, exposed }: ServerPort) {
  return (
    <p class="line indented">
      <button type="button" class="link" onClick={() => act("openServer", { port: local, where: "editor" })}>
        Open localhost:{local}
      </button>
      <IconButton
        icon="link-external"
        label={`Open localhost:${local} in your browser`}
        hint="Open in your browser"
        onClick={() => act("openServer", { port: local, where: "browser" })}
      />
      {exposed && <span class="tag warn">open to the network</span>}
    </p>
  );
}
