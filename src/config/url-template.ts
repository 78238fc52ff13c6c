// The syntax of a backend's URL, which is an RFC 6570 template.

const VARIABLE = String.raw`(?:\w|%[\dA-Fa-f]{2})(?:[\w.-]|%[\dA-Fa-f]{2})*(?::[1-9]\d{0,3}|\*)?`;

/** One `{expression}`. Splitting by it gives literal text at the even indices, and expressions at the odd ones. */
export const EXPRESSION = new RegExp(String.raw`(\{[+#./;?&]?${VARIABLE}(?:,${VARIABLE})*\})`, 'g');

/** The scheme, the login and the authority. A `{+name}` that follows a whole host starts the path. */
const HEAD = /^(https?|\{\+?[\w.-]+\}):\/\/(?:([^/?#{}]*)@)?((?:[^/?#{}]|\{[\w.][^{}]*\}|(?<=[/@.:-])\{\+[^{}]*\})+)/i;
const BASE_URL = /^\{\+[\w.-]+\}/;

/** The parts of a URL, each a template. The fragment is never sent, and is left out. */
export interface UrlTemplate {
  /** The scheme, host and port, or one `{+name}` that stands for them and perhaps for a path. */
  readonly origin: string;
  /** `user:password`, still percent-encoded, or empty. */
  readonly login: string;
  readonly path: string;
  /** It opens with `?`, `{?` or `{&`, or is empty. */
  readonly query: string;
}

/** The origin is empty where the text is no URL. */
export function splitUrl(url: string): UrlTemplate {
  const [head, scheme, login = '', authority] = HEAD.exec(url) ?? [];
  const origin = head ? `${scheme}://${authority}` : (BASE_URL.exec(url)?.[0] ?? '');
  const rest = url.slice((head ?? origin).length).replace(/\{?#.*/s, '');
  const queryAt = rest.search(/\{[?&]|\?|$/);
  return { origin, login, path: rest.slice(0, queryAt), query: rest.slice(queryAt) };
}

export const expressionsIn = (template: string): string[] => template.match(EXPRESSION) ?? [];

export const variablesIn = (template: string): string[] =>
  expressionsIn(template).flatMap((expression) =>
    expression
      .replace(/^\{[+#./;?&]?|\}$/g, '')
      .split(',')
      .map((variable) => variable.replace(/[:*].*/, '')),
  );

/** The variables that choose a URL's scheme, host or port. */
export const hostVariablesOf = (url: string): string[] => variablesIn(splitUrl(url).origin);

/** What is wrong with a URL. It is never repeated, since it may hold a password. */
export function mistakeInUrl(url: string): string | undefined {
  const { origin, path } = splitUrl(url);
  if (!origin || (variablesIn(origin).length === 0 && !URL.canParse(origin))) {
    return 'must be a URL that starts with http:// or https://, or with a {+variable} that holds one';
  }
  // A query may hold JSON, whose braces are no expression.
  return /[{}]/.test((origin + path).replace(EXPRESSION, ''))
    ? 'has a brace that is no RFC 6570 expression, such as {id}, {+path} or {?page,size}; write %7B and %7D to keep it'
    : undefined;
}

/** A URL as operators are shown it. A login or a query may hold a key. */
export function withoutSecrets(url: string): string {
  const { origin, path } = splitUrl(url);
  return origin + (path || (origin.endsWith('}') ? '' : '/'));
}
