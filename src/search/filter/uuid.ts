const HYPHENATED = '[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}';
const USUAL = new RegExp(`^${HYPHENATED}$`);
const SPELLINGS = new RegExp(`^(?:(?:urn:uuid:)?${HYPHENATED}|\\{${HYPHENATED}\\}|[0-9a-f]{32})$`, 'i');

/** The usual spelling of a UUID, in small letters with hyphens, or undefined if the value is no UUID. */
export function canonicalUuid(value: unknown): string | undefined {
  if (typeof value !== 'string' || !SPELLINGS.test(value)) return undefined;
  if (USUAL.test(value)) return value;
  const digits = value.toLowerCase().replace(/^urn:uuid:|[-{}]/g, '');
  return digits.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}
