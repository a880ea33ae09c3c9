// The providers' addresses are fixed, so the built CLI reaches their stand-ins through a proxy, and trusts the test's own
// certificate. The proxy connects to nothing but that one loopback server.

import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { cliWith } from "../../support/cli.ts";
import { openai } from "../../support/providers/openai.ts";
import { scratch } from "../../support/scratch.ts";
import { siteWith } from "../../support/site.ts";
import { hello, json } from "./mock-server.ts";

const HOSTS = ["auth.openai.com", "api.openai.com", "openrouter.ai", "llm.test"];
const challengeOf = (verifier) => createHash("sha256").update(verifier).digest("base64url");

async function cliBehindProxy(pages) {
  const dir = scratch();
  const names = `subjectAltName=${HOSTS.map((host) => `DNS:${host}`)}`;
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert -subj /CN=test";
  spawnSync("openssl", [...request.split(" "), "-addext", names], { cwd: dir.dir });
  const site = await siteWith(pages, { tls: { key: dir.read("key"), cert: dir.read("cert") } });
  const proxy = http.createServer().on("connect", (_, client) => {
    const upstream = net.connect(site.port, "127.0.0.1").on("error", () => client.destroy());
    client.on("error", () => upstream.destroy()).write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(upstream).pipe(client);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  // With no way to look up a name, not even a CLI that ignored the proxy could reach the real hosts.
  dir.write(
    "no-dns.cjs",
    'require("node:dns").lookup = (host, ...rest) => rest.at(-1)(...(host === "127.0.0.1" ? [null, rest[0].all ? [{ address: host, family: 4 }] : host, 4] : [new Error("No DNS")]));',
  );
  const env = {
    HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}`,
    NODE_OPTIONS: `--require ${JSON.stringify(dir.at("no-dns.cjs"))}`,
  };
  const rig = await cliWith({ env: { ...env, NODE_EXTRA_CA_CERTS: dir.at("cert") } });

  /** Starts `drydock login`, and gives the query of the page that it sends the user to. */
  async function login(account) {
    const { child, exited } = rig.start([...rig.program, "login", account]);
    const address = Promise.withResolvers();
    child.stderr.on("data", (said) => /https:\S+/.test(said) && address.resolve(/https:\S+/.exec(said)[0]));
    return { query: Object.fromEntries(new URL(await address.promise).searchParams), child, exited };
  }
  return { ...rig, login, requests: site.requests, proxyOnly: env };
}

describe.skipIf(spawnSync("openssl", ["version"]).error)("behind a proxy, with a certificate of its own", () => {
  test("signs in with ChatGPT as Drydock, renews the token once for two processes, and says when it has ended", async () => {
    let issued = 0;
    let revoked = false;
    const { login, cli, home, requests } = await cliBehindProxy({
      "auth.openai.com/api/accounts/oauth/token"(response) {
        const form = new URLSearchParams(requests.at(-1).body);
        const valid = form.has("code")
          ? challengeOf(form.get("code_verifier")) === query.code_challenge
          : form.get("refresh_token") === `refresh-token-${issued}` && !revoked;
        if (!valid) return json(400, { error: "invalid_grant" })(response);
        issued++;
        const tokens = {
          access_token: `access-token-${issued}`,
          refresh_token: `refresh-token-${issued}`,
          id_token: "id",
        };
        json(200, { ...tokens, scope: query.scope, expires_in: issued === 1 ? 1 : 3600 })(response);
      },
      "api.openai.com/v1/responses": {
        type: "text/event-stream",
        body: openai.reply({ body: { input: [] } }, { text: "Hello.", calls: [] }, { signatures: new Map() }),
      },
    });
    const { query, exited } = await login("chatgpt");
    expect(query.agent_name_hint).toBe("Drydock");
    await fetch(`${query.redirect_uri}?code=c&client_id=issued&state=${query.state}`).catch(() => {});
    expect(await exited).toBe(0);
    const file = home.at("credentials/openai.json");
    if (process.platform !== "win32") expect(fs.statSync(file).mode & 0o077).toBe(0);

    const ask = () => cli(["run", "--model", "openai/gpt-5.5", "Hi"]);
    expect(await Promise.all([ask(), ask()])).toMatchObject([{ stdout: "Hello.\n" }, { stdout: "Hello.\n" }]);
    expect(issued).toBe(2);
    expect(requests.at(-1).headers).toMatchObject({
      authorization: "Bearer access-token-2",
      "user-agent": expect.stringContaining("Drydock"),
    });

    revoked = true;
    fs.writeFileSync(file, JSON.stringify({ ...JSON.parse(fs.readFileSync(file, "utf8")), expires: 0 }));
    expect((await ask()).stderr).toMatch(/sign-in to OpenAI has ended.*drydock login chatgpt/);
  });

  test("signs in with OpenRouter from a pasted address, and signs out", async () => {
    const { login, cli, requests } = await cliBehindProxy({
      "openrouter.ai/api/v1/auth/keys": json(200, { key: "sk-or-issued-key" }),
      "openrouter.ai/api/v1/chat/completions": hello,
    });
    const { query, child, exited } = await login("openrouter");
    child.stdin.write(`${query.callback_url}?code=c\n`);
    expect(await exited).toBe(0);
    expect(challengeOf(JSON.parse(requests[0].body).code_verifier)).toBe(query.code_challenge);

    const ask = () => cli(["run", "--model", "openrouter/openai/gpt-5.5", "Hi"]);
    expect((await ask()).stdout).toBe("Hello\n");
    expect(requests[1].headers.authorization).toBe("Bearer sk-or-issued-key");
    expect(JSON.stringify(requests[1].headers)).not.toMatch(/\bpi\b/i);
    await cli(["logout", "openrouter"]);
    expect((await ask()).stderr).toContain("There is no API key for OpenRouter");
  });

  test("reaches a server, and does not retry a certificate that it does not trust", async () => {
    const { cli, proxyOnly } = await cliBehindProxy({ "llm.test/v1/chat/completions": hello });
    const args = ["run", "--base-url", "https://llm.test/v1", "--model", "m", "--context-window", "32000", "Hi"];
    expect((await cli(args)).stdout).toBe("Hello\n");
    const { stderr } = await (await cliWith({ env: proxyOnly })).cli(args);
    expect(stderr).toMatch(/certificate .* is not trusted.*NODE_EXTRA_CA_CERTS/);
    expect(stderr).not.toMatch(/retrying/i);
  });
});
