import { DrydockError } from "../protocol/errors.ts";
import type { Settings } from "../protocol/settings.ts";
import type { Usage } from "../protocol/usage.ts";

export function refuseOverspending({ spendingLimit: limit }: Settings, spent: Usage | undefined): void {
  const cost = spent?.cost ?? 0;
  if (!limit || cost < limit) return;
  throw new DrydockError(
    "run.spending_limit",
    `This run has cost $${cost.toFixed(2)}, and the limit is $${limit}. Raise drydock.spendingLimit and retry, or send a new message.`,
  );
}
