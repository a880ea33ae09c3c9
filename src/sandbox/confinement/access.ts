import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { within } from "../../workspace/paths/roots.ts";
import { isSecret, mayHoldToken } from "../../workspace/paths/special-names.ts";
import { list, lstat, readText, realPath } from "../disk.ts";
import { gitFoldersOf, VENV_NAMES } from "../survey.ts";

/** What a confined command may reach outside the workspace. Paths are absolute, and exist. */
export interface Access {
  home: string;
  readable: string[];
  /** Readable, under a throwaway layer where the back end has one. */
  caches: string[];
  /** Inside those, but not to be read. */
  masked: string[];
  /** Settings files, each with the text that a command gets in its place. */
  filtered: Map<string, string>;
  /** Each .git of the workspace. */
  repositories: string[];
  /** The command's /tmp. */
  tmp: string;
}

const SYSTEM = [
  ...[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/etc",
    "/opt",
    "/sys",
    "/nix/store",
    "/gnu/store",
  ],
  ...["/snap", "/var/lib/dpkg", "/var/cache/fontconfig", "/run/current-system", "/home/linuxbrew/.linuxbrew"],
  ...(process.platform === "darwin"
    ? ["/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot", "/Library", "/Applications", "/dev"]
    : []),
  ...(process.platform === "darwin" ? ["/private/etc", "/private/var/select", "/private/var/db"] : []),
];
/** The parts of those that hold nothing but installed software. */
const SYSTEM_PACKAGES = [
  ...["lib", "lib64", "include", "share", "local/lib", "local/include", "local/share", "local/go", "local/Cellar"].map(
    (name) => `/usr/${name}`,
  ),
  ...["/nix/store", "/gnu/store", "/opt/homebrew/Cellar", "/opt/homebrew/lib", "/home/linuxbrew/.linuxbrew"],
  ...["/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Applications/Xcode.app"],
];
/** Only root can read most of these, but in a container that is who the user is. */
const SYSTEM_MASKED = [
  ...["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private", "/etc/sudoers.d"],
  ...["/etc/NetworkManager", "/etc/wireguard", "/etc/kubernetes", "/etc/letsencrypt", "/Library/Keychains"],
  ...["/opt/homebrew/var", "/usr/local/var"],
];

// The next four lists are relative to the home folder.
const TOOLCHAINS = [
  ...[".nvm", ".volta", ".fnm", ".deno", ".pyenv", ".rustup", ".asdf", ".sdkman", ".jdks", ".rbenv", ".rvm", ".ghcup"],
  ...[".opam", ".nix-profile", "sdk", "miniconda3", "anaconda3", "miniforge3", "micromamba", ".conda/envs"],
  ...[".virtualenvs", ".local/lib", ".local/pipx", ".config/git/ignore", ".config/git/attributes", ".gitignore_global"],
  ...["pipx", "mise", "fnm", "pypoetry"].map((name) => `.local/share/${name}`),
  ...[".tool-versions", ".config/mise/config.toml", "Library/Python", "Library/Application Support/pypoetry/venv"],
];
const CACHES = [
  ...[
    ".npm",
    ".yarn",
    ".bun",
    ".pnpm-store",
    ".cargo",
    "go/pkg",
    ".m2",
    ".gradle",
    ".nuget/packages",
    ".dotnet",
    ".gem",
  ],
  ...["pnpm", "uv", "virtualenvs"].map((name) => `.local/share/${name}`),
  ...[
    "pip",
    "uv",
    "pypoetry",
    "pre-commit",
    "go-build",
    "node",
    "pnpm",
    "yarn",
    "deno",
    "ms-playwright",
    "Cypress",
  ].flatMap((name) => [`.cache/${name}`, `Library/Caches/${name}`]),
  "Library/pnpm",
];
const MASKED = [
  ...[".cargo/credentials", ".cargo/credentials.toml", ".m2/settings-security.xml", ".gem/credentials", ".npm/_logs"],
  ...[".local/share/uv/credentials", ".dotnet/corefx/cryptography", ".gradle/daemon"],
];
export const PACKAGE_SETTINGS = [
  ...[".npmrc", ".yarnrc", ".yarnrc.yml", ".config/pnpm/rc", ".config/pip/pip.conf", ".pip/pip.conf", ".config/go/env"],
  ...[".config/uv/uv.toml", ".config/pypoetry/config.toml", ".cargo/config.toml", ".cargo/config", ".m2/settings.xml"],
  ".gradle/gradle.properties",
];
const GIT_SETTINGS = [".gitconfig", ".config/git/config"];

