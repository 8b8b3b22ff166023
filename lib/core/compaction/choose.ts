// The order in which excerpts deserve their room. An excerpt is worth those of its words that the digest does not hold
// yet, for its length. A word counts by its rarity, and each time that it is printed halves it.

import { countsOf } from "../base/log.ts";
import { sumOf } from "../base/messages.ts";
import { wordsOf } from "../base/prose.ts";
import { textTokens } from "../base/tokens.ts";
import type { Focus } from "./focus.ts";
import { type Excerpt, type Piece, SOURCES, type Source } from "./piece.ts";

/** A word counts this much more where the user or the model has used it, and this much less if it is a plain number. */
const SPOKEN = 2;
const NUMBER = 0.5;
/** What is worth less is not printed, however much room there is. */
const LEAST_WORTH = 0.07;
/** In tokens: what a reader pays for each excerpt, and for one that stands apart from its neighbours. */
const EACH = 4;
const APART = 6;
/** An excerpt that lies this many steps back is worth about two thirds of a new one. The user's words do not fade. */
const FADING_STEPS = 800;
/** What is added to the worth of an excerpt that holds all of a focus. */
const FOCUS_WORTH = 30;
/** No piece takes more of the room than this. */
const MOST_OF_ROOM = 0.55;
/**
 * A text that comes again may mean something else there, as a rule for another folder does. So it is said only once
 * where its repeats would take more characters than this: those of a person, and those of any other source.
 */
const MOST_REPEATED = { person: 200, other: 50 };
/** In characters, what a repeat takes beside its own text. */
const REPEAT_FRAME = 20;
/** Each round takes all that is worth a bar, and the next lowers the bar by this factor. */
const LOWERING = 0.8;

interface Word {
	worth: number;
	/** How many pieces hold it, and the last of them. */
	holders: number;
	lastHolder?: Piece;
	isSpoken: boolean;
}

interface Candidate {
	readonly excerpt: Excerpt;
	readonly piece: Piece;
	readonly neighbours: readonly (Excerpt | undefined)[];
	readonly words: readonly Word[];
	readonly tokens: number;
	readonly weight: number;
	/** Its worth with no new word. */
	readonly base: number;
	/** It can be worth no more than this from now on. */
	ceiling: number;
}

const isByUser = ({ source }: Excerpt): boolean => source === "user" || source === "task";

/** Equal for the same text from the same source. */
const keyOf = (excerpt: Excerpt): string => `${isByUser(excerpt) ? "user" : excerpt.source} ${excerpt.text.trim()}`;

/** The runs of neighbouring excerpts at whose indexes `belongs` is true. */
function runsOf(excerpts: readonly Excerpt[], belongs: readonly boolean[]): [Excerpt, ...Excerpt[]][] {
	const runs: [Excerpt, ...Excerpt[]][] = [];
	for (const [at, excerpt] of excerpts.entries()) {
		if (!belongs[at]) continue;
		if (belongs[at - 1]) runs.at(-1)?.push(excerpt);
		else runs.push([excerpt]);
	}
	return runs;
}

/** The excerpts that are left out because the next one, or one of a later piece, repeats them. */
function repeatsIn(pieces: readonly Piece[]): Set<Excerpt> {
	const keysByPiece = pieces.map(({ excerpts }) => excerpts.map(keyOf));
	const times = countsOf(keysByPiece.flat());
	const wasteOf = (one: Excerpt): number => ((times.get(keyOf(one)) as number) - 1) * (REPEAT_FRAME + one.text.length);
	const later = new Set<string>();
	const repeats = new Set<Excerpt>();
	for (const { excerpts } of pieces.toReversed()) {
		const keys = keysByPiece.pop() as string[];
		const comesAgain = keys.map((key, at) => later.has(key) || key === keys[at + 1]);
		for (const run of runsOf(excerpts, comesAgain)) {
			const isOfPerson = isByUser(run[0]) || run[0].source === "record";
			if (sumOf(run, wasteOf) <= MOST_REPEATED[isOfPerson ? "person" : "other"]) continue;
			for (const excerpt of run) repeats.add(excerpt);
		}
		for (const key of keys) later.add(key);
	}
	return repeats;
}

class Vocabulary {
	readonly #words = new Map<string, Word>();

	/** The distinct words of an excerpt. Those of one piece must be noted one after the other. */
	note(excerpt: Excerpt, piece: Piece): Word[] {
		const isSpoken = isByUser(excerpt) || excerpt.source === "model";
		return [...new Set(wordsOf(excerpt.text))].map((spelling) => {
			let word = this.#words.get(spelling);
			if (!word) {
				word = { worth: /^\d+$/.test(spelling) ? NUMBER : 1, holders: 0, isSpoken };
				this.#words.set(spelling, word);
			}
			if (word.lastHolder !== piece) word.holders++;
			word.lastHolder = piece;
			word.isSpoken ||= isSpoken;
			return word;
		});
	}

	weighByRarity(pieces: number): void {
		for (const word of this.#words.values()) {
			const rarity = Math.log(1 + pieces / word.holders) / Math.log(1 + pieces);
			word.worth *= word.isSpoken ? SPOKEN * rarity : rarity;
		}
	}
}

