import { Icon, IconButton } from "../controls/icon.tsx";
import { splitPath } from "../format.ts";
import { current, raise, update, usePanel } from "../store.ts";
import { impliedContext, removeChip } from "./sending.ts";

/** What goes with the next message: the active file and selection, and what the user has added. */
export function Chips() {
  const chips = usePanel((state) => state.chips);
  const implied = usePanel((state) => impliedContext(state).join("\0"))
    .split("\0")
    .filter(Boolean);
  const dismiss = (label: string) => update({ dismissed: [...current().dismissed, label] });
  if (implied.length + chips.length === 0) return null;
  return (
    <ul class="chips" aria-label="Context">
      {implied.map((label) => (
        <ChipView key={label} label={label} icon="eye" remove={() => dismiss(label)} />
      ))}
      {chips.map((chip, index) => (
        <ChipView key={index} {...chip} icon="attach" remove={() => removeChip(chip)} />
      ))}
    </ul>
  );
}

function ChipView({ label, image, icon, remove }: { label: string; image?: string; icon: string; remove(): void }) {
  const onClick = () => {
    remove();
    raise("focusInput");
  };
  return (
    <li class="chip" title={label}>
      {/* A browser tells the formats apart by their bytes, whatever type is named. */}
      {image ? <img src={`data:image/png;base64,${image}`} alt="" /> : <Icon name={icon} />}
      <span class="ellipsis">{splitPath(label).name}</span>
      <IconButton icon="close" label={`Remove ${label}`} onClick={onClick} />
    </li>
  );
}
