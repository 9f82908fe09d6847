/** A batch of a table's stream, as Lambda hands it over. */
import type { DynamoDBStreamEvent } from 'aws-lambda';
import { type Attributes, type Plain, fromAttributes } from '../model/attributes.js';
import type { Key } from '../model/names.js';
import { SECOND_MS } from '../model/timing.js';

export interface StreamChange {
  key: Key;
  before?: Plain;
  after?: Plain;
  /** `before` with its types, which plain values lose. */
  oldImage?: Attributes;
  at: number;
  sequence: string;
}

/** Lambda delivers again everything from the first failure on. */
export interface BatchResult {
  batchItemFailures: { itemIdentifier: string }[];
}

export function changesOf(event: unknown): StreamChange[] {
  const plain = (image: unknown): Plain | undefined => (image ? fromAttributes(image as Attributes) : undefined);
  return (event as DynamoDBStreamEvent).Records.map(({ dynamodb = {} }) => ({
    key: { kind: dynamodb.Keys?.kind?.S ?? '', name: dynamodb.Keys?.name?.S ?? '' },
    before: plain(dynamodb.OldImage),
    after: plain(dynamodb.NewImage),
    oldImage: dynamodb.OldImage as Attributes | undefined,
    at: (dynamodb.ApproximateCreationDateTime ?? 0) * SECOND_MS,
    sequence: dynamodb.SequenceNumber ?? '',
  }));
}

export const failedAt = (identifiers: string[]): BatchResult => ({
  batchItemFailures: identifiers.map((itemIdentifier) => ({ itemIdentifier })),
});
