import ipaddr from "ipaddr.js";

const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

/** Whether an IP address is on the public internet. What cannot be parsed is not. */
export function isPublicAddress(address: string): boolean {
  if (!ipaddr.isValid(address)) return false;
  const ip = ipaddr.process(address);
  if (ip.kind() === "ipv4") return ip.range() === "unicast";
  // On a network with only IPv6, every IPv4 host has such an address.
  if (ip.range() === "rfc6052") return isPublicAddress(ip.toByteArray().slice(12).join("."));
  return ip.range() === "unicast" && ip.match(GLOBAL_IPV6);
}

/** A URL's host without an IPv6 address's brackets or a name's final dot. URL has already put it in canonical form. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$|\.$/g, "");
}

export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === "https:" ? 443 : 80));
}

/** Entries are `host`, `host:port` or `*.domain`. One pasted as a URL counts as its host and port. */
export function isListedHost(url: URL, entries: readonly string[]): boolean {
  return entries.some((entry) => {
    const [, wildcard, authority = ""] = /^(?:https?:\/\/)?(\*\.)?([^/]*)/i.exec(entry.trim()) ?? [];
    if (!URL.canParse(`http://${authority}`)) return false;
    const host = hostOf(new URL(`http://${authority}`));
    const port = /:(\d+)$/.exec(authority)?.[1];
    if (port && Number(port) !== portOf(url)) return false;
    return wildcard ? hostOf(url).endsWith(`.${host}`) : hostOf(url) === host;
  });
}
