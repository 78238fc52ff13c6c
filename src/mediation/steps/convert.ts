import { z } from 'zod';
import type { Message } from '../../proxy/message.js';
import { envelopeVersion, soapActionOf, statusOf } from '../../proxy/soap.js';
import { mediaTypeOf, utf8Of } from '../../proxy/text.js';
import { toEnvelope, toJson, toPlainXml, type Converted } from '../conversions.js';
import { malformed } from '../formats/limits.js';
import { withContent } from '../readings.js';
import type { Scene } from '../scene.js';
import { setSoapAction } from '../soap-action.js';
import { defineStep } from '../step-kind.js';

const FORMS = ['xml', 'soap11', 'soap12', 'json'] as const;
type Form = (typeof FORMS)[number];

export const convert = defineStep({
  name: 'convert',
  reference: [
    '`convert: form`',
    '[converts](#between-json-and-xml) to `xml`, `soap11`, `soap12`, `json`, or `request` for the form that the caller used. `arrays` names the elements that are always an array in JSON',
  ],
  schema: ({ name, oneOrMore }) => ({
    convert: z
      .enum([...FORMS, 'request'])
      .describe('The form to give the payload. `request` is the one that the caller used.'),
    arrays: oneOrMore(name.regex(/^[^/]+(\/[^/]+)?$/, 'must be the name of an element, or parent/name'))
      .optional()
      .describe('Elements that are an array in JSON however many there are, each as `line` or `order/line`.'),
  }),
  work:
    ({ arrays }: { arrays?: string[] }) =>
    (scene, form: Form): Converted => {
      scene.read(refuseErrorPage);
      const converted =
        form === 'json'
          ? toJson(scene, arrays)
          : form === 'xml'
            ? toPlainXml(scene)
            : toEnvelope(scene, form === 'soap11' ? '1.1' : '1.2');
      return { ...withContent(scene, converted), wasFault: converted.wasFault };
    },
  async compile({ convert: wanted, arrays }, tools) {
    if (arrays && wanted !== 'json' && wanted !== 'request') throw new Error('arrays is only for converting to JSON');
    const converting = await tools.work({ arrays });
    return async (run) => {
      const form = wanted === 'request' ? formOf(run.request) : wanted;
      if (isLeftAlone(run.message, form, wanted === 'request')) return;
      const action = soapActionOf(run.message);
      const converted = await converting(run, form);
      run.setPayload(converted);
      if (converted.wasFault) run.message = { ...run.message, status: run.message.status ?? 500 };
      // A SOAP 1.1 request must have the header, if only an empty one.
      setSoapAction(
        run,
        !form.startsWith('soap') ? undefined : form === 'soap11' && !run.isReply ? (action ?? '') : action,
      );
    };
  },
});

function isLeftAlone({ body, contentType = '' }: Message, form: Form, isForCaller: boolean): boolean {
  const { isXml, isJson, essence } = mediaTypeOf(contentType);
  // A page of text or an empty answer is no payload of any form, and says more as it is.
  if (isForCaller && (body.length === 0 || !(isXml || isJson || essence === 'multipart/related'))) return true;
  return form === 'json' ? isJson : form === 'xml' && body.length === 0;
}

/** An error page may happen to be well-formed. */
function refuseErrorPage({ run: { isReply, message } }: Scene): void {
  const isPage = mediaTypeOf(message.contentType ?? '').essence === 'text/html';
  if (isReply && isPage && statusOf(message) >= 300) throw malformed('the reply is an HTML page');
}

function formOf(request: Message): Form {
  const { body, contentType = '' } = request;
  const { isJson, essence } = mediaTypeOf(contentType);
  if (essence === 'multipart/related')
    return /soap\+xml/.test(contentType)
      ? 'soap12'
      : /text\/xml/.test(contentType)
        ? 'soap11'
        : /json/.test(contentType)
          ? 'json'
          : 'xml';
  const isWide = !essence.startsWith('multipart/') && body.subarray(0, 4).includes(0);
  const version = envelopeVersion(isWide ? utf8Of(request) : body);
  return version ? (version === '1.1' ? 'soap11' : 'soap12') : isJson ? 'json' : 'xml';
}
