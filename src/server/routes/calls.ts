import { answerCall, type CallRoute } from '../calls/answer.js';
import { type CallAccess, pathOfCall, pathOfExport } from '../calls/protocol.js';
import { route } from '../http/route.js';

const accesses: CallAccess[] = ['any', 'read', 'write', 'manage'];

/** There is one route for each level of access, so that a request is admitted or refused by its headers alone. */
const outlines: CallRoute[] = [
  ...accesses.map((access) => ({ id: `call_${access}`, path: pathOfCall(access, ':name'), access })),
  { id: 'call_export', path: pathOfExport(':name'), access: 'read', isStream: true },
];

export const callRoutes = outlines.map((outline) =>
  route({
    ...outline,
    method: 'POST',
    summary: "Onyx's own, for onyx route and the commands that take --url; it may change with any version",
    isBinary: true,
    slow: true,
    handle: (call, service) => answerCall(outline, call, service),
  }),
);
