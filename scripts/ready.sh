#!/bin/sh
# Runs a command with a Node that Pi accepts and with the development packages installed.
# Installers write to stderr, so that stdout is the command's alone.
set -e
root=$(cd "$(dirname "$0")/.." && pwd)

node_is_recent() {
	node -e 'const [major, minor] = process.versions.node.split("."); process.exit(major * 1000 + +minor >= 22019 ? 0 : 1)'
}

node_is_recent || PATH="$root/.node/bin:$PATH"
if ! node_is_recent; then
	if ! command -v micromamba >/dev/null; then
		echo "Pi needs Node 22.19 or later, and this is $(node --version). Install a newer Node, or micromamba." >&2
		exit 1
	fi
	echo "Node $(node --version) is too old for Pi. Installing conda-forge's nodejs into .node/" >&2
	micromamba create --yes --quiet --prefix "$root/.node" --override-channels --channel conda-forge "nodejs>=22.19,<23" >&2
	hash -r
fi

if [ ! -x "$root/node_modules/.bin/tsx" ] || [ "$root/package-lock.json" -nt "$root/node_modules/.package-lock.json" ]; then
	(cd "$root" && npm ci --include=dev --no-audit --no-fund >&2)
fi
PATH="$root/node_modules/.bin:$PATH" exec "$@"
