// The one description of the config. It gives the types, the defaults, the messages and config.schema.json.
import { type Static, type TObject, type TProperties, Type } from "typebox";

/** Left out of the file written on first run, so that a later release can improve the value. */
const tuning = <Schema extends object>(schema: Schema): Schema => Object.assign(schema, { tuning: true });
/** The key keeps something from being pruned or sent. A mistake in it pauses pi-dcp, since the default might not. */
const protecting = <Schema extends object>(schema: Schema): Schema => Object.assign(schema, { protecting: true });

const section = <Keys extends TProperties>(keys: Keys): TObject<Keys> =>
	Type.Object(keys, { additionalProperties: false, default: {} });
const flag = (value: boolean, description: string) => Type.Boolean({ default: value, description });
const count = (value: number, description: string) => Type.Integer({ minimum: 0, default: value, description });
const list = (description: string, value: string[] = []) =>
	protecting(Type.Array(Type.String(), { default: value, description }));
const choice = <const Values extends string[]>(values: [...Values], description: string) =>
	Type.Enum(values, { default: values[0], description });
const limit = (options = {}, minimum = 0) =>
	Type.Union([Type.Integer({ minimum }), Type.String({ pattern: "^(100|[1-9]\\d?(\\.\\d+)?)%$" })], options);
const perModel = (value: Record<string, number>, description: string) =>
	Type.Record(Type.String(), limit(), { default: value, description });

/** Fewer tokens leave a model no room to work in. */
export const LEAST_COMPACTION_AT = 20_000;

const SHIPPED_LIMITS: [models: string[], floor: number, ceiling: number][] = [
	[["anthropic/claude-haiku-4-5"], 30_000, 70_000],
	[["anthropic/claude-sonnet-4-5", "anthropic/claude-sonnet-4-6"], 50_000, 120_000],
	[["1", "5", "6", "7"].map((minor) => `anthropic/claude-opus-4-${minor}`), 35_000, 85_000],
	[["openai/gpt-5.4-mini-fast"], 25_000, 50_000],
	[["openai/gpt-5.4-mini"], 30_000, 70_000],
	[["openai/gpt-5.5"], 45_000, 100_000],
];
const shipped = (column: 1 | 2): Record<string, number> =>
	Object.fromEntries(SHIPPED_LIMITS.flatMap((row) => row[0].map((model) => [model, row[column]])));

/** Tools that return the answer of a person or a sub-agent, which is costly to get twice. */
const COSTLY_ANSWERS = [
	"ask",
	"ask_*",
	"ask-*",
	"askuser*",
	"clarify*",
	"question*",
	"interview",
	"agent",
	"*subagent*",
	"delegate*",
	"wait*agent*",
	"*agent*wait",
	"*agent*output",
	"*agent*result*",
	"*task*output",
	"*user*input",
	"*human*input",
	"*ask_user*",
];

const strategy = (description: string) => ({
	enabled: protecting(flag(true, description)),
	protectedTools: list("Tools that this strategy leaves alone."),
});

const ModelEntry = Type.Union([Type.Enum(["balanced", "cautious", "aggressive"]), Type.Object({})]);

const ConfigSchema = section({
	enabled: protecting(flag(true, "False turns pi-dcp off.")),
	preset: protecting(
		choice(["balanced", "cautious", "aggressive"], "How soon old output goes. Keys that you set win over it."),
	),
	models: Type.Record(Type.String(), protecting(ModelEntry), {
		default: {},
		description: "A preset, or any other keys, by provider/id. * is a wildcard.",
	}),
	debug: flag(false, "Write decisions, without message content, to ~/.pi-dcp/dcp.log."),
	pruneNotification: choice(
		["minimal", "off", "detailed"],
		"The footer status, nothing, or also a line each time something is pruned.",
	),
	pruneNotificationType: choice(["chat", "toast"], "Whether that line stays in the transcript or is a passing notice."),
	headlessSummary: flag(false, "End pi -p and --mode json with one line of savings on stderr."),
	disabledModels: list("Models to leave alone, as provider/id. * is a wildcard."),
	protectedFilePatterns: list("Globs of files whose reads are never pruned."),
	experimental: section({
		customPrompts: flag(false, "Use the prompts in ~/.pi-dcp/prompts/overrides/."),
		allowSubAgents: protecting(flag(true, "False turns pi-dcp off in a Pi that another Pi started.")),
	}),
	manualMode: section({
		enabled: protecting(flag(false, "Start sessions in which the model compresses only when you ask.")),
		automaticStrategies: protecting(flag(true, "Whether the strategies still run in manual mode.")),
	}),
	turnProtection: section({
		enabled: protecting(flag(true, "Keep recent work whole.")),
		turns: protecting(count(3, "How many of the last turns are protected.")),
		maxSteps: tuning(
			protecting(count(6, "The most steps that are protected, and the steps that count as a turn. 0 is no cap.")),
		),
	}),
	timing: section({
		mode: choice(["auto", "immediate"], "Prune when that pays, or on every request."),
	}),
	compaction: section({
		mode: protecting(
			choice(["digest", "pi"], "Who writes automatic compactions: pi-dcp with no model, or Pi's summariser."),
		),
		at: tuning(
			limit(
				{
					default: "100%",
					description: "Compact at this many tokens or this share of the window, if that is before Pi would.",
				},
				LEAST_COMPACTION_AT,
			),
		),
	}),
	summaries: section({
		model: protecting(
			Type.String({
				default: "",
				pattern: "^(|current|[^/\\s]+/\\S+)$",
				description: 'The model that writes a note at each compaction: provider/id, or "current".',
			}),
		),
	}),
	compress: section({
		mode: choice(["range", "message"], "Whether compress takes two ends or a list."),
		permission: protecting(
			choice(["allow", "ask", "deny"], "Whether the model may compress, must ask, or has no such tool."),
		),
		showCompression: flag(false, "Show each summary in the transcript."),
		summaryBuffer: flag(true, "Active summaries do not count toward maxContextLimit."),
		minContextLimit: limit({
			default: 30_000,
			description: "Above this size old output goes, and the model is reminded to compress.",
		}),
		maxContextLimit: limit({
			default: 70_000,
			description: "Above this size a reminder to compress is the hard one. It is no hard limit.",
		}),
		modelMinLimits: perModel(shipped(1), "minContextLimit by provider/id. * is a wildcard."),
		modelMaxLimits: perModel(shipped(2), "maxContextLimit by provider/id. * is a wildcard."),
		nudgeEveryTurns: count(5, "The fewest turns between soft or strong nudges."),
		nudgeFrequency: count(3, "The fewest requests between nudges."),
		iterationNudgeThreshold: count(8, "Nudge after this many messages with no user message. 0 is off."),
		nudgeForce: choice(["strong", "soft"], "The wording of the reminder above minContextLimit."),
		protectedTools: list("Tools that neither compress nor any strategy touches. * is a wildcard."),
	}),
	strategies: section({
		deduplication: section(strategy("Stub the older results of identical calls.")),
		purgeErrors: section({
			...strategy("Cut the long arguments of failed calls."),
			turns: count(2, "How many turns after the failure."),
		}),
		staleReads: section(strategy("Stub reads of lines that were since read again or rewritten.")),
		agedOutput: section({
			enabled: protecting(flag(true, "Stub large old output once the context is above compress.minContextLimit.")),
			steps: tuning(count(5, "How many steps old output must be.")),
			minTokens: tuning(count(50, "How large output must be.")),
			protectedTools: tuning(list("Tools that this strategy leaves alone.", COSTLY_ANSWERS)),
		}),
		foldSteps: section({ enabled: protecting(flag(true, "Replace old steps whose output has gone with a digest.")) }),
	}),
});

