// Under paced timing, callers get the handles behind proxies. So every method begins a round before it checks its
// arguments, and has its reply held to the end of one, with no code of its own for that.
import type { Clock } from '../../clock/clock.js';
import { quote } from '../../errors.js';
import { invalid } from '../api/arguments.js';
import type { Collection, Database } from '../api/handles.js';

/** By a method's name: what is made of its result, before that is held. */
type Finishers = Partial<Record<PropertyKey, (result: never) => unknown>>;

function paced<Handle extends object>(
  handle: Handle,
  clock: Clock,
  finishers: Finishers,
  pace?: Database['pace'],
): Handle {
  return new Proxy(handle, {
    get(target, name) {
      if (name === 'pace') return pace;
      const member: unknown = Reflect.get(target, name);
      if (typeof member !== 'function' || name in Object.prototype) return member;
      return (...parameters: unknown[]): unknown => {
        clock.arrive();
        const answer: unknown = member.apply(target, parameters);
        // An export gives an iterator. Holding each record would space the reads by how many records lie between them.
        if (!(answer instanceof Promise)) return answer;
        const finish = finishers[name];
        return clock.reply(finish ? (answer as Promise<never>).then(finish) : answer);
      };
    },
  });
}

export function pacedDatabase(database: Database, clock: Clock): Database {
  const info = (found: object): object => {
    const { tickMicroseconds, rounds, overruns } = clock;
    return { ...found, timing: { tickMicroseconds, rounds, overruns } };
  };
  const proxies = new WeakMap<Collection, Collection>();
  const collection = (plain: Collection): Collection => {
    const proxy = proxies.get(plain) ?? paced(plain, clock, { info });
    proxies.set(plain, proxy);
    return proxy;
  };
  const pace: Database['pace'] = (task) =>
    typeof task === 'function'
      ? clock.task(task)
      : Promise.reject(invalid(`pace takes a function, but got ${quote(task)}.`));
  return paced(database, clock, { info, collection, createCollection: collection }, pace);
}
