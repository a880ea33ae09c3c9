import type { Usage } from "../src/protocol/usage.ts";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto", style: "narrow" });

export const tokens = (count: number): string => compact.format(count);

export const plural = (count: number, one: string, many = `${one}s`): string => `${count} ${count === 1 ? one : many}`;

export function cost({ cost, partial }: Usage): string {
  if (cost === null) return "cost unknown";
  const floor = partial ? "≥ " : "";
  if (cost > 0 && cost < 0.0001) return partial ? "cost unknown" : "< $0.0001";
  return `${floor}$${cost.toFixed(cost > 0 && cost < 0.01 ? 4 : 2)}`;
}

export function usageLine(usage: Usage): string {
  const { input, output, cacheRead, cacheWrite, partial } = usage;
  if (input === null && output === null) return usage.cost === null ? "usage unknown" : cost(usage);
  const total = (input ?? 0) + (output ?? 0) + (cacheRead ?? 0) + (cacheWrite ?? 0);
  return `${partial ? "≥ " : ""}${tokens(total)} tokens · ${cost(usage)}`;
}

export function usageFigures(usage: Usage): [label: string, figure: string][] {
  const figure = (count: number | null) => (count === null ? "unknown" : count.toLocaleString("en"));
  return [
    ["Input", figure(usage.input)],
    ["Output", figure(usage.output)],
    ["Cache read", figure(usage.cacheRead)],
    ["Cache write", figure(usage.cacheWrite)],
    ["Cost", usage.cost === null ? "unknown" : cost(usage)],
  ];
}

export const usageTitle = (usage: Usage): string =>
  usageFigures(usage)
    .map((row) => row.join(": "))
    .join("\n");

export function duration(ms: number): string {
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export function ago(at: number, now = Date.now()): string {
  const minutes = Math.floor((now - at) / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return relative.format(-minutes, "minute");
  if (minutes < 24 * 60) return relative.format(-Math.floor(minutes / 60), "hour");
  if (minutes < 30 * 24 * 60) return relative.format(-Math.floor(minutes / (24 * 60)), "day");
  return new Date(at).toLocaleDateString();
}

export function splitPath(path: string): { name: string; folder: string } {
  const cut = path.replace(/\/$/, "").lastIndexOf("/");
  return { name: path.slice(cut + 1), folder: path.slice(0, Math.max(cut, 0)) };
}

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** A narrow panel cuts a line at its end, which is where a path has the file's name. */
export function shortPath(path: string): string {
  const { name, folder } = splitPath(path);
  return folder.length > 16 ? `…/${name}` : path;
}
