/** What the user can do about a failure, with the words on its button. */
export const REMEDY_LABELS = {
  setApiKey: "Set API key",
  editConnection: "Edit connection",
  selectModel: "Select model",
  openSettings: "Open settings",
  openFolder: "Open folder",
  turnOnMemory: "Turn on",
  showLog: "Show log",
  openWalkthrough: "Take the tour",
};
export type Remedy = keyof typeof REMEDY_LABELS;

/** The first pattern that matches an error's code decides. */
const REMEDIES: [RegExp, Remedy[]][] = [
  [/^model\.(auth|no_key)$/, ["setApiKey", "selectModel"]],
  [/^model\.(unreachable|bad_endpoint)$/, ["editConnection", "selectModel"]],
  [/^run\.spending_limit$|^settings\./, ["openSettings"]],
  [/^guided\./, ["selectModel"]],
  [/^memory\.off$/, ["turnOnMemory"]],
  [/^model\./, ["selectModel"]],
  [/^workspace\.none$/, ["openFolder"]],
  [/^(run\.internal|panel\.failed)$|^storage\./, ["showLog"]],
];

export function remediesFor(code: string): Remedy[] {
  return REMEDIES.find(([pattern]) => pattern.test(code))?.[1] ?? [];
}
