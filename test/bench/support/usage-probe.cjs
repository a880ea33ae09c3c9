// Preloaded into a measured process, to report its processor time and peak memory as it ends.
process.on("exit", () =>
  require("node:fs").writeFileSync(process.env.USAGE_FILE, JSON.stringify(process.resourceUsage())),
);