const SYSTEM_SETTINGS = ["/etc/pip.conf", "/etc/npmrc", "/etc/gitconfig", "/etc/environment"];

const TOOLCHAIN_VARIABLES =
  /^(JAVA_HOME|GOROOT|RUSTUP_HOME|PYENV_ROOT|NVM_DIR|CONDA_PREFIX|DOTNET_ROOT|ANDROID_HOME|VIRTUAL_ENV|PLAYWRIGHT_BROWSERS_PATH|NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|REQUESTS_CA_BUNDLE)$/;
const CACHE_VARIABLES =
  /^(CARGO_HOME|GOMODCACHE|GOCACHE|GRADLE_USER_HOME|PNPM_HOME|COREPACK_HOME|(UV|PIP|POETRY)_CACHE_DIR|npm_config_cache)$/i;
const CREDENTIAL_NAME =
  /token|secret|passw|passphrase|credential|(^|_)(api|access|private|signing)?_?key($|_)|(^|_)(auth|pass|pat|dsn|cookie)($|_)/i;
const CREDENTIAL_SETTING = /^.*(token|secret|passw|passphrase|_auth|AuthIdent|key|extraheader)\w*"?\s*[=:>].*$/gim;
const URL_LOGIN = /(?<=:\/\/)[^/\s@]+@/g;
/** These lead to the user's agents, desktop and editor, or to folders that are hidden. */
const HOST_VARIABLE =
  /^(SSH_|GPG_|DBUS_|VSCODE_|DRYDOCK_|DOCKER_HOST$|(WAYLAND_)?DISPLAY$|XAUTHORITY$|XDG_RUNTIME_DIR$|GIT_ASKPASS$|(HTTPS?|ALL|NO)_PROXY$)/i;

export const homeOf = (env: NodeJS.ProcessEnv): string => path.resolve(env.HOME || os.homedir());

/** Without the variables that look like credentials, or that hold one in an address. */
export function confinedEnv(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const kept = Object.entries(env).filter(([name]) => !HOST_VARIABLE.test(name) && !CREDENTIAL_NAME.test(name));
  return Object.fromEntries(kept.map(([name, value]) => [name, value?.replace(URL_LOGIN, "")]));
}

export interface AccessOptions {
  env: NodeJS.ProcessEnv;
  roots: string[];
  /** Drydock's own storage. */
  storage: string;
  /** From the user's setting, or from the caller. */
  extra: string[];
}

/** The system, and the toolchains and caches that PATH and the usual tools need. */
export function hostAccess({ env, roots, storage, extra }: AccessOptions): Omit<Access, "repositories" | "tmp"> {
  const home = homeOf(env);
  const inHome = (names: string[]) => names.map((name) => path.join(home, name));
  const named = (names: RegExp) =>
    Object.entries(env).flatMap(([name, value]) => (value && names.test(name) ? [value] : []));
  const isApart = (dir: string) =>
    path.isAbsolute(dir) &&
    fs.existsSync(dir) &&
    [dir, realPath(dir)].every(
      (form) => form && [home, os.tmpdir(), ...roots].every((other) => within(form, other) === undefined),
    ) &&
    roots.every((root) => within(root, dir) === undefined);

  const system = SYSTEM.filter((dir) => lstat(dir));
  const caches = outermost([...inHome(CACHES), ...named(CACHE_VARIABLES)].filter(isApart));
  const programs = [...(env.PATH ?? "").split(path.delimiter), ...roots.flatMap(pythonsOf)].filter(isApart);
  const toolchains = [
    ...inHome(TOOLCHAINS),
    ...named(TOOLCHAIN_VARIABLES),
    ...programs.filter((dir) => !isIn(system, dir)).flatMap((dir) => toolchainsOf(dir, home)),
    ...roots.flatMap(packagesAround),
  ].filter(isApart);
  const added = extra.map((dir) => path.resolve(home, dir.replace(/^~(?=$|\/)/, home))).filter(realPath);
  const readable = outermost([...system, ...toolchains.flatMap((dir) => [dir, realPath(dir) ?? dir]), ...added]);

  const filtered = new Map<string, string>();
  const cargoHome = env.CARGO_HOME
    ? ["credentials", "credentials.toml"].map((name) => path.join(env.CARGO_HOME ?? "", name))
    : [];
  for (const file of [...inHome([...PACKAGE_SETTINGS, ...GIT_SETTINGS]), ...SYSTEM_SETTINGS]) {
    const text = readText(file);
    if (text !== undefined && !isIn(roots, file)) filtered.set(file, withoutCredentials(text));
  }
  const masked = [...SYSTEM_MASKED, ...inHome(MASKED), ...cargoHome, storage];
  return {
    home,
    readable: readable.filter((dir) => !isIn(caches, dir)),
    caches,
    masked: masked.filter((file) => isIn([...readable, ...caches], file) && !isIn(roots, file) && lstat(file)),
    filtered,
  };
}

