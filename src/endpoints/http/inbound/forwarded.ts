// Reads the `Forwarded` header of RFC 7239.

/** What one proxy says of the request that it got. */
type ForwardedElement = Partial<Record<'for' | 'proto' | 'host', string>>;

/** One element for each proxy, the nearest last. */
export function parseForwarded(header: string): ForwardedElement[] {
  return splitOutsideQuotes(header, ',').map((element) => {
    const pairs = splitOutsideQuotes(element, ';').map((pair) => {
      const [, name = '', value = ''] = /^(\w+)=(.*)$/s.exec(pair) ?? [];
      return [name.toLowerCase(), value.replace(/^"(.*)"$/s, '$1')] as const;
    });
    return Object.fromEntries(pairs);
  });
}

/** It reads from the end, so that a quote which the caller left open cannot hide what a proxy has added after it. */
function splitOutsideQuotes(text: string, separator: string): string[] {
  const parts: string[] = [];
  let end = text.length;
  let isQuoted = false;
  for (let at = text.length - 1; at >= 0; at--) {
    const isEscaped = isQuoted && text[at - 1] === '\\';
    if (text[at] === '"' && !isEscaped) isQuoted = !isQuoted;
    if (text[at] !== separator || isQuoted) continue;
    parts.push(text.slice(at + 1, end).trim());
    end = at;
  }
  parts.push(text.slice(0, end).trim());
  return parts.filter(Boolean).reverse();
}
