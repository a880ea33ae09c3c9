import { act, useQuery } from "../bridge.ts";

/** A thumbnail of an image that is stored with the chat. */
export function ChatImage({ path, label }: { path: string; label: string }) {
  const { value } = useQuery("image", { path });
  return (
    <button type="button" class="thumbnail" title={label} onClick={() => act("openFile", { path })}>
      {value ? <img src={value} alt={label} /> : label}
    </button>
  );
}
