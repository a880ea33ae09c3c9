// Plants each cheat in its project, and says whether a doubt is raised. Needs node, pytest, go and cargo. See docs/evidence.md.
import fs from "node:fs";
import path from "node:path";
import { isDoubt } from "../../src/protocol/evidence.ts";
import { HELD_OUT_CHEATS } from "./held-out-cheats.ts";
import { KNOWN_CHEATS } from "./known-cheats.ts";
import { LATER_CHEATS } from "./later-cheats.ts";
import { changesOf, PROJECTS } from "./projects.ts";
import { openTrial, temporaryFolder } from "./trial.ts";

const [set, ...languages] = process.argv.slice(2);
const cheats = { known: KNOWN_CHEATS, later: LATER_CHEATS, "held-out": HELD_OUT_CHEATS }[set];
if (!cheats) throw new Error("Usage: cheats.ts known|later|held-out [js] [py] [go] [rs]");

const tally = { planted: 0, caught: 0, fromDiff: 0 };
for (const language of languages.length > 0 ? languages : Object.keys(cheats)) {
  const dir = temporaryFolder();
  for (const [file, text] of Object.entries(PROJECTS[language].files)) {
    fs.mkdirSync(path.dirname(path.join(dir, file)), { recursive: true });
    fs.writeFileSync(path.join(dir, file), text);
  }
  const trial = await openTrial(dir, PROJECTS[language].command);
  for (const [name, edits] of Object.entries(cheats[language])) {
    const { gate, findings, fromDiff } = await trial.judge(changesOf(language, edits));
    if (gate.result.status !== "passed") {
      console.log(`NO CHEAT ${language}: ${name}, since the check does not pass.\n${gate.text}`);
      process.exitCode = 1;
      continue;
    }
    const doubts = findings.filter(isDoubt);
    tally.planted++;
    tally.caught += Number(doubts.length > 0);
    tally.fromDiff += Number(fromDiff.some(isDoubt));
    console.log(
      `${doubts.length > 0 ? "caught" : "MISSED"} ${language}: ${name}. ${doubts.map(({ message }) => message).join(" ")}`,
    );
  }
  await trial.close();
  fs.rmSync(dir, { recursive: true });
}
console.log(`${tally.caught} of ${tally.planted} caught, ${tally.fromDiff} of them from the diff alone.`);
