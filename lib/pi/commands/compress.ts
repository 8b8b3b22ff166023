import { INVITATION } from "../../core/conversation/conversation.ts";
import { syncTools } from "../tools/offered-tools.ts";
import { type Command, requireOn } from "./command.ts";

const REQUEST = "Call compress now on the tool results that you no longer need in full, recent ones included.";

export const compressCommand: Command = {
	takes: "[focus]",
	summary: "Have the model summarise results it has used",
	accepts: /^/,
	async run(session, focus, ctx) {
		if (ctx.isIdle()) syncTools(session);
		const input = session.input();
		requireOn(input);
		if (!input.tools.compress)
			throw new Error("The model has no compress tool. Check compress.permission and --tools.");
		const content = focus ? `${REQUEST} Focus: ${focus}` : REQUEST;
		const invitation = { customType: INVITATION, content, display: true };
		session.pi.sendMessage(invitation, { triggerTurn: true, deliverAs: "steer" });
		// Without a UI, Pi exits as soon as the command returns.
		if (!ctx.hasUI) await ctx.waitForIdle();
		return undefined;
	},
};
