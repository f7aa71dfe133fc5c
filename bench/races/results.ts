// The results of the races, and of the measures that go with them.
import type { Plan } from '../../dist/index.js';
import type { Checkpoint } from '../live/checkpoint.js';
import type { Recovery } from '../live/crash.js';
import type { Growth } from '../live/growth.js';
import type { Scale } from '../live/scale.js';
import type { Turnover } from '../live/turnover.js';
import type { Profile } from '../measure/profile.js';
import type { Timing } from '../measure/timing.js';
import type { ReplayResult } from '../orams/time-oram.js';
import { type Keyed, ResultFile } from '../result-file.js';
import type { SystemName } from '../systems/catalogue.js';
import type { SearchEffort } from '../systems/system.js';
import type { Built } from './build.js';
import type { Defaults } from './defaults.js';
import type { Load } from './runner.js';

/** A system at the settings that did best in its trials. */
export interface Entrant extends Load {
  name: SystemName;
  variant?: object;
  isPinned: boolean;
}

export interface Lane extends Entrant {
  settings: string;
  recall: number;
  /** One for each round. */
  turns: Timing[];
}

export interface Race {
  turnSeconds: number;
  /** By the label of each entry. */
  lanes: Record<string, Lane>;
}

interface Sections {
  /** `hardware` */
  run: string;
  sets: { count: number; dimensions: number; textBytes: number };
  /** set/system: the size of its files, however busy the machine was when it made them. */
  disks: number;
  /** set/system */
  imports: Built[];
  /** set/race */
  races: Race;
  /** set/system */
  defaults: Defaults;
  /** set/system, at the default effort */
  serving: { peakResidentBytes: number; timing: Timing };
  /** set/system: the efforts that the real set needs, and the recall that they give on each set. */
  hardness: { effort: SearchEffort; real: number; generated: number }[];
  /** set/tree */
  replays: ReplayResult;
  /** set/`searches`, set/`upserts` or set/`load` */
  profiles: Profile;
  /** set/system/load */
  upserts: { turnSeconds: number; turns: Timing[] };
  /** set/system */
  turnovers: Turnover;
  /** The paper's set/vector type */
  plans: Plan;
  // The rest are by set.
  growth: Growth;
  checkpoints: Checkpoint[];
  crashes: Recovery[];
  filters: Record<string, number>;
  scale: Scale;
}

export type RaceResults = Keyed<Sections>;
export type Section = keyof Sections;
export type RaceFile = ResultFile<Sections>;

export function raceFile(path: string): RaceFile {
  const searches = ['disks', 'imports', 'races', 'defaults', 'serving', 'hardness', 'replays', 'filters'] as const;
  const writes = ['upserts', 'turnovers', 'growth', 'checkpoints', 'crashes', 'scale', 'plans'] as const;
  return new ResultFile<Sections>(path, ['run', 'sets', ...searches, ...writes, 'profiles']);
}
