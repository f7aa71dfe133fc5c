// Fetches the master key in Google's Confidential Space. The launcher keeps an attestation token in a file. A workload
// identity pool trades it for an access token if its conditions are met, and with that Cloud KMS decrypts the key.
//
//   ONYX_WIP_PROVIDER   projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER
//   ONYX_KMS_KEY        projects/PROJECT/locations/LOCATION/keyRings/RING/cryptoKeys/KEY
//   ONYX_WRAPPED_KEY    the master key as that key has encrypted it, in base64
//   ONYX_TOKEN_FILE, ONYX_STS_URL, ONYX_KMS_URL
import { readFileSync } from 'node:fs';
import { address, post, printKey, setting } from './release.js';

const keyName = /^projects\/[\w.:-]+\/locations\/[\w-]+\/keyRings\/[\w-]+\/cryptoKeys\/[\w-]+$/;

await printKey(async () => {
  const [key, ciphertext] = [setting('ONYX_KMS_KEY'), setting('ONYX_WRAPPED_KEY')];
  if (!keyName.test(key)) throw new Error('ONYX_KMS_KEY must be projects/P/locations/L/keyRings/R/cryptoKeys/K.');
  const kms = address('ONYX_KMS_URL', 'https://cloudkms.googleapis.com');
  const tokenFile = setting('ONYX_TOKEN_FILE', '/run/container_launcher/attestation_verifier_claims_token');
  const { access_token: accessToken } = await post(
    `${address('ONYX_STS_URL', 'https://sts.googleapis.com')}/v1/token`,
    {
      grantType: 'urn:ietf:params:oauth:grant-type:token-exchange',
      audience: `//iam.googleapis.com/${setting('ONYX_WIP_PROVIDER')}`,
      scope: 'https://www.googleapis.com/auth/cloud-platform',
      requestedTokenType: 'urn:ietf:params:oauth:token-type:access_token',
      subjectToken: readFileSync(tokenFile, 'utf8').trim(),
      subjectTokenType: 'urn:ietf:params:oauth:token-type:jwt',
    },
  );
  if (!accessToken) throw new Error('The token service gave no access token.');
  const { plaintext } = await post(
    `${kms}/v1/${key}:decrypt`,
    { ciphertext },
    { authorization: `Bearer ${accessToken}` },
  );
  return Buffer.from(plaintext ?? '', 'base64');
});
