import { type Static, Type } from "@sinclair/typebox";
import { oneOf } from "./schema.ts";

export const ReviewMode = oneOf("ask", "auto", "each-round");
export type ReviewMode = Static<typeof ReviewMode>;

export const Thinking = oneOf("off", "minimal", "low", "medium", "high", "xhigh", "max");
export type Thinking = Static<typeof Thinking>;

export const Role = oneOf("main", "subagent", "reviewer", "summary", "vision");
export type Role = Static<typeof Role>;

/** What servers and hosted providers can both be given. */
const connectionFields = {
  models: Type.Optional(Type.Array(Type.String())),
  contextWindow: Type.Optional(Type.Integer({ minimum: 1024 })),
  /** `{key}` in a value stands for the stored key, which so stays out of the settings. */
  headers: Type.Optional(Type.Record(Type.String(), Type.String())),
  /** Fields of the request, such as `temperature` and `top_p`. */
  sampling: Type.Optional(Type.Record(Type.String(), Type.Number())),
};

/** An OpenAI-compatible server. Without `models`, the server is asked for its list. */
export const Endpoint = Type.Object({
  id: Type.String({ minLength: 1 }),
  baseUrl: Type.String({ minLength: 1 }),
  ...connectionFields,
});
export type Endpoint = Static<typeof Endpoint>;

/** A hosted provider's settings. `models` and `contextWindow` are for models that the catalogue lacks. */
export const ProviderSettings = Type.Object({
  baseUrl: Type.Optional(Type.String()),
  ...connectionFields,
  /** The fields that only some providers have, such as a region. See provider-fields.ts. */
  options: Type.Optional(Type.Record(Type.String(), Type.String())),
});
export type ProviderSettings = Static<typeof ProviderSettings>;

/** `url` is needed for SearXNG, and replaces a hosted service's own address. */
export const WebSearch = Type.Object({
  service: oneOf("searxng", "brave", "tavily"),
  url: Type.Optional(Type.String()),
});
export type WebSearch = Static<typeof WebSearch>;

const RoleChoice = Type.Optional(
  Type.Object({ model: Type.Optional(Type.String()), thinking: Type.Optional(Thinking) }),
);

/** The user's settings, named as in VS Code less the `drydock.` prefix. They never come from a repository. */
export const Settings = Type.Object({
  /** "provider/id" */
  model: Type.Optional(Type.String()),
  endpoints: Type.Optional(Type.Array(Endpoint)),
  providers: Type.Optional(Type.Record(Type.String(), ProviderSettings)),
  /** Whether the editor's list of models looks for servers on this machine. On unless false. */
  detectLocalServers: Type.Optional(Type.Boolean()),
  review: Type.Optional(ReviewMode),
  roles: Type.Optional(
    Type.Object({
      main: RoleChoice,
      subagent: RoleChoice,
      reviewer: RoleChoice,
      summary: RoleChoice,
      vision: RoleChoice,
      escalate: RoleChoice,
    }),
  ),
  /** US dollars a run may spend; 0 is no limit. */
  spendingLimit: Type.Optional(Type.Number({ minimum: 0 })),
  /** Hosts that `web_fetch` reaches without asking, even at a private address. */
  webAllowedHosts: Type.Optional(Type.Array(Type.String())),
  webSearch: Type.Optional(WebSearch),
  /** `copy` runs commands unconfined in a copy of the workspace, even where they could be confined. */
  sandbox: Type.Optional(oneOf("auto", "copy")),
  /** More folders that confined commands may read. */
  sandboxReadable: Type.Optional(Type.Array(Type.String())),
  /** How many subtasks of a chat run at once. */
  subtaskConcurrency: Type.Optional(Type.Integer({ minimum: 1, maximum: 32 })),
  /** These two are part of every subtask's contract. */
  subtaskReview: Type.Optional(Type.Boolean()),
  subtaskChecks: Type.Optional(Type.Array(Type.String())),
  reviewerTurns: Type.Optional(Type.Integer({ minimum: 2 })),
  /** Seconds. */
  reviewerTimeout: Type.Optional(Type.Integer({ minimum: 1, maximum: 86_400 })),
  acceptanceMemory: Type.Optional(Type.Boolean()),
  /** Whether reviews say what the draft's tests show. On unless false. */
  evidence: Type.Optional(Type.Boolean()),
  raceModels: Type.Optional(Type.Array(Type.String())),
  /** `manual` allows /remember; `auto` also extracts after each completed run. */
  projectMemory: Type.Optional(oneOf("off", "manual", "auto")),
  logProviderEvents: Type.Optional(Type.Boolean()),
});
export type Settings = Static<typeof Settings>;

/** What stands for a key wherever text is stored or shown. */
export const KEY_MARK = "[key removed]";
