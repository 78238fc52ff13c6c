// The findings that `doctor` reports, and its advice for a connection that fails.

/** What one check showed. `unknown` means that it could not be checked, and says nothing either way. */
export interface Finding {
  readonly level: 'ok' | 'unknown' | 'warning' | 'problem';
  readonly text: string;
  /** What to change. */
  readonly advice?: string;
}

export const ok = (text: string): Finding => ({ level: 'ok', text });
export const unknown = (text: string, advice?: string): Finding => ({ level: 'unknown', text, advice });
export const warning = (text: string, advice: string): Finding => ({ level: 'warning', text, advice });
export const problem = (text: string, advice: string): Finding => ({ level: 'problem', text, advice });

const ADVICE: readonly [symptom: RegExp, advice: (section: string) => string][] = [
  [/ECONNREFUSED/, (section) => `nothing listens there: start the server, or correct the host and port in ${section}`],
  [/ENOTFOUND|EAI_AGAIN/, (section) => `the host name does not resolve: correct it in ${section}`],
  [
    /altnames|hostname\/IP/i,
    (section) => `use the name that the certificate carries, or set ${section}.tls.servername`,
  ],
  [/certificate has expired/i, () => "renew the server's certificate"],
  [
    /alert.*certificate|certificate required/i,
    (section) => `set ${section}.tls.cert and key to a client certificate that it accepts`,
  ],
  [/certificate/i, (section) => `set ${section}.tls.ca to the authority that signed the server's certificate`],
  [
    /wrong version number|packet length too long/i,
    (section) => `that port does not speak TLS: correct the scheme or port in ${section}`,
  ],
  [
    /password|credential|ACCESS.REFUSED|authenticat|unauthorized|WRONGPASS|NOAUTH/i,
    (section) => `correct the login in ${section}`,
  ],
  [
    /no answer|ETIMEDOUT|UNREACH/,
    (section) => `check firewalls, and that the port in ${section} speaks the URL's protocol`,
  ],
];

/** What to change for a connection that failed. `section` is where its settings are in the configuration. */
export function connectionAdvice(reason: string, section: string): string {
  const advice = ADVICE.find(([symptom]) => symptom.test(reason))?.[1];
  return advice?.(section) ?? `check that the scheme and port in ${section} are those of the server`;
}
