import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';

/** Each kind of result, by keys whose parts are joined by slashes. */
export type Keyed<Sections> = { [Name in keyof Sections]: Record<string, Sections[Name]> };

function rounded(_: string, value: unknown): unknown {
  return typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(5)) : value;
}

/** The one JSON file into which every step merges its results, so that each can be run again alone. */
export class ResultFile<Sections> {
  constructor(
    readonly path: string,
    private readonly sections: (keyof Sections)[],
  ) {}

  read(): Keyed<Sections> {
    const empty = Object.fromEntries(this.sections.map((name) => [name, {}]));
    const stored = existsSync(this.path) ? JSON.parse(readFileSync(this.path, 'utf8')) : {};
    return { ...empty, ...stored };
  }

  save<Name extends keyof Sections>(section: Name, key: string, value: Sections[Name]): void {
    this.change((results) => Object.assign(results[section], { [key]: value }));
  }

  /** Drops the results at a key and under it, which are about to be measured again. */
  forget(section: keyof Sections, prefix: string): void {
    this.change((results) => {
      for (const key of Object.keys(results[section]))
        if (`${key}/`.startsWith(`${prefix}/`)) delete results[section][key];
    });
  }

  private change(edit: (results: Keyed<Sections>) => void): void {
    const results = this.read();
    edit(results);
    // One line for each result keeps the file short and its changes readable.
    const sections = Object.entries<object>(results).map(([name, section]) => {
      const lines = Object.entries(section).map(
        ([key, value]) => `\n  ${JSON.stringify(key)}: ${JSON.stringify(value, rounded)}`,
      );
      return `"${name}": {${lines.join(',')}\n}`;
    });
    writeFileSync(`${this.path}.${process.pid}`, `{\n${sections.join(',\n')}\n}\n`);
    renameSync(`${this.path}.${process.pid}`, this.path);
  }
}
