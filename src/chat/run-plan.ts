import type { ModelAccess, RoleModel } from "../agent/model-access.ts";
import type { Library } from "../library/library.ts";
import { isSmallWindow } from "../library/small-window.ts";
import type { ModelClient } from "../models/model-client.ts";
import type { ProviderLog } from "../models/provider-log.ts";
import { DrydockError } from "../protocol/errors.ts";
import type { Profile } from "../protocol/profile.ts";
import type { Settings, Thinking } from "../protocol/settings.ts";
import type { ChatStore } from "./chat-store.ts";
import type { Services } from "./services.ts";

export interface RunOptions {
  /** "provider/id" */
  model?: string;
  profile?: string;
  thinking?: Thinking;
}

/** What a run works with. It is resolved before anything is journaled, so a mistake in it costs nothing. */
export interface RunPlan {
  settings: Settings;
  library: Library;
  profile: Profile;
  model: RoleModel;
}

/** `earlier` is how the chat's latest run was set up. One that is `resumed` keeps its profile, even if the file has changed. */
export async function planRun(
  services: Services,
  library: Library,
  options: RunOptions,
  earlier?: { model: string; profile: Profile },
  { resumed = false } = {},
): Promise<RunPlan> {
  const settings = services.options.settings();
  const stored = resumed && !earlier?.profile.standsIn ? earlier?.profile : undefined;
  const named = options.profile && options.profile !== stored?.name ? library.profile(options.profile) : stored;
  const defaults = named ?? library.profiles.find(({ name }) => name === "code");
  const ref = options.model || defaults?.model || settings.roles?.main?.model || settings.model || earlier?.model;
  if (!ref) throw noModel();
  const client = await services.models.open(ref);
  // What a run has shown of a model holds for as long as the chat uses that model.
  const known = earlier?.profile.standsIn && earlier.model === client.ref ? earlier.profile.name : undefined;
  const profile = named ?? defaultProfile(services, library, client, known);
  const thinking = options.thinking ?? profile.thinking ?? settings.roles?.main?.thinking ?? client.defaultThinking;
  return { settings, library, profile, model: { client, thinking } };
}

/** The plan for going on with a chat's latest run. */
export async function planResume({ state, services }: ChatStore, options: RunOptions): Promise<RunPlan> {
  const { run, events } = state.conversation;
  // A crash may have kept the first message and torn the start of its run.
  if (!run && !events.some(({ type }) => type === "user.message")) {
    throw new DrydockError("chat.empty", "This chat has no run yet. Send a message first.");
  }
  // After an answer the run goes on as it was. A retry takes the model that is chosen now.
  const same = run?.status === "waiting" ? run.setup : undefined;
  const { model, thinking } = same && run?.escalated ? same : options;
  const chosen = { ...options, model: model ?? same?.model, thinking: thinking ?? same?.thinking };
  return planRun(services, await services.library(), chosen, run?.setup, { resumed: true });
}

/** A `code` of the user's or the project's may hold limits, and a small model is no reason to shed them. */
function defaultProfile({ hooks }: Services, library: Library, client: ModelClient, known?: string): Profile {
  const code = library.profile("code");
  if (code.origin !== "built-in") return code;
  const standIn = known ?? hooks.map((hook) => hook.profileFor?.(client)).find(Boolean);
  if (standIn) return { ...library.profile(standIn), standsIn: true };
  return isSmallWindow(client.model.contextWindow) ? library.profile("lean") : code;
}

export function modelAccess(services: Services, settings: Settings, sessionId: string, log?: ProviderLog): ModelAccess {
  return {
    sessionId,
    log,
    async forRole(role, fallback) {
      const { model, thinking = fallback.thinking } = settings.roles?.[role] ?? {};
      return { client: model ? await services.models.open(model) : fallback.client, thinking };
    },
  };
}

function noModel(): DrydockError {
  return new DrydockError("model.none", "No model is chosen. Run Drydock: Select Model, or pass --model to the CLI.");
}
