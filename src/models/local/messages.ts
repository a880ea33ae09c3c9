import type { Functions, HistoryItem } from "./llama-api.ts";

/** What passes between Drydock and the process that runs the model. */

export interface Load {
  runtimeDir: string;
  modelFile: string;
  /** The largest window wanted. The model or the free memory may allow less. */
  maxContext: number;
  gpu: boolean;
}

export interface Turn {
  history: HistoryItem[];
  /** With their JSON Schemas as declared. */
  tools: Functions;
  thinking: boolean;
  maxTokens: number;
  temperature?: number;
  /** The reply must be JSON in this schema. */
  replySchema?: object;
}

export type Command = { type: "turn"; load: Load; turn: Turn } | { type: "stop" };

export type Piece =
  { type: "text" | "thinking"; text: string } | { type: "call"; index: number; name: string; text: string };

/** Every turn ends with one "done" or "failed". */
export type Report =
  | Piece
  | { type: "loading"; fraction: number }
  | { type: "loaded"; contextSize: number; device: string }
  | { type: "reading"; read: number; cached: number; total: number }
  | { type: "written"; tokens: number }
  | { type: "done"; cutOff: boolean }
  | { type: "failed"; code: string; message: string };
