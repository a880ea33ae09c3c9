import net from "node:net";
import { Mutex } from "../../platform/concurrency.ts";
import { reasonOf } from "../../protocol/ask.ts";
import type { Approval } from "../../protocol/requests.ts";
import { HOST_RULE, PUBLIC_REGISTRIES, userRegistries } from "../../sandbox/network/registries.ts";
import type { HostPolicy } from "../../sandbox/tree.ts";
import type { Approvals } from "../../storage/approvals.ts";
import type { ToolContext } from "../tool.ts";
import { hostOf, isListedHost, isPublicAddress, portOf } from "../web/addresses.ts";

/** The value of the rule that allows every package registry. No host has a space in its name. */
const REGISTRIES = "package registries";
/** Where clouds keep a machine's credentials. A name that leads there is not what the user meant to allow. */
const LINK_LOCAL = /^(::ffff:)?169\.254\.|^fe80:|^fd00:ec2:/i;

const isLoopback = (host: string) => /^(localhost$|127\.|::1$)/.test(host);
const labelOf = (url: URL) => ([80, 443].includes(portOf(url)) ? url.hostname : `${url.hostname}:${portOf(url)}`);

interface Options {
  command: string;
  approvals: Approvals;
  env: NodeJS.ProcessEnv;
  /** The setting `webAllowedHosts`. */
  listed: string[];
  /** False for a background command, whose call has ended by the time that it connects. */
  mayAsk: boolean;
}

/** Decides which hosts one command may reach, and asks the user about the others. */
export class HostApproval implements HostPolicy {
  readonly proxiesLoopback: boolean;
  /** For the model: what was refused, and why. */
  readonly refusals = new Set<string>();
  /** Aborts with what `ask` threw. The command must then end, and its call runs again once the user has answered. */
  readonly interrupted = new AbortController();
  private readonly own: string[];
  private readonly decided = new Map<string, Promise<boolean>>();
  /** The hosts that a person has allowed or named, which may therefore be private. */
  private readonly trusted = new Set<string>();
  private readonly asking = new Mutex();

  constructor(
    private readonly context: ToolContext,
    private readonly options: Options,
  ) {
    const registries = userRegistries(options.env);
    this.own = [...new Set(registries.map(labelOf))];
    this.proxiesLoopback = [
      ...registries.map(hostOf),
      ...options.listed.map((entry) => entry.replace(/:\d+$/, "")),
    ].some(isLoopback);
  }

  allowsHost(host: string, port: number): Promise<boolean> {
    const url = urlOf(host, port);
    if (!url) return Promise.resolve(false);
    const decision = this.decided.get(labelOf(url)) ?? this.asking.run(() => this.decide(url));
    this.decided.set(labelOf(url), decision);
    return decision;
  }

  allowsAddress(host: string, port: number, address: string): boolean {
    const url = urlOf(host, port);
    if (isPublicAddress(address) || (url && this.trusted.has(labelOf(url)) && !LINK_LOCAL.test(address))) return true;
    return this.refuse(`${host} has a private address. The user can allow it with the setting webAllowedHosts.`);
  }

  private async decide(url: URL): Promise<boolean> {
    const { approvals, listed, mayAsk } = this.options;
    const { unattended } = this.context.run;
    const [host, label] = [hostOf(url), labelOf(url)];
    const isRegistry = this.own.includes(label) || PUBLIC_REGISTRIES.includes(label);
    const isStored =
      (await approvals.has(HOST_RULE, label)) || (isRegistry && (await approvals.has(HOST_RULE, REGISTRIES)));
    const isAllowed = isStored || isListedHost(url, listed);
    if (isAllowed || this.own.includes(label)) this.trusted.add(label);
    if (isAllowed) return true;
    // An address is not looked up, so this is the only place to judge it. `--yes` is not the user's word on one.
    if (unattended && net.isIP(host) && !this.allowsAddress(host, portOf(url), host)) return false;
    if (!mayAsk)
      return (
        unattended ||
        this.refuse(
          `${label} is not allowed yet, and a background command cannot ask. Reach it once without background.`,
        )
      );
    if (this.interrupted.signal.aborted) return false;
    try {
      const answer = await this.context.ask(`host:${label}`, this.request(label, isRegistry));
      if (answer.kind !== "accept")
        return this.refuse(`The user did not allow ${label}. Do not try it again.${reasonOf(answer)}`);
      if (answer.choice === "always") await approvals.add(HOST_RULE, label, `Commands reach ${label}`);
      if (answer.choice === "registries")
        await approvals.add(HOST_RULE, REGISTRIES, "Commands reach package registries");
      if (!unattended) this.trusted.add(label);
      return true;
    } catch (error) {
      this.interrupted.abort(error);
      return false;
    }
  }

  private request(label: string, isRegistry: boolean): Approval {
    const registries =
      "Package registries are those of npm, PyPI, Cargo, Go, Maven, Gradle, NuGet, RubyGems and Packagist";
    const own = this.own.filter((host) => !PUBLIC_REGISTRIES.includes(host));
    const meaning = isRegistry ? ` ${registries}${own.length > 0 ? `, and your own: ${own.join(", ")}` : ""}.` : "";
    return {
      kind: "approval",
      topic: "host",
      title: `Let this command reach ${label}?`,
      subject: this.options.command,
      note: `It could send that host anything that it can read in the project.${meaning}`,
      choices: [
        { id: "once", label: "Allow" },
        isRegistry
          ? { id: "registries", label: "Always allow package registries" }
          : { id: "always", label: `Always allow ${label}` },
      ],
    };
  }

  private refuse(reason: string): false {
    this.refusals.add(reason);
    return false;
  }
}

function urlOf(host: string, port: number): URL | undefined {
  const address = `http://${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  // The user must be shown the very name that is connected to.
  return /^[\w.:-]+$/.test(host) && URL.canParse(address) ? new URL(address) : undefined;
}
