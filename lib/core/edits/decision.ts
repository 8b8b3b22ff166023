import type { CompactionEntry } from "@earendil-works/pi-coding-agent";
import { type Static, Type } from "typebox";
import { Compile, type Validator } from "typebox/compile";
import { ENTRY_TYPE, FORMAT } from "./format.ts";

/** The `kind`s of the usage that we report to Pi. */
export const SUMMARY_USAGE = "pi-dcp-summary";
export const TRIAL_USAGE = "pi-dcp-trial";

/** Providers refuse blank text, so an entry that holds any is not applied. */
const Text = Type.String({ pattern: "\\S" });
const Count = Type.Integer({ minimum: 0 });
const Stub = Type.Object({ id: Text, text: Text });

const Prune = Type.Union([
	Type.Object({ by: Type.Enum(["duplicate", "stale", "aged"]), ...Stub.properties }),
	Type.Object({ by: Type.Literal("failed"), id: Text, args: Type.Record(Type.String(), Type.Unknown()) }),
]);

const Setup = Type.Object({
	kind: Type.Literal("setup"),
	active: Type.Boolean(),
	labels: Type.Boolean(),
	toolTokens: Count,
	toolHash: Type.String(),
	skipped: Type.Optional(Count),
});

/** A digest is the opening, and the texts of steps that follow one another. Each step goes by its reply. */
const Fold = Type.Object({ opening: Text, steps: Type.Array(Stub), summary: Type.Optional(Text) });

const Batch = Type.Object({
	kind: Type.Literal("batch"),
	why: Text,
	prunes: Type.Array(Prune),
	mark: Type.Optional(Text),
	fold: Type.Optional(Fold),
	/** Replies that lose their thinking. */
	thinking: Type.Optional(Type.Array(Text)),
	/** Messages whose images give way to a text. */
	images: Type.Optional(Type.Array(Stub)),
});

const Compression = Type.Object({
	kind: Type.Literal("compression"),
	number: Count,
	topic: Text,
	summary: Type.String(),
	replyId: Type.Optional(Text),
	stubs: Type.Array(Stub),
});

const Level = Type.Enum(["soft", "strong", "hard", "iteration"]);
const Nudge = Type.Object({ kind: Type.Literal("nudge"), level: Level, ...Stub.properties });

/** Pinned results as they are sent once a compaction has taken their steps. With `images`, their own follow the text. */
const Carry = Type.Object({
	kind: Type.Literal("carry"),
	results: Type.Array(Type.Object({ ...Stub.properties, images: Type.Boolean() })),
});

const Bill = Type.Object({ tokens: Type.Number(), cost: Type.Number(), rewrites: Count });
const Totals = Type.Object({
	with: Bill,
	without: Bill,
	net: Type.Number(),
	output: Type.Number(),
	dollars: Type.Optional(Type.Number()),
	cached: Type.Number(),
	reprocessed: Type.Number(),
});

/** What the requests on another branch have left behind: the session's account, and a cache last used at `time`. */
const Detour = Type.Object({
	kind: Type.Literal("detour"),
	time: Type.Number(),
	isSameText: Type.Boolean(),
	totals: Totals,
});

const SentForm = Type.Object({
	text: Type.String(),
	args: Type.Array(Type.Record(Type.String(), Type.Unknown())),
	images: Type.Boolean(),
});

/** Messages from which other extensions' hooks take something. One with no `sent` form is dropped whole. */
const Hidden = Type.Object({
	kind: Type.Literal("hidden"),
	messages: Type.Array(Type.Object({ id: Text, sent: Type.Optional(SentForm) })),
});

/** What a refused request has taught about a model, given as `provider/id`. `false` takes a guess back. */
const Lesson = Type.Object({
	kind: Type.Literal("lesson"),
	model: Text,
	window: Type.Optional(Type.Integer({ minimum: 1 })),
	refusedRoles: Type.Optional(Type.Boolean()),
	refusedBreakpoints: Type.Optional(Type.Boolean()),
});

const Decision = Type.Union([
	Detour,
	Setup,
	Batch,
	Compression,
	Nudge,
	Carry,
	Hidden,
	Lesson,
	Type.Object({ kind: Type.Enum(["decompress", "recompress"]), number: Count }),
	/** Only formats 1 and 2 hold these. */
	Type.Object({ kind: Type.Enum(["pin", "unpin"]), id: Text }),
	/** Several calls at once, and with `path` also the later calls that show a file which matches it. */
	Type.Object({ kind: Type.Enum(["pin-all", "unpin-all"]), ids: Type.Array(Text), path: Type.Optional(Text) }),
	Type.Object({ kind: Type.Enum(["manual", "power"]), on: Type.Boolean() }),
]);

export type Prune = Static<typeof Prune>;
export type Setup = Static<typeof Setup>;
export type Fold = Static<typeof Fold>;
export type Batch = Static<typeof Batch>;
export type Compression = Static<typeof Compression>;
export type Carry = Static<typeof Carry>;
export type Totals = Static<typeof Totals>;
export type Detour = Static<typeof Detour>;
export type Hidden = Static<typeof Hidden>;
export type Lesson = Static<typeof Lesson>;
export type Nudge = Static<typeof Nudge>;
export type Decision = Static<typeof Decision>;
export type Cause = Prune["by"] | "compression" | "fold";

/** Compiled, since a batch can hold thousands of prunes. Not at load, since a new session has no entry to read. */
let validator: Validator<Record<never, never>, typeof Decision> | undefined;

/** Undefined for an entry that is malformed or from a newer version. Never throws, whatever it holds. */
export function readDecision(data: unknown): Decision | undefined {
	validator ??= Compile(Decision);
	if (!validator.Check(data) || !("v" in data)) return undefined;
	return typeof data.v === "number" && data.v >= 1 && data.v <= FORMAT ? data : undefined;
}

/** What marks the `details` of a compaction that we supplied. `note` is a second model's, and `focus` the user's. */
export function ourMark(note?: string, focus?: string): object {
	return { [ENTRY_TYPE]: { v: FORMAT, note, focus } };
}

function markedIn({ details }: CompactionEntry, field: "note" | "focus"): string | undefined {
	const text = (details as Record<string, Record<string, unknown> | undefined> | undefined)?.[ENTRY_TYPE]?.[field];
	return typeof text === "string" ? text : undefined;
}

export function noteIn(entry: CompactionEntry): string | undefined {
	return markedIn(entry, "note");
}

export function focusIn(entry: CompactionEntry): string | undefined {
	return markedIn(entry, "focus");
}

export function isOurCompaction({ details }: CompactionEntry): boolean {
	return typeof details === "object" && details !== null && ENTRY_TYPE in details;
}
