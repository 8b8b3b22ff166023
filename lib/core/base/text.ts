/** Text from users and tools, with every character that a terminal would obey made harmless. Keeps newlines. */
export function printable(text: string): string {
	return text
		.toWellFormed()
		.replace(/\r\n/g, "\n")
		.replace(/\t/g, "  ")
		.replace(/(?!\n)[\p{Cc}\p{Bidi_Control}\ufffe\uffff]/gu, "\ufffd");
}

/** The first `length` UTF-16 units, or one fewer where that would split a character. */
export function head(text: string, length: number): string {
	return text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}

/** One printable line of at most `length` characters. */
export function oneLine(text: string, length = 200): string {
	const line = printable(head(text.trim(), length * 4).replace(/\s+/g, " "));
	return line.length > length ? `${head(line, length - 1)}…` : line;
}

/** 950, 1.2k, 48k, 3.1M */
export function short(amount: number): string {
	const size = Math.abs(amount);
	if (size < 999.5) return String(Math.round(amount));
	if (size < 999_500) return `${Number((amount / 1e3).toFixed(size < 1e4 ? 1 : 0))}k`;
	return `${Number((amount / 1e6).toFixed(1))}M`;
}

export function counted(amount: number, noun: string): string {
	return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

/** A value that the user or the model gave, as a message names it. A long text is cut within its quotes. */
export function quoted(value: unknown): string {
	const json = JSON.stringify(value);
	return typeof value === "string" && json.length > 80 ? `${oneLine(json.slice(0, -1), 81)}"` : oneLine(json, 80);
}

/** Such as "ENOENT". */
export function codeOf(error: unknown): string | undefined {
	return (error as NodeJS.ErrnoException).code;
}

export function messageOf(error: unknown): string {
	return oneLine(error instanceof Error ? error.message : String(error));
}
