import fs from "node:fs";
import path from "node:path";

const PACKAGE_FOLDER = /^(.*node_modules\/(?:@[^/]+\/)?[^/]+)\//;
const LICENCE_FILE = /^(licen[cs]e|copying|notice|third.?party)/i;

/** The licences of the packages that these files belong to. Packages with the very same text share an entry. */
export function noticesFor(files) {
  const folders = new Set(files.flatMap((file) => PACKAGE_FOLDER.exec(file.replaceAll("\\", "/"))?.[1] ?? []));
  const entries = new Map();
  for (const folder of [...folders].filter((name) => fs.existsSync(path.join(name, "package.json")))) {
    const { name, version, license, author } = JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8"));
    const texts = fs
      .readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isFile() && LICENCE_FILE.test(entry.name))
      .map((entry) => fs.readFileSync(path.join(folder, entry.name), "utf8").trim());
    const by = author ? ` by ${author.name ?? author}` : "";
    const text =
      texts.join("\n\n") || `Published under the licence ${license}${by}. The package holds no licence file.`;
    entries.set(text, (entries.get(text) ?? new Set()).add(`${name} ${version} (${license ?? "see below"})`));
  }
  const sections = [...entries].map(([text, names]) => `${[...names].sort().join("\n")}\n\n${text}`).sort();
  return `${["Drydock includes the following software.", ...sections].join(`\n\n${"=".repeat(80)}\n\n`)}\n`;
}
