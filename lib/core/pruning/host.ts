import type { Config, Prompts } from "../config/schema.ts";
import type { Tuning } from "../config/tuning.ts";
import type { ModelProfile } from "../model/profile.ts";

/** What Pi and the user's files say at the moment of a request. */
export interface Host {
	readonly config: Config;
	readonly tuning: Tuning;
	readonly prompts: Prompts;
	readonly profile: ModelProfile;
	readonly now: number;
	readonly systemTokens: number;
	/** Which of our tools the model can call. */
	readonly tools: { compress: boolean; recall: boolean };
	/** The previous request carried our cache breakpoint. */
	readonly breakpointHeld: boolean;
	readonly skillFiles: readonly string[];
	/** Where only the size of a digest matters, it is written from so many of the newest items, which is quicker. */
	readonly digestItems?: number;
	/** Why we are off whatever the config and the session say, if we are. */
	readonly unavailable?: string;
	/** The path of a config file in which what the user protects could not be read. */
	readonly fileToMend?: string;
}