function candidatesOf(pieces: readonly Piece[], focus?: Focus): Map<Excerpt, Candidate> {
	const repeats = repeatsIn(pieces);
	const vocabulary = new Vocabulary();
	const newest = pieces.at(-1)?.at ?? 0;
	const candidates = new Map<Excerpt, Candidate>();
	for (const piece of pieces) {
		const { heading, excerpts } = piece;
		const fading = Math.sqrt(1 + (newest - piece.at) / FADING_STEPS);
		const lengths = new Map<Source, number>();
		for (const { source, text } of excerpts) lengths.set(source, (lengths.get(source) ?? 0) + text.length);
		for (const [at, excerpt] of [heading, ...excerpts].entries()) {
			const { text, source, stress } = excerpt;
			const { weight, ample, plain } = SOURCES[source];
			const isOffered = stress > 0 && !repeats.has(excerpt);
			const thinning = Math.sqrt(Math.max(1, (lengths.get(source) ?? 0) / ample));
			candidates.set(excerpt, {
				excerpt,
				piece,
				neighbours: excerpt === heading ? [] : [excerpts[at - 2], excerpts[at]],
				words: isOffered ? vocabulary.note(excerpt, piece) : [],
				tokens: textTokens(text),
				weight: (weight * stress) / thinning / (source === "user" ? 1 : fading),
				base: plain / thinning + (isOffered && focus ? FOCUS_WORTH * focus(text) : 0),
				ceiling: isOffered ? Infinity : 0,
			});
		}
	}
	vocabulary.weighByRarity(pieces.length);
	return candidates;
}

function newsOf({ words, weight }: Candidate): number {
	return weight * sumOf(words, ({ worth }) => worth);
}

/** The excerpts that are taken so far, each with those that it needed. */
class Choice {
	readonly groups: Excerpt[][] = [];
	tokens = 0;
	readonly #candidates: ReadonlyMap<Excerpt, Candidate>;
	readonly #room: number;
	readonly #taken = new Set<Excerpt | undefined>();
	readonly #tokensOf = new Map<Piece, number>();

	constructor(candidates: ReadonlyMap<Excerpt, Candidate>, room: number) {
		this.#candidates = candidates;
		this.#room = room;
	}

	/** The candidate, and all that it needs and that is not taken yet. */
	#groupOf(candidate: Candidate): Candidate[] {
		const group = new Set([candidate]);
		for (const { excerpt, piece } of group) {
			const needs = [piece.heading, ...excerpt.needs].filter((needed) => !this.#taken.has(needed));
			for (const needed of needs) group.add(this.#candidates.get(needed) as Candidate);
		}
		return [...group];
	}

	#hasRoomFor({ excerpt, piece, tokens }: Candidate): boolean {
		const most = Math.min(SOURCES[excerpt.source].most / 4, MOST_OF_ROOM * this.#room);
		const taken = this.#tokensOf.get(piece);
		return taken === undefined || taken + tokens <= most;
	}

	#take(group: readonly Candidate[]): void {
		for (const member of group) {
			const { excerpt, piece, tokens, words } = member;
			for (const word of words) word.worth /= 2;
			member.ceiling = 0;
			this.#taken.add(excerpt);
			this.#tokensOf.set(piece, (this.#tokensOf.get(piece) ?? 0) + tokens);
			this.tokens += tokens;
		}
		this.groups.push(group.map(({ excerpt }) => excerpt));
	}

	/** Takes the candidate if it is worth `bar`. */
	consider(candidate: Candidate, bar: number): void {
		const { piece, base, tokens, neighbours } = candidate;
		candidate.ceiling = this.#hasRoomFor(candidate) ? base + newsOf(candidate) / (EACH + tokens) : 0;
		if (candidate.ceiling < bar) return;
		const group = this.#groupOf(candidate);
		const news = sumOf(group, (member) => (member.piece === piece ? newsOf(member) : 0));
		const isApart = neighbours.some(Boolean) && !neighbours.some((one) => this.#taken.has(one));
		const cost = EACH + (isApart ? APART : 0) + sumOf(group, (member) => member.tokens);
		if (base + news / cost >= bar) this.#take(group);
	}
}

/**
 * The excerpts of these pieces, the most deserving first, until they pass `room` tokens. Each comes in a group with
 * those that it needs. The pieces are in the order of the conversation.
 */
export function ranked(pieces: readonly Piece[], room: number, focus?: Focus): Excerpt[][] {
	const candidates = candidatesOf(pieces, focus);
	const newestFirst = [...candidates.values()].sort((a, b) => b.piece.at - a.piece.at);
	const choice = new Choice(candidates, room);
	for (let bar = SOURCES.state.weight; bar >= LEAST_WORTH; bar *= LOWERING) {
		for (const candidate of newestFirst) {
			if (candidate.ceiling >= bar) choice.consider(candidate, bar);
			if (choice.tokens > room) return choice.groups;
		}
	}
	return choice.groups;
}