/** Whether a real path is that of a file of a toolchain or a package, rather than a setting, a key or anything else. */
export function isInstalled(file: string, options: AccessOptions): boolean {
  const { readable, caches, masked, filtered } = hostAccess(options);
  const programs = (options.env.PATH ?? "").split(path.delimiter).filter((dir) => isIn(["/opt", "/Applications"], dir));
  const installations = programs.flatMap((dir) => toolchainsOf(dir, homeOf(options.env)));
  const places = [...readable.filter((dir) => !SYSTEM.includes(dir)), ...caches, ...installations, ...SYSTEM_PACKAGES];
  const isPrivate =
    isIn([...masked, options.storage, ...options.roots], file) || filtered.has(file) || /\/etc\//.test(file);
  return (
    isIn(
      places.map((dir) => realPath(dir) ?? dir),
      file,
    ) &&
    !isPrivate &&
    !isSecret(file) &&
    !mayHoldToken(file)
  );
}

/** Adds the workspace's repositories. With `hideObjects`, git cannot show a hidden file out of the history. */
export function withRepositories(
  access: Omit<Access, "repositories">,
  repositories: string[],
  hideObjects: boolean,
): Access {
  const [readable, masked, filtered] = [[...access.readable], [...access.masked], new Map(access.filtered)];
  for (const dotGit of repositories) {
    const { own, shared } = gitFoldersOf(dotGit);
    // A .git file comes with the project, and could name any folder.
    if (![path.join(own, "HEAD"), path.join(shared, "objects")].every(lstat)) continue;
    if (own !== dotGit) readable.push(shared, own);
    if (hideObjects) masked.push(...["objects", "modules", "lfs"].map((name) => path.join(shared, name)).filter(lstat));
    const config = readText(path.join(shared, "config")) ?? "";
    if (withoutCredentials(config) !== config) filtered.set(path.join(shared, "config"), withoutCredentials(config));
  }
  return { ...access, readable, masked: outermost(masked), filtered, repositories };
}

export const withoutCredentials = (settings: string): string =>
  settings.replace(CREDENTIAL_SETTING, "").replace(URL_LOGIN, "");

export const isIn = (dirs: string[], file: string): boolean =>
  dirs.some((dir) => file === dir || file.startsWith(dir + path.sep));

function outermost(dirs: string[]): string[] {
  const unique = [...new Set(dirs.map((dir) => path.resolve(dir)))];
  return unique.filter((dir) => !unique.some((other) => dir.startsWith(other + path.sep)));
}

/** A folder of PATH, the installation that it belongs to, and those of the programs that it links to. */
function toolchainsOf(dir: string, home: string): string[] {
  const links = list(dir).filter((entry) => entry.isSymbolicLink());
  const targets = links.flatMap(({ name }) => realPath(path.join(dir, name)) ?? []);
  const installation = (bin: string) => {
    const parent = path.dirname(bin);
    const isShared = [home, path.join(home, ".local")].includes(parent);
    const holds = (name: string) => fs.existsSync(path.join(parent, name));
    // A version manager, such as pyenv, runs the programs that lie beside its shims.
    if (path.basename(bin) === "shims" && !isShared) return [parent];
    // A project's own bin folder does not open up the project.
    return path.basename(bin) === "bin" && !isShared && !holds(".git") && ["lib", "libexec", "pkg/tool"].some(holds)
      ? [parent]
      : [];
  };
  return [dir, ...installation(dir), ...targets.flatMap((file) => [file, ...installation(path.dirname(file))])];
}

/** The folder of the Python that a virtual environment was made from. */
function pythonsOf(root: string): string[] {
  const homes = VENV_NAMES.flatMap(
    (venv) => /^home = (.+)/m.exec(readText(path.join(root, venv, "pyvenv.cfg")) ?? "")?.[1] ?? [],
  );
  return homes.filter((dir) => lstat(path.join(dir, "python3")));
}

/** Node also looks for packages above the folder, and a project's node_modules may be a link. */
function packagesAround(dir: string): string[] {
  const modules = realPath(path.join(dir, "node_modules"));
  const own = modules && path.basename(modules) === "node_modules" ? [modules] : [];
  return path.dirname(dir) === dir ? own : [...own, ...packagesAround(path.dirname(dir))];
}
