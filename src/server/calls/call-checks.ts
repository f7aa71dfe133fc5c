/**
 * The form of those arguments that a call's handler takes apart itself. The library checks the ones that are passed on.
 */

import {
  among,
  type Check,
  either,
  isAnyObject,
  isCount,
  isString,
  listOf,
  objectWith,
  optional,
} from '../../json-checks.js';
import type { CallHead, CallName } from './protocol.js';

const strings = listOf(isString);

const isEditStep = either(
  objectWith({ kind: among('merge'), changes: isAnyObject }),
  objectWith({ kind: among('replace') }),
  objectWith({ kind: among('remove'), keys: strings }),
  objectWith({
    kind: among('mark'),
    marks: isAnyObject,
    names: optional(objectWith({ all: strings, given: strings, removed: strings })),
  }),
  objectWith({ kind: among('assign'), unset: optional(either(among(true), strings)) }),
);

const isAliasAction = either(
  objectWith({ kind: among('create'), alias: isString, collection: isString }),
  objectWith({ kind: among('delete'), alias: isString }),
  objectWith({ kind: among('rename'), alias: isString, from: isString }),
);

const headChecks: Partial<Record<CallName, Check>> = {
  write: objectWith({ idRows: optional(isCount) }),
  update: objectWith({ steps: listOf(isEditStep) }),
  updateWhere: objectWith({ steps: listOf(isEditStep) }),
  create: objectWith({ settings: isAnyObject }),
  changeAliases: objectWith({ actions: listOf(isAliasAction) }),
};

export function hasItsArguments(head: CallHead): boolean {
  return headChecks[head.call]?.(head) ?? true;
}
