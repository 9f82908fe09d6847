import type { Table } from '../aws/dynamodb.js';
import { desiredTableName, stateTableName } from '../model/names.js';
import type { Context } from './context.js';

type Deployment = Pick<Context, 'aws' | 'place'>;

export const desiredTable = ({ aws, place }: Deployment): Table => ({ aws, name: desiredTableName(place.deployment) });
export const stateTable = ({ aws, place }: Deployment): Table => ({ aws, name: stateTableName(place.deployment) });
