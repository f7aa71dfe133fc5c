#!/usr/bin/env node
import { reasonOf, reportFailure } from './failure.js';
import { watchOutput } from './interrupt.js';
import { sayError } from './output/output.js';
import { clearProgress } from './output/progress.js';
import { createProgram } from './program.js';

watchOutput((error) => {
  sayError(`Cannot write to standard output: ${reasonOf(error)}. (IO)`);
  process.exitCode = 1;
});

try {
  await createProgram().parseAsync();
} catch (error) {
  process.exitCode = reportFailure(error);
} finally {
  clearProgress();
}
