// The little XML that S3 speaks: elements with no attributes, none of which holds another of its own name.
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

/** The insides of every element of this name. */
export function elementsIn(xml: string, name: string): string[] {
  return xml
    .split(`<${name}>`)
    .slice(1)
    .map((rest) => rest.split(`</${name}>`, 1)[0]);
}

function characterOf(entity: string, name: string): string {
  const code = /^#(\d+|x[\da-f]+)$/i.test(name) ? Number(name.replace('#', '0')) : NaN;
  // Half of a surrogate pair is no character, and could not be sent back in a URL.
  if (code <= 0x10ffff) return String.fromCodePoint(code).toWellFormed();
  return Object.hasOwn(ENTITIES, name) ? ENTITIES[name] : entity;
}

/** The text of the first element of this name, or nothing. */
export function textIn(xml: string, name: string): string {
  return (elementsIn(xml, name)[0] ?? '').replace(/&(#?\w{1,8});/g, characterOf);
}

export function element(name: string, text: string | number): string {
  return `<${name}>${String(text).replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`)}</${name}>`;
}
