// Fetches the master key by Azure's secure key release, through Microsoft's SKR sidecar. The sidecar gets a token from the
// attestation service and shows it to the key vault, which releases the key if its release policy accepts the token.
//
//   ONYX_MAA_ENDPOINT   the host of the attestation service that the release policy names
//   ONYX_AKV_ENDPOINT   the host of the key vault or the managed HSM
//   ONYX_KEY_ID         the key's name there
//   ONYX_SKR_URL        the sidecar
import { hkdfSync } from 'node:crypto';
import { address, parse, post, printKey, setting } from './release.js';

/** A symmetric key is the master key. For a vault that has none, it is derived from the secret of a key pair. */
function masterKeyOf({ kty, k, d }) {
  if (kty === 'oct' && k) return Buffer.from(k, 'base64url');
  if (!['RSA', 'EC'].includes(kty) || !d) throw new Error('The released key has no secret part.');
  return Buffer.from(hkdfSync('sha256', Buffer.from(d, 'base64url'), '', 'onyx master key', 32));
}

await printKey(async () => {
  const { key } = await post(`${address('ONYX_SKR_URL', 'http://localhost:8080')}/key/release`, {
    maa_endpoint: setting('ONYX_MAA_ENDPOINT'),
    akv_endpoint: setting('ONYX_AKV_ENDPOINT'),
    kid: setting('ONYX_KEY_ID'),
  });
  // It is a JSON Web Key, inside a string.
  return masterKeyOf(parse(key));
});
