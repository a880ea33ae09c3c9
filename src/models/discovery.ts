import { DrydockError } from "../protocol/errors.ts";
import type { Endpoint } from "../protocol/settings.ts";
import type { ModelListing } from "./model-client.ts";
import { listingOf, listServedModels } from "./server-models.ts";

const SERVERS = [
  { id: "ollama", name: "Ollama", port: 11434 },
  { id: "lmstudio", name: "LM Studio", port: 1234 },
  { id: "llamacpp", name: "llama.cpp", port: 8080 },
] as const;

export interface DiscoveredServer {
  name: string;
  /** Names no models and no window, so that both follow the server when they change. */
  endpoint: Endpoint;
  models: ModelListing[];
}

/** The model servers running on this machine. With `ports`, only the servers named there are tried. No key is sent. */
export async function discoverServers({
  ports,
}: {
  ports?: Partial<Record<(typeof SERVERS)[number]["id"], number>>;
} = {}): Promise<DiscoveredServer[]> {
  const found = await Promise.all(
    SERVERS.map(async ({ id, name, port: usual }) => {
      const port = ports ? ports[id] : usual;
      if (port === undefined) return [];
      const endpoint = { id, baseUrl: `http://127.0.0.1:${port}/v1` };
      const models = await listServedModels(endpoint).catch((error) => {
        // Usually nothing listens there, or something that is no model server.
        if (!(error instanceof DrydockError)) throw error;
        return [];
      });
      return models.length > 0 ? [{ name, endpoint, models: models.map((model) => listingOf(endpoint, model)) }] : [];
    }),
  );
  return found.flat();
}
