import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { expect, it, onTestFinished } from 'vitest';
import { writeStored } from '../../lib/client/stored.js';
import { toAttributes } from '../../lib/model/attributes.js';
import { machine } from '../support/machines.js';
import { startMoto } from './server.js';

it("writes only over the item that was read, by moto's reading of the condition", async () => {
  const moto = await startMoto();
  onTestFinished(() => moto.stop());
  const dynamodb = new DynamoDB({ endpoint: moto.url });
  const table = { aws: { region: 'us-east-1', endpoint: moto.url }, name: 'muster-desired' };
  await dynamodb.createTable({
    TableName: table.name,
    BillingMode: 'PAY_PER_REQUEST',
    KeySchema: [
      { AttributeName: 'name', KeyType: 'HASH' },
      { AttributeName: 'kind', KeyType: 'RANGE' },
    ],
    AttributeDefinitions: ['name', 'kind'].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
  });
  const key = { kind: 'Machine', name: 'a' };
  const item = (sizeGiB: number) =>
    toAttributes(
      machine('a', { tags: { a: 'b' }, volumes: [{ device: '/dev/sdf', sizeGiB }], userData: Buffer.from([0, 255]) }),
    );
  const write = (before?: number, after?: number) =>
    writeStored(table, { key, before: before && item(before), after: after && item(after) });

  await write(undefined, 10);
  await write(10, 20);
  await expect(write(10, 30)).rejects.toMatchObject({ code: 'Conflict' });
  await expect(write(undefined, 30)).rejects.toMatchObject({ code: 'Conflict' });
  await expect(write(10, undefined)).rejects.toMatchObject({ code: 'Conflict' });
  await write(20, undefined);
  expect((await dynamodb.scan({ TableName: table.name })).Items).toEqual([]);
});
