// What `first-use.ts` loads. No file that Pi loads at its start may import these.

export { planAfterRun } from "../core/compaction/plan.ts";
export { plan } from "../core/pruning/plan.ts";
export { pastedBy, whyBlocked } from "../core/tools/guard.ts";
export { afterCompaction, answerCompaction, carryPins } from "./compaction/answer.ts";
export { announcePending, endAnnouncement, updateAnnouncement } from "./forecast.ts";
export { afterFailedCompaction, prepareRecovery } from "./request/recovery.ts";
export { runCompress } from "./tools/compress-tool.ts";
export { runRecall } from "./tools/recall-tool.ts";
