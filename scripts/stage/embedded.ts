// Real Pi inside this process, which is quicker than the `pi` command and can be looked into.
import {
	type AgentSession,
	type AgentSessionRuntime,
	type CreateAgentSessionRuntimeFactory,
	createAgentSessionFromServices,
	createAgentSessionRuntime,
	createAgentSessionServices,
	type ExtensionFactory,
	type ExtensionUIContext,
	SessionManager,
} from "@earendil-works/pi-coding-agent";
import type { Scratch } from "./scratch.ts";

export interface Embedding {
	/** Extensions given by path run before those given as functions. */
	readonly extensions: (string | ExtensionFactory)[];
	readonly sessionFile?: string;
	readonly tools?: string[];
	readonly flags?: Record<string, boolean>;
	/** Print mode has no UI. */
	readonly mode?: "rpc" | "tui" | "print";
	readonly ui?: Partial<ExtensionUIContext>;
	readonly onError: (message: string) => void;
}

/** Moves this process into the scratch home. */
export async function embedPi({ cwd, agentDir, env }: Scratch, options: Embedding): Promise<AgentSessionRuntime> {
	const { extensions, sessionFile, tools, flags = {}, mode = "rpc", ui, onError } = options;
	Object.assign(process.env, env);
	const create: CreateAgentSessionRuntimeFactory = async ({ sessionManager, sessionStartEvent }) => {
		const services = await createAgentSessionServices({
			cwd,
			agentDir,
			extensionFlagValues: new Map(Object.entries(flags)),
			resourceLoaderOptions: {
				additionalExtensionPaths: extensions.filter((extension) => typeof extension === "string"),
				extensionFactories: extensions.filter((extension) => typeof extension !== "string"),
			},
		});
		for (const { error } of services.resourceLoader.getExtensions().errors) onError(error);
		const created = await createAgentSessionFromServices({ services, sessionManager, sessionStartEvent, tools });
		return { ...created, services, diagnostics: services.diagnostics };
	};
	const bind = (session: AgentSession): Promise<void> =>
		session.bindExtensions({
			mode,
			uiContext: mode === "print" ? undefined : { ...session.extensionRunner.getUIContext(), ...ui },
			onError: ({ error }) => onError(error),
		});
	const sessionManager = sessionFile ? SessionManager.open(sessionFile, undefined, cwd) : SessionManager.create(cwd);
	const runtime = await createAgentSessionRuntime(create, { cwd, agentDir, sessionManager });
	runtime.setRebindSession(bind);
	await bind(runtime.session);
	return runtime;
}
