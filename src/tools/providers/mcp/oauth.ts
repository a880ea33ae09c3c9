import { randomUUID } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import {
  auth,
  extractWWWAuthenticateParams,
  type OAuthClientMetadata,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens,
} from "@modelcontextprotocol/client";
import type { Secrets } from "../../../models/keys.ts";
import type { SignInDialog } from "../../../models/sign-in.ts";
import { DrydockError, messageOf } from "../../../protocol/errors.ts";
import { parseJson } from "../../../protocol/schema.ts";
import { hashOf } from "../../../storage/blobs.ts";
import type { HttpLaunch } from "./launch.ts";
import type { SecretValues } from "./secrets.ts";

const SIGN_IN_TIMEOUT_MS = 600_000;

interface Grant {
  redirectUrl: string;
  client?: StoredOAuthClientInformation;
  tokens?: StoredOAuthTokens;
}

/** By address, so that a token is only ever sent to the server that it was given for. */
const secretName = (url: URL) => `mcp-${hashOf(url.href).slice(0, 32)}`;

/** A sign-in as the SDK uses and renews it. It opens no browser: only `signIn` does, at the user's request. */
export class StoredSignIn implements OAuthClientProvider {
  authorizationUrl?: URL;
  private readonly nonce = randomUUID();
  private verifier = "";
  private discovery?: OAuthDiscoveryState;

  constructor(
    private grant: Grant,
    private readonly url: URL,
    private readonly storage: Secrets,
    private readonly secrets: SecretValues,
  ) {}

  /** Undefined unless the user has signed in to this server. */
  static async load({ url }: HttpLaunch, storage: Secrets, secrets: SecretValues): Promise<StoredSignIn | undefined> {
    const grant = await readGrant(url, storage);
    return grant?.tokens && new StoredSignIn(grant, url, storage, secrets);
  }

  get redirectUrl(): string {
    return this.grant.redirectUrl;
  }

