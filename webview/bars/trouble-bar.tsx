import { Fixes } from "../cards/fixes.tsx";
import { Icon, IconButton } from "../controls/icon.tsx";
import { update, usePanel } from "../store.ts";

/** Problems that belong to no row: a refused action, or a journal that cannot be written. */
export function TroubleBar() {
  const trouble = usePanel((state) => state.trouble);
  const storage = usePanel(({ chat }) => chat.storageProblem);
  return (
    <>
      {storage && (
        <div class="callout warning" role="alert">
          <Icon name="warning" tone="warn" />
          <p class="note">{storage}</p>
        </div>
      )}
      {trouble && (
        <div class="callout error" role="alert">
          <Icon name="error" tone="bad" />
          <div class="stack">
            <p class="note">{trouble.message}</p>
            <div class="buttons">
              <Fixes code={trouble.code} />
            </div>
          </div>
          <IconButton icon="close" label="Dismiss" onClick={() => update({ trouble: undefined })} />
        </div>
      )}
    </>
  );
}
