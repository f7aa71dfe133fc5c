import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

/** A new authority, and a certificate that it has signed for loopback, good for a server and a client. They are paths. */
export function makeCertificates(directory: string) {
  const [ca, caKey, cert, key] = ['ca.pem', 'ca.key', 'cert.pem', 'cert.key'].map((name) => join(directory, name));
  const make = (...flags: string[]) => {
    const common = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'.split(' ');
    execFileSync('openssl', [...common, ...flags], { stdio: 'pipe' });
  };
  make('-subj', '/O=Onyx tests', '-out', ca, '-keyout', caKey);
  const extensions = ['subjectAltName=IP:127.0.0.1', 'basicConstraints=CA:FALSE'].flatMap((line) => ['-addext', line]);
  make('-subj', '/O=Loopback', '-CA', ca, '-CAkey', caKey, '-out', cert, '-keyout', key, ...extensions);
  return { ca, cert, key };
}
