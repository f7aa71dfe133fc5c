import { afterAll } from 'vitest';
import { WHOLE } from '../../durability/world.js';
import { startS3Mock } from '../../support/s3-mock.js';
import { testFaults, testHostileStore } from './sweeps.js';

const mock = await startS3Mock();
afterAll(() => mock.stop());
testFaults(() => mock, { scenarios: WHOLE ? undefined : ['upsert (small)'], points: 1 });
testHostileStore(() => mock, { edits: 4 });