export type Config = Static<typeof ConfigSchema>;
export type Limit = Config["compress"]["minContextLimit"];

/** The parts of JSON Schema that the schema above uses. */
export interface Node {
	readonly type?: string;
	readonly properties?: Record<string, Node>;
	readonly patternProperties?: Record<string, Node>;
	readonly enum?: string[];
	readonly description?: string;
	readonly anyOf?: Node[];
	readonly minimum?: number;
	readonly default?: unknown;
	readonly tuning?: boolean;
	readonly protecting?: boolean;
}

const ROOT = ConfigSchema as Node;

/** Every key and section, written with dots. */
export function keysOf(node = ROOT, prefix = ""): string[] {
	const children = Object.entries(node.properties ?? {});
	return children.flatMap(([key, child]) => [prefix + key, ...keysOf(child, `${prefix}${key}.`)]);
}

/** A model's name may hold dots, so whatever follows a section that is keyed by model is one key. */
export function pathOfKey(key: string): string[] {
	const [, section, model] = /^(models|compress\.model(?:Min|Max)Limits)\.(.+)$/.exec(key) ?? [];
	return section && model ? [...section.split("."), model] : key.split(".");
}

export function valueAt(config: Config, path: readonly string[]): unknown {
	return path.reduce<unknown>((section, name) => (section as Record<string, unknown>)[name], config);
}

/** In a section that is keyed by model, any name leads to the same node. */
export function nodeAt(path: readonly string[]): Node | undefined {
	const child = ({ properties = {}, patternProperties = {} }: Node = {}, name: string): Node | undefined =>
		Object.hasOwn(properties, name) ? properties[name] : Object.values(patternProperties)[0];
	return path.reduce<Node | undefined>(child, ROOT);
}

/** Whether a key is marked as `protecting`, or is a section with such a key in it. */
export function isProtecting(node: Node = {}): boolean {
	const children = Object.values(node.properties ?? node.patternProperties ?? {});
	return node.protecting === true || children.some(isProtecting);
}

function defaultsOf(node: Node, include: (node: Node) => boolean): unknown {
	if (!node.properties) return structuredClone(node.default);
	const keys = Object.entries(node.properties).filter(([, child]) => include(child));
	return Object.fromEntries(keys.map(([key, child]) => [key, defaultsOf(child, include)]));
}

export function defaultConfig(): Config {
	return defaultsOf(ROOT, () => true) as Config;
}

/** The content of the file written on first run. */
export function starterConfig(): unknown {
	return defaultsOf(ROOT, (node) => !node.tuning);
}

/** The content of config.schema.json. A file may name it under `$schema`, and may leave out any key. */
export function editorSchema(): object {
	const isInternal = (key: string): boolean => ["tuning", "protecting", "required"].includes(key);
	const plain = JSON.parse(JSON.stringify(ConfigSchema), (key, value) => (isInternal(key) ? undefined : value));
	const properties = { $schema: { type: "string" }, ...plain.properties };
	return { $schema: "http://json-schema.org/draft-07/schema#", title: "pi-dcp config", ...plain, properties };
}

/** The files in `prompts/`, which users can override by name. */
export const PROMPT_NAMES = [
	"compress-range",
	"compress-message",
	"soft-nudge",
	"strong-nudge",
	"hard-nudge",
	"iteration-nudge",
	"summary",
] as const;
export type Prompts = Record<(typeof PROMPT_NAMES)[number], string>;
