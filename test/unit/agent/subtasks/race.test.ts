import { expect, test } from "vitest";
import { parseRace } from "../../../../src/features/race/race.ts";
import { cast, submit } from "../../../support/cast.ts";
import { cliWith } from "../../../support/cli.ts";
import { calls, write } from "../../../support/scripted-model.ts";
import { drafted, jobsOf, never, team, until } from "./setup.ts";

const entrants = () => ({
  swift: [calls(write("a.txt", "swift\n"), submit)],
  steady: [calls(write("a.txt", "bad\n"), submit), calls(write("a.txt", "steady\n"), submit)],
  stuck: [{ hold: never }],
});

test("each model works in its own draft, and only the one that the user keeps is merged", async () => {
  const { chat, disk, seen } = await team(entrants());
  await chat.send({ text: "/race --models test/swift,test/steady,test/stuck --checks good Write a.txt" });
  await until(() => chat.state.jobs.length === 1);
  expect(jobsOf(chat).slice(0, 2)).toMatchObject(
    [0, 1].map((repairs) => ({ phase: "accepted", repairs, checks: [{ status: "passed" }] })),
  );
  expect([drafted(chat), seen.parent]).toEqual([[], undefined]);
  const [swift, steady] = jobsOf(chat);
  await chat.adopt(steady.id);
  await chat.allIdle();
  expect([disk.read("a.txt"), jobsOf(chat)[2].phase]).toEqual(["steady\n", "aborted"]);
  await expect(chat.adopt(swift.id)).rejects.toMatchObject({ code: "job.nothing_kept" });
});

test("the models come from the settings, and one approval of the project's check serves them all", async () => {
  const { chat } = await team(entrants(), {
    files: { ".drydock/checks.json": '{"t": {"command": "exit 0", "gate": true}}' },
    settings: { raceModels: ["test/swift", "test/steady"] },
    yes: false,
  });
  await chat.send({ text: "/race Write a.txt" });
  await until(() => chat.state.requests.length > 0);
  await chat.answer(chat.state.requests[0].id, { kind: "accept" });
  await chat.allIdle();
  expect(jobsOf(chat)).toMatchObject(Array(2).fill({ phase: "accepted", checks: [{ name: "t" }] }));
});

test.each([
  ["/race Write it", "command.usage"],
  ["/race --models test/swift,test/swift Write it", "command.usage"],
  ["/race --models test/swift,test/steady", "command.usage"],
  ["/race --models test/swift,test/steady --checks nope Write it", "contract.invalid"],
  ["/race --models test/swift,nobody/x Write it", expect.stringMatching(/^model\./)],
])("%s is refused with nothing journaled", async (text, code) => {
  const { chat } = await team(entrants());
  await expect(chat.send({ text })).rejects.toMatchObject({ code });
  expect(chat.events).toEqual([]);
});

test("lists may have spaces, and options in the task are left alone", () => {
  expect(parseRace('--checks=a, b --models "local/my model.gguf,x/y" Add --checks z')).toEqual({
    checks: ["a", "b"],
    models: ["local/my model.gguf", "x/y"],
    task: "Add --checks z",
  });
});

test("the CLI prints each entrant's figures, and how to keep one", async () => {
  const { run, disk } = await cliWith({ script: cast(entrants()) });
  const { code, stderr } = await run("/race --models endpoint/swift,endpoint/steady Write a.txt");
  const [, command] = /swift: accepted \(unverified, a\.txt \+1 -0, [\d.]+ s\)\n.*"(.*)"/.exec(stderr);
  expect([code, (await run("--continue", command)).code, disk.has("a.txt")]).toEqual([0, 3, false]);
  expect([(await run("--continue", "--yes")).code, disk.read("a.txt")]).toEqual([0, "swift\n"]);
});
