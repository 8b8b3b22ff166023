// What `first-use.ts` loads. No file that Pi loads at its start may import these.

export { renderEntry } from "../ui/entry-lines.ts";
export { markRequest } from "./cache/marks.ts";
export { warmAsPiAlone } from "./cache/warming.ts";
export { completeWithTab } from "./commands/tab.ts";
export { afterCompaction, answerCompaction } from "./compaction/answer.ts";
export { askAfterRun, askAfterStep } from "./compaction/due.ts";
export { announcePending, endAnnouncement, updateAnnouncement } from "./forecast.ts";
export { afterFailedCompaction } from "./request/recovery.ts";
export {
	checkForFailure,
	checkToolCall,
	finishRequest,
	pruneRequest,
	recordHiddenLast,
	removeFolded,
	settle,
	showStatus,
	shutDown,
} from "./request/request.ts";
export { Session } from "./session/session.ts";
export { runCompress } from "./tools/compress-tool.ts";
export { beforeTree, syncTools } from "./tools/offered-tools.ts";
export { runRecall } from "./tools/recall-tool.ts";
