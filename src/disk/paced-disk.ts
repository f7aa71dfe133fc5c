import type { Clock } from '../clock/clock.js';
import { allowFor, type Work } from '../clock/costs.js';
import type { BlockFile, BlockRequests, Disk, DiskFile, DiskLock, OpenMode } from './disk.js';

/** A disk whose requests leave, and whose completions are taken, when a clock says. To its users it is only slower. */
export class PacedDisk implements Disk {
  constructor(
    readonly unpaced: Disk,
    private readonly clock: Clock,
  ) {}

  async open(path: string, mode: OpenMode): Promise<DiskFile> {
    // Only logs and manifests are opened to be changed.
    const work = mode === 'write' ? 'commitRequest' : 'fileRequest';
    return pacedFile(await pacedRequest(this.clock, work, () => this.unpaced.open(path, mode)), this.clock, work);
  }

  async openBlocks(path: string, mode: Exclude<OpenMode, 'read'>): Promise<BlockFile> {
    return pacedBlocks(await this.request(() => this.unpaced.openBlocks(path, mode)), this.clock);
  }

  list(directory: string): Promise<string[]> {
    return this.request(() => this.unpaced.list(directory));
  }

  makeDirectory(directory: string): Promise<boolean> {
    return this.request(() => this.unpaced.makeDirectory(directory));
  }

  syncDirectory(directory: string): Promise<void> {
    return this.request(() => this.unpaced.syncDirectory(directory));
  }

  rename(from: string, to: string): Promise<void> {
    return this.request(() => this.unpaced.rename(from, to));
  }

  remove(path: string): Promise<void> {
    return this.request(() => this.unpaced.remove(path));
  }

  async lock(path: string): Promise<DiskLock> {
    const lock = await this.request(() => this.unpaced.lock(path));
    return { release: () => this.request(() => lock.release()) };
  }

  private request<Result>(send: () => Promise<Result>): Promise<Result> {
    return pacedRequest(this.clock, 'fileRequest', send);
  }
}

/** A stream works on its bytes both before a request and after it, in part on other threads, so both get time. */
export function pacedRequest<Result>(
  clock: Clock,
  work: Work,
  send: () => Promise<Result> | Result,
  bytes = 0,
): Promise<Result> {
  const allow = (): void => {
    allowFor(work);
    allowFor('streamedByte', bytes);
  };
  allow();
  return clock.request(send, allow);
}

function pacedFile(file: DiskFile, clock: Clock, work: Work): DiskFile {
  return {
    read: (into, offset) => pacedRequest(clock, work, () => file.read(into, offset), into.length),
    write: (bytes, offset) => pacedRequest(clock, work, () => file.write(bytes, offset), bytes.length),
    size: () => pacedRequest(clock, work, () => file.size()),
    truncate: (length) => pacedRequest(clock, work, () => file.truncate(length)),
    sync: () => pacedRequest(clock, work, () => file.sync()),
    close: () => pacedRequest(clock, work, () => file.close()),
  };
}

function pacedBlocks(file: BlockFile, clock: Clock): BlockFile {
  const batch = (op: 'read' | 'write', requests: BlockRequests): Promise<void> => {
    const send = (): Promise<void> => file[op](requests);
    if (requests.isAllowedFor) return clock.request(send, () => allowFor('treeAnswer'));
    const bytes = requests.lengths.subarray(0, requests.count).reduce((total, length) => total + length, 0);
    return pacedRequest(clock, 'fileRequest', send, bytes);
  };
  return {
    access: file.access,
    allocate: (bytes) => file.allocate(bytes),
    read: (requests) => batch('read', requests),
    write: (requests) => batch('write', requests),
    sync: () => pacedRequest(clock, 'fileRequest', () => file.sync()),
    close: () => pacedRequest(clock, 'fileRequest', () => file.close()),
  };
}
