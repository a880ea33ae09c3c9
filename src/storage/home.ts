import os from "node:os";
import path from "node:path";

/** Where chats, commit logs and the user's library live. Nothing is created until something is stored. */
export function drydockHome(env: NodeJS.ProcessEnv): string {
  const chosen = env.DRYDOCK_HOME?.trim();
  if (!chosen) return path.join(os.homedir(), ".drydock");
  // A value set in a launcher or a .env file has been through no shell.
  return path.resolve(chosen.replace(/^~(?=$|[\\/])/, () => os.homedir()));
}
