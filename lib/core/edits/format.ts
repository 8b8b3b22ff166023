/** The `customType` of our session entries. See docs/formats.md. */
export const ENTRY_TYPE = "pi-dcp";
/** The format that we write. Each one only adds to those before it. */
export const FORMAT = 4;
