import type { Api, Model } from "@earendil-works/pi-ai";
import { newCallId } from "../model-client.ts";
import type { ReplyBuilder } from "../reply-builder.ts";
import type { Piece, Report } from "./messages.ts";

const STATUS_MS = 500;

/** What was measured of a model in this session. */
export interface Facts {
  contextSize?: number;
  device?: string;
  firstTokenS?: number;
  tokensPerS?: number;
}

/** Applies one turn's reports to the reply, the measurements and the status line. */
export function follower(model: Model<Api>, facts: Facts, reply: ReplyBuilder, show: (text: string) => void) {
  const ids: string[] = [];
  let writing: Piece["type"] | undefined;
  let readingAt: number | undefined;
  let first: { at: number; tokens: number } | undefined;
  let shownAt = Number.NEGATIVE_INFINITY;
  return (report: Report) => {
    const now = performance.now();
    switch (report.type) {
      case "loading":
        if (now - shownAt < STATUS_MS) return;
        shownAt = now;
        return show(`Loading ${model.name} (${Math.floor(report.fraction * 100)}%)`);
      case "loaded":
        return void Object.assign(facts, { contextSize: report.contextSize, device: report.device });
      case "reading":
        readingAt ??= now;
        reply.count({ input: report.total - report.cached, cacheRead: report.cached });
        return show(`Reading the prompt: ${count(report.read)} of ${count(report.total)} tokens`);
      case "written": {
        const isFirst = !first;
        first ??= { at: now, tokens: report.tokens };
        reply.count({ output: report.tokens });
        facts.firstTokenS = (first.at - (readingAt ?? first.at)) / 1000;
        if (report.tokens > first.tokens) facts.tokensPerS = (report.tokens - first.tokens) / ((now - first.at) / 1000);
        if (!isFirst && now - shownAt < STATUS_MS) return;
        shownAt = now;
        return show(describe(facts));
      }
      case "done":
        show(describe(facts));
        return reply.finish(report.cutOff);
      case "failed":
        return;
      default:
        // Chat formats put blank lines between the parts of a reply.
        if (report.type !== writing && !report.text.trim()) return;
        writing = report.type;
        if (report.type !== "call") return reply[report.type](report.text);
        ids[report.index] ??= newCallId();
        return reply.call(report.index, { id: ids[report.index], name: report.name }, report.text);
    }
  };
}

const count = (tokens: number) => tokens.toLocaleString("en-US");

export function describe({ device, contextSize, firstTokenS, tokensPerS }: Facts): string {
  return [
    device,
    contextSize && `${count(contextSize)}-token context`,
    firstTokenS !== undefined && `first token in ${firstTokenS.toFixed(1)} s`,
    tokensPerS && `${tokensPerS.toFixed(1)} tokens/s`,
  ]
    .filter(Boolean)
    .join(" · ");
}
