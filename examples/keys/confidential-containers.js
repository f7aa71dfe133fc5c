// Fetches the master key in a Confidential Containers pod. The guest's data hub attests to the key broker (Trustee), and
// hands over the resource that the broker releases.
//
//   ONYX_KEY_RESOURCE   repository/type/tag, as in default/onyx/master
//   ONYX_CDH_URL        the guest's REST server
import { address, ask, printKey, setting } from './release.js';

await printKey(async () => {
  const resource = setting('ONYX_KEY_RESOURCE');
  if (!/^\w[\w.-]*(\/\w[\w.-]*){2}$/.test(resource)) throw new Error('ONYX_KEY_RESOURCE must be repository/type/tag.');
  const response = await ask(`${address('ONYX_CDH_URL', 'http://127.0.0.1:8006')}/cdh/resource/${resource}`);
  return Buffer.from(await response.arrayBuffer());
});
