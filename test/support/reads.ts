/** Reads through the SDK, as a user would. */
import { GetItemCommand } from '@aws-sdk/client-dynamodb';
import { DescribeInstancesCommand } from '@aws-sdk/client-ec2';
import { toAttributes } from '../../lib/model/attributes.js';
import type { World } from './world.js';

export async function stored(world: World, name: string, kind = 'Machine') {
  const read = new GetItemCommand({ TableName: 'muster-desired', Key: toAttributes({ name, kind }) });
  return (await world.dynamodb.send(read)).Item;
}

export async function liveInstances(world: World) {
  const { Reservations = [] } = await world.ec2.send(new DescribeInstancesCommand({}));
  return Reservations.flatMap(({ Instances = [] }) => Instances).filter(({ State }) => State?.Name !== 'terminated');
}
