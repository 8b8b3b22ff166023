// `npm run schema`: writes config.schema.json from the schema in the source.
import { writeFileSync } from "node:fs";
import { editorSchema } from "../lib/core/config/schema.ts";

writeFileSync(new URL("../config.schema.json", import.meta.url), `${JSON.stringify(editorSchema(), null, "\t")}\n`);
