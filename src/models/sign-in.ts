import { randomUUID } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import type { CredentialStore, Models } from "@earendil-works/pi-ai";
import { DrydockError, messageOf } from "../protocol/errors.ts";
import { SIGN_INS } from "../protocol/provider-fields.ts";
import { ifExists, makePrivateDir, writeAtomic } from "../storage/files.ts";
import { lock } from "../storage/lock.ts";
import type { Keys } from "./keys.ts";

/** A front end's side of a sign-in. */
export interface SignInDialog {
  signal: AbortSignal;
  /** Sends the user to the provider's page, which then returns to `callback`, on this machine's loopback. */
  open(url: string, callback: string): void;
  /**
   * The address at which the browser ended up, for when it cannot reach this machine. The signal aborts once the
   * browser has got through by itself.
   */
  pastedAddress(signal: AbortSignal): Promise<string>;
}

/** Runs pi's flow under Drydock's own name, and stores its credential. */
export async function signIn(models: Models, providerId: string, home: string, dialog: SignInDialog): Promise<void> {
  const account = SIGN_INS[providerId];
  if (!account) throw new DrydockError("model.sign_in", `There is no sign-in for ${providerId}. Set a key instead.`);
  const { signal } = dialog;
  const id = await installationId(home);
  try {
    await models.login(
      providerId,
      "oauth",
      {
        signal,
        prompt: (prompt) => dialog.pastedAddress(AbortSignal.any([signal, prompt.signal ?? signal])),
        notify(event) {
          if (event.type !== "auth_url") return;
          const { searchParams } = new URL(event.url);
          dialog.open(event.url, searchParams.get("redirect_uri") ?? searchParams.get("callback_url") ?? "");
        },
      },
      { agentName: "Drydock", getDeviceId: () => id },
    );
  } catch (error) {
    signal.throwIfAborted();
    const cause = messageOf(error).replace("another pi session", "another window").replace(/\.$/, "");
    throw new DrydockError("model.sign_in", `The sign-in with ${account} failed (${cause}).`, { cause: error });
  }
}

/** pi's view of the stored keys. A refresh token works only once, so all processes take turns to renew one. */
export function credentialStore(keys: Keys, home: string): CredentialStore {
  const modify: CredentialStore["modify"] = async (provider, change, options) => {
    await makePrivateDir(home);
    const held = await lock(path.join(home, "sign-in.lock"), options?.signal);
    try {
      const current = await keys.credential(provider);
      const next = await change(current);
      if (next) await keys.store(provider, next);
      return next ?? current;
    } finally {
      await held.release();
    }
  };
  return {
    modify,
    read: (provider) => keys.credential(provider),
    delete: (provider) => keys.store(provider, undefined),
    // Secret storage cannot be listed, and pi needs no list to make requests.
    list: async () => [],
  };
}

/** OpenAI asks for one random id for each installation, and shows it to the user as one connected device. */
async function installationId(home: string): Promise<string> {
  const file = path.join(home, "installation-id");
  const known = (await ifExists(fs.readFile(file, "utf8")))?.trim();
  if (known) return known;
  const id = randomUUID();
  await writeAtomic(file, id);
  return id;
}
