// The variables that hold what WSO2 keeps in properties.

/** A URL's placeholder takes the variable of its name, which can hold no dot. */
export const variableName = (property: string): string =>
  property.startsWith('uri.var.') ? `uri_${property.slice(8).replace(/\W/g, '_')}` : property;

/** The type that a message is to leave in, where that is known only while it runs. */
export const MESSAGE_TYPE = 'message_type';

/** Properties that decide how a message is sent, which is settled when the file is read. */
export const SETTLED =
  /^(OUT_ONLY|RESPONSE|SET_ROLLBACK_ONLY|FORCE_SC_ACCEPTED|NO_ENTITY_BODY|HTTP_METHOD|REST_URL_POSTFIX|TRANSPORT_HEADERS|ClientApiNonBlocking|non\.error\.http\.status\.codes|JMS_\w+|transport\.jms\..*)$/;
