/** The key code of any key that an input method is handling. Safari reports it after `isComposing` has turned false. */
const IME_KEY_CODE = 229;

/** False for a key that belongs to an input method, such as the Enter that confirms a composition. */
export function isKey(event: Pick<KeyboardEvent, "key" | "isComposing" | "keyCode">, key: string): boolean {
  return event.key === key && !event.isComposing && event.keyCode !== IME_KEY_CODE;
}

/** The index that an arrow key moves to in a list that wraps, or undefined for any other key. */
export function arrowTarget(event: KeyboardEvent, index: number, count: number): number | undefined {
  if (count === 0) return undefined;
  if (isKey(event, "ArrowDown")) return (index + 1) % count;
  return isKey(event, "ArrowUp") ? (index + count - 1) % count : undefined;
}
