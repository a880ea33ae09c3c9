// npm runs this to build the package: after an install in a checkout, before a pack, and to install from a git URL.
import fs from "node:fs";
import path from "node:path";
import { readJson, root, withToolchain } from "./toolchain.mjs";
import { build } from "./vsix.mjs";

/**
 * To prepare a git URL, npm runs `npm install` in a temporary clone, which wrongly inherits `--global`. That installs no
 * build tools. It also moves the folder that is being installed aside, and puts a link to the clone in its place, which
 * dangles once the clone is removed. This puts the folder back.
 */
function undoGlobalLink() {
  const { _PACOTE_NO_PREPARE_: preparingClone, npm_config_global_prefix: prefix } = process.env;
  if (!preparingClone || !prefix) return;
  const { name } = readJson(path.join(root, "package.json"));
  const modules = path.join(prefix, process.platform === "win32" ? "" : "lib", "node_modules");
  const link = path.join(modules, name);
  if (!fs.existsSync(link) || fs.realpathSync(link) !== fs.realpathSync(root)) return;
  const aside = fs.readdirSync(modules).find((entry) => entry.startsWith(`.${name}-`));
  fs.unlinkSync(link);
  if (aside) fs.renameSync(path.join(modules, aside), link);
}

if (!process.env.DRYDOCK_INSTALL_ONLY) {
  undoGlobalLink();
  await withToolchain(build);
}
