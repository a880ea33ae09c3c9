import { serveJobs } from "../platform/worker.ts";
import { TEXT_WORK, type TextJob } from "./text-work.ts";

serveJobs(({ name, args }: TextJob) => Reflect.apply(TEXT_WORK[name], undefined, args));
