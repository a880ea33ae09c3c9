import { Popover } from "../controls/popover.tsx";
import { Button } from "../controls/toolkit.tsx";
import { tokens, usageFigures } from "../format.ts";
import { isRunning, usePanel } from "../store.ts";
import { compose } from "./sending.ts";

const NEARLY_FULL_PERCENT = 80;

/** How full the context window is. It opens to what the chat has used and cost. */
export function Meter() {
  const context = usePanel(({ chat }) => chat.context);
  const usage = usePanel(({ chat }) => chat.usage);
  const running = usePanel(isRunning);
  if (!usage || context.window === 0) return null;
  const percent = context.tokens === null ? null : Math.min(100, Math.round((100 * context.tokens) / context.window));
  const used = `${context.tokens === null ? "unknown" : tokens(context.tokens)} of ${tokens(context.window)}`;
  const ring = (
    <svg class={(percent ?? 0) >= NEARLY_FULL_PERCENT ? "ring warn" : "ring"} viewBox="0 0 16 16" aria-hidden="true">
      <circle cx="8" cy="8" r="6" />
      <circle cx="8" cy="8" r="6" pathLength={100} stroke-dasharray={`${percent ?? 0} 100`} />
    </svg>
  );
  return (
    <Popover class="icon-button" label={`Context used: ${percent === null ? "unknown" : `${percent}%`}`} face={ring}>
      {(close) => (
        <div class="usage stack">
          <strong>This chat</strong>
          <dl>
            {[["Context", used], ...usageFigures(usage)].map(([label, figure]) => (
              <div key={label}>
                <dt>{label}</dt>
                <dd>{figure}</dd>
              </div>
            ))}
          </dl>
          {usage.partial && <p class="muted small">Some requests reported no figures, so these are lower bounds.</p>}
          <Button
            disabled={running}
            onClick={() => {
              close();
              compose({ text: "/compact", send: true });
            }}
          >
            Compact the conversation
          </Button>
        </div>
      )}
    </Popover>
  );
}
