// Finds the name of the broker that an endpoint uses.

/** The broker that an endpoint means: the one it names, or else the only one, or else `default`. */
export function brokerNameOf(endpoint: { readonly broker?: string }, names: readonly string[]): string {
  return endpoint.broker ?? (names.length === 1 ? names[0] : undefined) ?? 'default';
}

/** The same, among the brokers of a checked configuration. */
export const brokerNameIn = (
  { brokers }: { readonly brokers: object },
  endpoint: { readonly broker?: string },
): string => brokerNameOf(endpoint, Object.keys(brokers));
