import { expect, test } from "vitest";
import { bestTry } from "../../../../src/features/race/best-try.ts";
import { submit } from "../../../support/cast.ts";
import { cliWith } from "../../../support/cli.ts";
import { calls, commit, edit, finish, write } from "../../../support/scripted-model.ts";
import { jobsOf, team } from "./setup.ts";

const idle = () => Array(5).fill(calls(submit));
const writes = (text) => [calls(write("a.txt", text), submit), ...idle()];

test("tries are ranked by gates, then evidence, then the smaller diff", () => {
  const job = (id, phase, code, added) => ({
    id,
    phase,
    race: "r",
    checks: [],
    findings: code ? [{ code }] : [],
    files: [{ added, removed: 0 }],
  });
  const ranked = [
    job("proven and small", "accepted", "tests.red_green", 8),
    job("proven", "accepted", "tests.red_green", 9),
    job("plain", "accepted", undefined, 3),
    job("doubtful", "accepted", "tests.weakened", 2),
    job("failing", "rejected", undefined, 1),
  ];
  expect(ranked.map((_, index) => bestTry(ranked.slice(index).reverse()).job)).toEqual(ranked);
});

test("the best try goes to review, one that changed nothing has not passed, and the rest stay at hand", async () => {
  const { chat, disk } = await team({ idle: idle(), long: writes("a\nb\n"), short: writes("a\n") }, { yes: false });
  await chat.send({ text: "/race --tries 3 --models test/idle,test/long,test/short Write a.txt" });
  await chat.allIdle();
  expect(jobsOf(chat).map(({ phase, adopted }) => [phase, adopted])).toEqual([
    ["rejected", undefined],
    ["accepted", undefined],
    ["accepted", true],
  ]);
  await chat.answer(chat.state.requests[0].id, { kind: "reject" });
  await chat.allIdle();
  await chat.adopt(jobsOf(chat)[1].id);
  await chat.allIdle();
  await chat.answer(chat.state.requests[0].id, { kind: "accept" });
  await chat.allIdle();
  expect(disk.read("a.txt")).toBe("a\nb\n");
});

test("when no try passes, the escalate role gets the closest draft", async () => {
  const roles = {
    zebra: writes("bad\n"),
    yak: writes("bad\nbad\n"),
    parent: [calls(edit("a.txt", "bad", "fine"), commit, finish)],
  };
  const { chat, disk, seen } = await team(roles, {
    yes: true,
    settings: { roles: { escalate: { model: "test/scripted" } } },
  });
  await chat.send({ text: "/race --tries 2 --models test/zebra,test/yak --checks good Write a.txt" });
  await chat.allIdle();
  expect([jobsOf(chat)[0].adopted, disk.read("a.txt")]).toEqual([true, "fine\n"]);
  expect(JSON.stringify(seen.parent)).toContain("It says bad.");
});

test.each(["1", "7", "many", "2 --models test/a,test/b,test/c"])(
  "--tries %s is refused with nothing journaled",
  async (tries) => {
    const { chat } = await team({});
    await expect(chat.send({ text: `/race --tries ${tries} Write it` })).rejects.toMatchObject({
      code: "command.usage",
    });
    expect(chat.events).toEqual([]);
  },
);

test("drydock run --tries commits the best try of one model, with a receipt", async () => {
  let count = 0;
  const { run, disk } = await cliWith({ script: () => calls(write("a.txt", "line\n".repeat(++count)), submit) });
  const { code, stderr } = await run("--tries", "3", "--yes", "Write a.txt");
  expect([code, disk.read("a.txt")]).toEqual([0, "line\n"]);
  expect(stderr).toMatch(/3 of 3 attempts passed[\s\S]*Changed 1 file: a\.txt\./);
});
