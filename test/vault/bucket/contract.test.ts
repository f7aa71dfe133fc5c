import { afterAll } from 'vitest';
import { startS3Mock } from '../../support/s3-mock.js';
import { testContract } from './contract.js';

const mock = await startS3Mock();
afterAll(() => mock.stop());
testContract(() => mock);
