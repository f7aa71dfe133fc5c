import { expect, test } from 'vitest';
import { workspace } from '../cli/workspace.js';
import { examplesIn, installProgram, outputShownIn } from './page.js';

test("the guide's examples run as one program, and print what they say", async () => {
  const examples = examplesIn('docs/guide.md');
  expect(examples.filter(({ language }) => language !== 'js')).toEqual([]);
  const program = examples.map(({ code }) => code).join('');
  expect(outputShownIn(program)).not.toBe('');
  expect(await installProgram(workspace().path(), program)()).toBe(outputShownIn(program));
});
