import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { backend } from './bridges.js';

/** An issuer of tokens. `jwt` is the setting that trusts it, and `tokenWith` signs a token with further claims. */
export async function issuer() {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const keys = await backend(async () => JSON.stringify({ keys: [await exportJWK(publicKey)] }));
  const tokenWith = (claims) =>
    new SignJWT({ iss: 'idp', aud: 'shop', sub: 'ann', exp: Date.now() / 1000 + 600, ...claims })
      .setProtectedHeader({ alg: 'ES256' })
      .sign(privateKey);
  const bearing = async (claims) => ({ Authorization: `Bearer ${await tokenWith(claims)}` });
  return { jwt: { jwks: keys.url, issuer: 'idp', audience: 'shop' }, tokenWith, bearing };
}
