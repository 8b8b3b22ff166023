import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { messageOf } from "./lib/core/base/text.ts";
import { ENTRY_TYPE } from "./lib/core/edits/decision.ts";
import { markRequest } from "./lib/pi/cache/marks.ts";
import { warmAsPiAlone } from "./lib/pi/cache/warming.ts";
import { withTabForDcp } from "./lib/pi/commands/tab.ts";
import { askAfterRun, askAfterStep } from "./lib/pi/compaction/due.ts";
import { type Later, later } from "./lib/pi/first-use.ts";
import { warn } from "./lib/pi/notify.ts";
import {
	checkForFailure,
	checkToolCall,
	finishRequest,
	pruneRequest,
	recordHiddenLast,
	removeFolded,
	settle,
	shutDown,
	storeReply,
} from "./lib/pi/request/request.ts";
import { OFF_FLAG, whyNotLoad } from "./lib/pi/session/conflicts.ts";
import { emissionOf, wrapEmit } from "./lib/pi/session/runner.ts";
import { Session } from "./lib/pi/session/session.ts";
import { syncTools } from "./lib/pi/tools/offered-tools.ts";
import { renderEntry } from "./lib/ui/renderers.ts";

type Handler<Event, Result> = (session: Session, event: Event) => Result;

export default function piDcp(pi: ExtensionAPI): void {
	const obstacle = whyNotLoad(pi);
	if (obstacle) {
		pi.on("session_start", (_event, ctx) => warn(ctx, obstacle));
		return;
	}

	// Opened by whichever hook comes first, since a host that embeds Pi may never fire session_start.
	let session: Session | undefined;
	const open = (ctx: ExtensionContext, event: object = {}): Session => {
		if (!session) {
			session = new Session(pi, ctx);
			hook(syncTools)(event, ctx);
		}
		session.useContext(ctx, emissionOf(event)?.runner);
		return session;
	};
	let hasWarned = false;
	const openOrWarn = (ctx: ExtensionContext, event: object): Session | undefined => {
		try {
			return open(ctx, event);
		} catch (error) {
			if (!hasWarned) warn(ctx, `internal error: ${messageOf(error)}. Requests go out unpruned.`);
			hasWarned = true;
			return undefined;
		}
	};
	const hook =
		<Event extends object, Result>(handler: Handler<Event, Result>) =>
		(event: Event, ctx: ExtensionContext): Result | undefined => {
			const opened = openOrWarn(ctx, event);
			return opened?.guarded(() => handler(opened, event));
		};
	const laterHook = <Event extends object, Result>(pick: (code: Later) => Handler<Event, Result | Promise<Result>>) =>
		hook((opened, event: Event) => later().then((code) => pick(code)(opened, event)));
	const uiHook = (pick: (code: Later) => Handler<object, void>) =>
		hook(async (opened, event) => (opened.ctx.hasUI ? pick(await later())(opened, event) : undefined));

	const showStatus = hook((opened) => opened.showStatus());
	const beforeTree = hook((opened) => {
		opened.catchUp();
		opened.tools.remember();
	});
	const announcePending = uiHook((code) => code.announcePending);
	const updateAnnouncement = uiHook((code) => code.updateAnnouncement);
	const endAnnouncement = uiHook((code) => code.endAnnouncement);
	const answerCompaction = laterHook((code) => code.answerCompaction);
	const afterCompaction = laterHook((code) => code.afterCompaction);
	const afterFailedCompaction = laterHook((code) => code.afterFailedCompaction);

	wrapEmit();
	pi.on("session_start", showStatus);
	pi.on("session_start", announcePending);
	pi.on("session_start", (_event, ctx) => {
		if (ctx.mode === "tui") ctx.ui.addAutocompleteProvider(withTabForDcp);
	});
	pi.on("session_before_tree", beforeTree);
	pi.on("session_tree", hook(syncTools));
	pi.on("session_tree", showStatus);
	pi.on("session_tree", updateAnnouncement);
	pi.on("model_select", showStatus);
	pi.on("model_select", updateAnnouncement);
	pi.on("session_shutdown", hook(shutDown));

	// The way of a request.
	pi.on("before_agent_start", hook(syncTools));
	pi.on("agent_start", endAnnouncement);
	pi.on("context", hook(pruneRequest));
	pi.on("context_with_system", removeFolded);
	pi.on("context_with_system", hook(finishRequest));
	pi.on("before_provider_request", hook(recordHiddenLast));
	pi.on("before_provider_request", hook(markRequest));
	pi.on("message_end", hook(storeReply));
	pi.on("tool_call", hook(checkToolCall));
	pi.on("agent_end", hook(checkForFailure));
	pi.on("agent_settled", hook(settle));
	pi.on("cache_warming_decision", hook(warmAsPiAlone));

	// The way of a compaction.
	pi.on("message_end", hook(askAfterStep));
	pi.on("agent_end", hook(askAfterRun));
	pi.on("session_before_compact", answerCompaction);
	pi.on("session_compact", afterCompaction);
	pi.on("session_compact", showStatus);
	pi.on("session_compact", updateAnnouncement);
	pi.on("session_compact_failed", afterFailedCompaction);

	pi.registerFlag(OFF_FLAG, { type: "boolean", description: "Turn pi-dcp off for this run" });
	pi.registerEntryRenderer(ENTRY_TYPE, (entry, { expanded }, theme) =>
		renderEntry(entry.data, expanded, theme, session?.settings.config),
	);

	// Commands, panels and replay load on first use, which keeps them out of Pi's start.
	const commands = () => import("./lib/pi/commands/dcp.ts");
	pi.registerCommand("dcp", {
		description: "Context pruning: see what it did, and steer it",
		handler: async (line, ctx) => (await commands()).runDcp(open(ctx), line, ctx),
		getArgumentCompletions: async (typed) => (session ? (await commands()).completeDcp(session, typed) : null),
	});
}
