const OPTION = /^\s*--(models|checks)[=\s]\s*(?:"([^"]*)"|((?:[^\s,]+,\s*)*[^\s,]+))/;

/** What follows `/race`: `--models` and `--checks`, each with a list (quoted if a name has spaces), then the task. */
export function parseRace(args: string): { task: string; models?: string[]; checks?: string[] } {
  const [whole, option, quoted, bare = ""] = OPTION.exec(args) ?? [];
  if (!whole || !option) return { task: args.trim() };
  return { [option]: (quoted ?? bare).split(/,\s*/).filter(Boolean), ...parseRace(args.slice(whole.length)) };
}
