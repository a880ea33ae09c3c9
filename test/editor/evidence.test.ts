import { expect, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { calls, commit, edit, finish } from "../support/scripted-model.ts";
import { fix, minusTest, skipAdds, sumProject } from "../support/sum-project.ts";

test("a review shows what the tests prove, or what is in doubt, and links to them", async () => {
  const cheat = [edit("sum.js", "a + b", "a * b"), skipAdds, edit("test/minus.test.js", "), 0", "), -1")];
  const editor = await openEditor({
    files: sumProject(),
    script: [calls(fix, minusTest, commit), calls(finish), calls(...cheat, commit), calls(finish)],
  });
  const { panel, page } = editor;
  const review = panel.getByRole("region", { name: "Review" });
  const receipts = panel.getByRole("region", { name: "Receipt" });

  await editor.send("Fix sum for negative numbers");
  await editor
    .button(/^(Allow|Run)/)
    .first()
    .click();
  await review.getByText("1 new test fails before and passes after.").waitFor();
  expect(await review.getByRole("list", { name: "Evidence" }).locator(".codicon-warning").count()).toBe(0);
  await editor.screenshot("evidence-clean");
  await editor.button("Accept all").click();
  await receipts.getByText("Changed 2 files: sum.js, test/minus.test.js. On the final files, test passed.").waitFor();

  await editor.send("Now make it faster");
  await review.getByText("1 test was skipped.").waitFor();
  await review.getByText("2 old tests fail on the new code, and the draft changed them.").waitFor();
  await review.getByRole("button", { name: "adds", exact: true }).first().click();
  await page.locator(".editor-instance").getByText("skip").first().waitFor();
  await editor.screenshot("evidence-doubtful");
  await editor.button("Accept all").click();
  await receipts.getByText("1 test was skipped.").waitFor();
  await editor.screenshot("evidence-receipt");
});
