/** What follows `/race`: `--models` and `--checks`, each with a list, and then the task. */
export function parseRace(args: string): { task: string; models?: string[]; checks?: string[] } {
  const [whole, option, list = ""] = /^\s*--(models|checks)[=\s]\s*((?:[^\s,]+,\s*)*[^\s,]+)/.exec(args) ?? [];
  if (!whole || !option) return { task: args.trim() };
  return { [option]: list.split(/,\s*/), ...parseRace(args.slice(whole.length)) };
}
