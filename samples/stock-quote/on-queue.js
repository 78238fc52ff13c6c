import { serveOverStomp } from '../stomp-service.js';
import { answerGetQuote } from './quote.js';

serveOverStomp('/queue/SimpleStockQuoteService', (request) => answerGetQuote(request).xml);
