// Joins the work of a batch to the traces and spans of the calls that it is made of.
import type { Exchange } from '../exchange.js';

/** A batch's steps run once, so they are shown with its first member that is traced, and the others say where. */
export function followBatch(batch: Exchange, members: readonly Exchange[]): void {
  const [first, ...others] = members.filter(({ recording }) => recording);
  batch.spans = members[0]?.spans;
  if (!first) return;
  batch.recording = first.recording;
  for (const { recording } of others) recording?.addLine('note', `its batch is in the trace of request ${first.id}`);
}
