/** What the tests of the gate and the brake do to a deployment. */
import { PutItemCommand } from '@aws-sdk/client-dynamodb';
import { type Attributes, toAttributes } from '../../lib/model/attributes.js';
import type { World } from '../support/world.js';

export const backUp = (world: World): Attributes[] => world.deployment.state.all().map(toAttributes);

/** As the manual says to: each row of the backup is put, and rows made since stay. */
export async function copyBack(world: World, backup: Attributes[]): Promise<void> {
  for (const Item of backup) await world.dynamodb.send(new PutItemCommand({ TableName: 'muster-state', Item }));
}
