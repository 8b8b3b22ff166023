function distance(a: string, b: string): number {
	let row = Array.from({ length: b.length + 1 }, (_, column) => column);
	for (const [line, letter] of [...a].entries()) {
		const next = [line + 1];
		for (const [column, other] of [...b].entries()) {
			const swap = (row[column] ?? 0) + Number(letter !== other);
			next.push(Math.min(swap, (row[column + 1] ?? 0) + 1, (next[column] ?? 0) + 1));
		}
		row = next;
	}
	return row.at(-1) ?? 0;
}

/** The real key that a wrong one most likely means: misspelt, cut short, put in the wrong section, or written with dots. */
export function nearestKey(wrong: string, keys: readonly string[]): string {
	const leaf = (path: string): string => path.slice(path.lastIndexOf(".") + 1);
	const typed = wrong.slice(-80).toLowerCase();
	const isShortFor = (key: string): boolean =>
		leaf(typed).length > 3 && key.startsWith(typed) && !key.includes(".", typed.length);
	const score = (key: string): number =>
		100 * (isShortFor(key) ? 0 : distance(leaf(typed), leaf(key))) + distance(typed, key);
	return keys.map((key) => ({ key, score: score(key.toLowerCase()) })).sort((a, b) => a.score - b.score)[0]?.key ?? "";
}
