import path from "node:path";
import { homeOf, PACKAGE_SETTINGS } from "../confinement/access.ts";
import { readText } from "../disk.ts";

/** The kind of approval that lets commands reach a host. */
export const HOST_RULE = "command-host";

/** Where the usual package managers download from unless they are told otherwise. */
export const PUBLIC_REGISTRIES = [
  ...["registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "jsr.io", "npm.jsr.io"],
  ...[
    "pypi.org",
    "files.pythonhosted.org",
    "index.crates.io",
    "static.crates.io",
    "proxy.golang.org",
    "sum.golang.org",
  ],
  ...[
    "repo.maven.apache.org",
    "repo1.maven.org",
    "plugins.gradle.org",
    "plugins-artifacts.gradle.org",
    "api.nuget.org",
  ],
  ...["rubygems.org", "index.rubygems.org", "repo.packagist.org"],
];

const REGISTRY_VARIABLE =
  /^(npm_config_.*registry|(YARN|COREPACK)_.*REGISTRY.*|(PIP|UV)_.*INDEX.*|GOPROXY|CARGO_REGISTRIES_.*_INDEX)$/i;

/** The registries that the user's own package settings name. A repository's settings are never read. */
export function userRegistries(env: NodeJS.ProcessEnv): URL[] {
  const files = [...PACKAGE_SETTINGS.map((name) => path.join(homeOf(env), name)), "/etc/pip.conf"];
  const lines = files.flatMap((file) => readText(file)?.split("\n") ?? []);
  const settings = lines.filter((line) => !/^\s*[#;]|xmlns|schemaLocation|^\s*[\w-]*proxy\s*[=:]/.test(line));
  const variables = Object.entries(env).flatMap(([name, value]) =>
    value && REGISTRY_VARIABLE.test(name) ? [value] : [],
  );
  const addresses = [...settings, ...variables].flatMap((text) => text.match(/https?:\/\/[^\s"'<,|]+/g) ?? []);
  return addresses.filter((address) => URL.canParse(address)).map((address) => new URL(address));
}