  get clientMetadata(): OAuthClientMetadata {
    return {
      client_name: "Drydock",
      redirect_uris: [this.redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    };
  }

  state = () => this.nonce;
  clientInformation = () => this.grant.client;
  codeVerifier = () => this.verifier;
  discoveryState = () => this.discovery;

  saveClientInformation(client: StoredOAuthClientInformation): void {
    this.grant.client = client;
  }

  saveCodeVerifier(verifier: string): void {
    this.verifier = verifier;
  }

  saveDiscoveryState(state: OAuthDiscoveryState): void {
    this.discovery = state;
  }

  redirectToAuthorization(url: URL): void {
    this.authorizationUrl = url;
  }

  /** Read each time, since another window may have renewed them, and a refresh token often works only once. */
  async tokens(): Promise<StoredOAuthTokens | undefined> {
    if (!this.grant.tokens) return undefined;
    this.grant = (await readGrant(this.url, this.storage)) ?? { redirectUrl: this.redirectUrl };
    const { tokens } = this.grant;
    for (const token of [tokens?.access_token, tokens?.refresh_token]) this.secrets.add(token ?? "");
    return tokens;
  }

  async saveTokens(tokens: StoredOAuthTokens): Promise<void> {
    this.grant.tokens = tokens;
    await this.storage.set?.(secretName(this.url), JSON.stringify(this.grant));
  }

  /** The stored sign-in stays until the next one replaces it. */
  invalidateCredentials(scope: string): void {
    if (scope === "all" || scope === "tokens") this.grant.tokens = undefined;
  }
}

/** Runs the authorization code flow through the user's browser and this machine's loopback, and stores the tokens. */
export async function signIn(
  { url, headers, oauth = {} }: HttpLaunch,
  storage: Secrets,
  secrets: SecretValues,
  dialog: SignInDialog,
): Promise<void> {
  const over = new AbortController();
  const signal = AbortSignal.any([dialog.signal, over.signal, AbortSignal.timeout(SIGN_IN_TIMEOUT_MS)]);
  const fetchFn = (target: string | URL, init?: RequestInit) => fetch(target, { ...init, signal });
  const callback = http.createServer();
  try {
    await once(callback.listen(oauth.callbackPort ?? 0, "127.0.0.1"), "listening");
    // A client that was registered by hand, for Claude Code, has its address under this name.
    const host = oauth.callbackPort ? "localhost" : "127.0.0.1";
    const redirectUrl = `http://${host}:${(callback.address() as AddressInfo).port}/callback`;
    const client = oauth.clientId ? { client_id: oauth.clientId, client_secret: oauth.clientSecret } : undefined;
    const provider = new StoredSignIn({ redirectUrl, client }, url, storage, secrets);

    const { resourceMetadataUrl, scope } = await challengeOf(url, headers, signal);
    const options = { serverUrl: url, resourceMetadataUrl, scope: oauth.scopes ?? scope, fetchFn };
    await auth(provider, options);
    const page = provider.authorizationUrl;
    if (!page || !(page.protocol === "https:" || (page.protocol === "http:" && isLoopback(page)))) {
      throw new Error("its sign-in page is not an https address");
    }
    const returned = awaitReturn(callback, provider.state(), dialog, signal);
    dialog.open(page.href, redirectUrl);
    const answer = await returned;
    const code = answer.get("code");
    if (!code) throw new Error(answer.get("error_description") ?? answer.get("error") ?? "no code came back");
    await auth(provider, { ...options, authorizationCode: code, iss: answer.get("iss") ?? undefined });
  } catch (error) {
    dialog.signal.throwIfAborted();
    const cause = secrets.redact(messageOf(error)).replace(/\.$/, "");
    const advice = /registration/i.test(cause)
      ? ' Register a client with it, and give "oauth": { "clientId": … }.'
      : "";
    throw new DrydockError("mcp.sign_in", `The sign-in failed (${cause}).${advice}`, { cause: error });
  } finally {
    over.abort();
    callback.close().closeIdleConnections();
  }
}

export async function signOut({ url }: HttpLaunch, storage: Secrets): Promise<void> {
  await storage.set?.(secretName(url), undefined);
}

async function readGrant(url: URL, storage: Secrets): Promise<Grant | undefined> {
  return parseJson((await storage.get(secretName(url))) ?? "") as Grant | undefined;
}

/** A refusal says where the server's sign-in is described, and which scopes it wants. */
async function challengeOf(url: URL, given: Record<string, string>, signal: AbortSignal) {
  const headers = { ...given, accept: "application/json, text/event-stream", "content-type": "application/json" };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" });
  const response = await fetch(url, { method: "POST", headers, body, signal, redirect: "manual" });
  await response.body?.cancel();
  return extractWWWAuthenticateParams(response);
}

/** The parameters with which the browser came back, or which the user pasted. Others' requests lack the `state`. */
function awaitReturn(callback: http.Server, state: string, dialog: SignInDialog, signal: AbortSignal) {
  const parametersOf = (address: string) => new URLSearchParams(address.trim().split("?")[1]);
  return new Promise<URLSearchParams>((resolve, reject) => {
    signal.addEventListener("abort", () => reject(new Error("the browser did not come back in time")));
    callback.on("request", (request, response) => {
      const parameters = parametersOf(request.url ?? "");
      const isOurs = parameters.get("state") === state;
      response.writeHead(isOurs ? 200 : 400, { "content-type": "text/plain; charset=utf-8", connection: "close" });
      response.end(isOurs ? "You can close this page and return to Drydock." : "This is not the sign-in in progress.");
      if (isOurs) resolve(parameters);
    });
    dialog.pastedAddress(signal).then((address) => {
      if (parametersOf(address).get("state") === state) resolve(parametersOf(address));
      else reject(new Error("the pasted address does not belong to it"));
    }, reject);
  });
}

const isLoopback = ({ hostname }: URL) => ["localhost", "127.0.0.1", "[::1]"].includes(hostname);
